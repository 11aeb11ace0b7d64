"""Replies with known merit, and a player that gives them in turn."""

import asyncio
import json

from physix.players.player import Reply

# Plausible, and wrong in a way that the data can show.
WRONG_LAWS = [
    ("simple_pendulum", "theta'' = -k*theta"),
    ("simple_pendulum", "theta'' = -k*theta + b*theta**3"),
    ("damped_pendulum", "theta'' = -k*theta - c*dtheta"),
    ("damped_pendulum", "theta'' = -k*sin(theta) - c*dtheta*abs(dtheta)"),
    ("dry_friction", "x'' = -k*x - c*vx"),
    ("damped_spring", "x'' = -k*x - f*sign(vx)"),
    ("damped_spring", "x'' = -k*x - c*vx*abs(vx)"),
    ("damped_spring", "x'' = -k*x"),
    ("spring_mass", "x'' = -k*tanh(x)"),
    ("free_fall_drag", "y'' = -g - c*vy"),
    ("free_fall_drag", "y'' = -g + c*vy**2"),
    ("free_fall_drag", "y'' = a + b*t + c*t**2 + d*t**3"),
    ("projectile_drag", "x'' = -c*vx; y'' = -g - c*vy"),
    ("projectile_drag", "x'' = -c*vx*abs(vx); y'' = -g - c*vy*abs(vy)"),
    ("duffing", "x'' = -k*x - c*vx"),
    ("duffing", "x'' = -b*x**3 - c*vx"),
    ("van_der_pol", "x'' = a*vx - b*vx**3 - k*x"),
    ("driven_oscillator", "x'' = -k*x - c*vx"),
    ("kepler_orbit", "x'' = -k*x/(x**2 + y**2); y'' = -k*y/(x**2 + y**2)"),
    ("newton_cooling", "T' = a + b*t + c*t**2 + d*t**3"),
    ("newton_cooling", "T' = a - k*T**4"),
    ("logistic_growth", "N' = r*N*log(K/N)"),
    ("logistic_growth", "N' = a + b*t + c*t**2 + d*t**3"),
    ("predator_prey", "x' = a - b*y; y' = c*x - d"),
]


def reply(equation, params=None, rationale=""):
    return json.dumps({"equation": str(equation), "params": params or {}, "rationale": rationale})


def true_reply(episode, **factors):
    """The true law, with some of its constants multiplied."""
    truth = episode.problem.truth
    return reply(truth.equation, {c: v * factors.get(c, 1) for c, v in truth.params.items()})


def true_form(episode):
    return reply(episode.problem.truth.equation)


def zero_reply(episode):
    laws = episode.problem.truth.equation.lines()
    return "; ".join(name + "'" * order + " = 0" for name, order, _ in laws)


def play(episode, *replies):
    for text in replies:
        episode.step(text)
    episode.end()
    return episode.to_dict()


class ScriptedPlayer:
    """A step is a reply's text, an error to raise, or an `asyncio.Event` to wait for first."""

    name = "scripted"
    activity = ""

    def __init__(self, *steps):
        self.steps = list(steps)
        self.closed = False

    async def propose(self, observation):
        while self.steps:
            if isinstance(step := self.steps.pop(0), Exception):
                raise step
            if not isinstance(step, asyncio.Event):
                return Reply(step)
            await step.wait()
        return None

    async def close(self):
        self.closed = True
