"""Writes the example files beside it: `python presets/examples/generate.py`.

Each is a simulation with noise, saved the way some instrument would save it.
"""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from physix import simulate

SIMULATED = "Simulated by PhysiX, not measured"


def pendulum(rng: np.random.Generator) -> Iterable[str]:
    """A video analysis: tabs, a title, and an angle whose zero is a little off."""
    t = np.arange(900) / 30
    law = "theta'' = -9.81/0.8*sin(theta) - 0.12*theta'"
    angle = simulate(law, {}, {"theta": 1.3, "dtheta": 0}, t).values["theta"] + 0.04
    yield from (SIMULATED, "t (s)\tθ (rad)\tframe")
    for frame, (time, theta) in enumerate(zip(t, rng.normal(angle, 0.01), strict=True)):
        yield f"{time:.4f}\t{theta:.4f}\t{frame}"


def tea(rng: np.random.Generator) -> Iterable[str]:
    """A German logger: semicolons and decimal commas. The water is heated before it cools."""
    t = np.arange(0, 1800, 3.0)
    cooling = 21 + 61 * np.exp(-(t - 150) / 520)
    temperature = np.minimum(21 + 61 * t / 150, cooling)
    yield from (f"# {SIMULATED}", "Zeit t / s;Temperatur T / °C;Raum / °C")
    for row in zip(t, rng.normal(temperature, 0.08), rng.normal(21, 0.05, len(t)), strict=True):
        yield "{:.0f};{:.2f};{:.2f}".format(*row).replace(".", ",")


def circuit(rng: np.random.Generator) -> Iterable[str]:
    """An oscilloscope that gives a start and an increment in place of times."""
    t = np.arange(600) * 2e-6
    volts = simulate("V'' = -2.1e9*V - 6800*V'", {}, {"V": 4, "vV": 0}, t).values["V"]
    yield from (
        f"# {SIMULATED}",
        "X,CH1,Start,Increment,",
        "Sequence,Volt,0.000000e+00,2.000000e-06",
    )
    for index, reading in enumerate(rng.normal(volts, 0.02)):
        yield f"{index},{round(reading / 0.02) * 0.02:.2e},"


def populations(rng: np.random.Generator) -> Iterable[str]:
    """A plain table of two variables."""
    t = np.arange(0, 40, 0.25)
    law = "H' = 0.6*H - 0.025*H*F; F' = -0.75*F + 0.018*H*F"
    counts = simulate(law, {}, {"H": 70, "F": 10}, t).values
    yield from (f"# {SIMULATED}", "Year,Hares,Foxes")
    for row in zip(t, rng.normal(counts["H"], 1.2), rng.normal(counts["F"], 0.8), strict=True):
        yield "{:.2f},{:.1f},{:.1f}".format(*row)


def motor(rng: np.random.Generator) -> Iterable[str]:
    """A microcontroller's log of a speed, and of the voltage that drives it in steps."""
    t = np.arange(800) / 100
    volts = np.repeat([0.0, 6, 3, 9, 12, 4.5, 0, 7.5], 100)
    law = "w' = 95*U - 3.2*w"
    speed = simulate(law, {}, {"w": 0}, t, inputs={"U": volts}).values["w"]
    yield from (f"# {SIMULATED}", "Time (s),Voltage (V),Speed (rad/s)")
    for row in zip(t, volts, rng.normal(speed, 2.5), strict=True):
        yield "{:.2f},{:.1f},{:.1f}".format(*row)


def outbreak(rng: np.random.Generator) -> Iterable[str]:
    """A daily count of the infected. Nobody counted the susceptible."""
    t = np.arange(45.0)
    law = "S' = -0.00028*S*I; I' = 0.00028*S*I - 0.2*I"
    infected = simulate(law, {}, {"S": 2000, "I": 4}, t).values["I"]
    yield from (f"# {SIMULATED}", "Time (day),Infected I")
    for row in zip(t, rng.normal(infected, 6).clip(0), strict=True):
        yield "{:.0f},{:.0f}".format(*row)


WRITERS = {
    "pendulum.txt": pendulum,
    "cooling_tea.csv": tea,
    "ringing_circuit.csv": circuit,
    "hares_and_foxes.csv": populations,
    "driven_motor.csv": motor,
    "outbreak.csv": outbreak,
}


def main(folder: Path) -> None:
    for name, lines in WRITERS.items():
        text = "\n".join(lines(np.random.default_rng(0))) + "\n"
        (folder / name).write_text(text, encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main(Path(__file__).parent)
