import pytest

from physix import InputError, parse_reply
from tests.support.replies import SPRING, assert_means, read

RIGHT = '{"equation": "d2x/dt2 = -k*x - c*vx", "params": {"k": 4, "c": 0.3}}'
WRONG = '{"equation": "d2x/dt2 = -k*x", "params": {"k": 3}}'

DERIVATIONS = [
    "x'' = -4x - 0.3x' because it is a spring",
    "The force is F = -kx - cv and Newton's law says F = ma, so with m = 1 we have\n\n"
    "x'' = -k*x - c*x'\n\nwith k = 4 and c = 0.3.",
    r"""Let's analyse the data step by step.

### 1. Period
Zero crossings at $t \approx 0.8, 2.4, 3.9$, so $T \approx 3.14\,\text{s}$.

### 2. Damping
$$\delta = \ln\frac{x_1}{x_2} = 0.47 \Rightarrow \zeta = \frac{\delta}{2\pi} \approx 0.075$$

### 3. The law
$$\ddot{x} + 2\zeta\omega_0\dot{x} + \omega_0^2 x = 0$$

where $\omega_0 = 2\pi/T \approx 2.0\ \text{rad/s}$.""",
    r"\begin{align} m\ddot x &= -kx - c\dot x \\ \ddot x &= -4x - 0.3\dot x \end{align}",
    r"$$m\ddot x + c\dot x + kx = 0 \implies \ddot x = -4x - 0.3\dot x$$",
    "mx'' + cx' + kx = 0, or x'' = -4x - 0.3x'",
    "a = x'' = -k*x - c*x' = -4x - 0.3x'",
    "x'' = -4x - 0.3x'\n\nThe energy E = (v^2 + 4x^2)/2 falls at the rate dE/dt = -0.3 v^2.",
    "At t = 0 the slope is dx/dt ≈ 0.3 and x = 1.0. I propose x'' = -4x - 0.3v.",
    "x'' = -4x - 0.3v. It starts with v = 0.3 and x(0) = 1, where d2x/dt2 ≈ -4.1.",
    "x'' = -4x - 0.3x', which is the standard form x'' = -ω²x - 2γx'.",
    "x'' = -4x - 0.3x'. As a first-order system: dx/dt = v, dv/dt = -4x - 0.3v.",
    "With dx/dt = u we have du/dt = -4x - 0.3u, that is, x'' = -4x - 0.3x'.",
    "x'' = -4x - 0.3u, where u = dx/dt.",
    "x'' = -4x (spring) - 0.3x' (friction)",
    "x'' = -4x - 0.3x' — a damped spring.",
    "The equation \"x'' = -4x - 0.3x'\" fits well.",
    "So $\\ddot x = -4x - 0.3\\dot x$ works, and $A \\propto e^{-t/\\tau}$ for $t \\gg 1$.",
    "x'' = -4x - 0.3x'\n\nFor small times, x'' ≈ -4x.",
    "x'' = -4x - 0.3x'\n\n## Check\nWith no damping,\n\nx'' = -4x\n\ngives the period 3.14.",
    "x'' = -4x - 0.3x' for t > 0",
    "Without damping we'd have x'' = -4x. If we add friction, we get x'' = -4x - 0.3x'.",
]
VALUES = [
    "x'' = -kx - cx'\n\n| k | c |\n|---|---|\n| 4 | 0.3 |",
    "x'' = -kx - cx'\n\n| Parameter | Symbol | Value | Unit |\n|:--|:-:|--:|---|\n"
    "| Stiffness | $k$ | **4.0** | s⁻² |\n| Damping | $c$ | ≈ 0.30 | 1/s |",
    "x'' = -kx - cx'\n\n| | Previous | New |\n|-|-|-|\n| k (stiffness) | 3 | 4 |\n| c | 0 | 0.3 |",
    "| t | x |\n|---|---|\n| 0 | 1 |\n| 1 | -0.3 |\n\nThis is x'' = -4x - 0.3x'.",
    "x'' = -kx - cx', where k is about 4 and the damping c is roughly 0.3.",
    "x'' = -kx - cx'\n\n- Stiffness (k): 4.0 s⁻²\n- c (damping): 0.3 per second",
    "x'' = -kx - cx' with (k, c) = (4, 0.3)",
    "x'' = -kx - cx' with k = 4.0 ± 0.1 and c ~ 3 × 10⁻¹ s⁻¹",
    r"$\ddot x = -kx - c\dot x$, $k = 4\,\mathrm{s^{-2}}$, $c = 0.3$ s$^{-1}$",
    r"$$\ddot x = -\frac{k}{m}x - \frac{c}{m}\dot x$$ The data gives $k/m = 4$ and $c/m = 0.3$.",
    r"$\ddot x + 2\gamma\dot x + \omega_0^2 x = 0$ with $\omega_0^2 \approx 4$ and $2\gamma = 0.3$",
    "x'' = -kx - cx'\n\nk = ω², and ω = 2π/T = 2. The half-life gives c = 0.3.",
    "x'' = -kx - cx' with k = 4, c = 0.3. (Recall that k = mω².)",
    "x'' = -kx - cx' with c = 0.3. A first estimate is k = 3.5. More peaks give k = 4.",
    "x'' = -kx - cx' with k = 4 and c = 0.3. If this rings too slowly, try k = 5.",
    "x'' = -kx - cx' with k = 4 (previously k = 3) and c = 0.3.",
    "Keeping x'' = -kx - cx', I raise k from 3 to 4, with c: 0.1 → 0.3.",
    "m x'' = -kx - cx', with m = 500 g, k = 2 N/m and c = 0.15 kg/s",
    '{"equation": "m*x\'\' = -k*x - c*vx", "params": {"m": "2 kg", "k": "0.08 N/cm", "c": 0.6}}',
    "x'' = -kx - cx'\n\nwhere:\n- k = spring constant\n- c = damping\n\nI find k = 4, c = 0.3.",
    r"$$\ddot x = -kx - 0.3\dot x$$ \begin{align} k &= (2\pi/T)^2 \\ &\approx 4 \end{align}",
]
CHANGES_OF_MIND = [
    "My previous law was x'' = -3x. It missed the decay, so now: x'' = -4x - 0.3x'",
    "I propose x'' = -4x - 0.3x' instead of x'' = -3x.",
    "Instead of x'' = -3x, I propose x'' = -4x - 0.3x'.",
    "Use x'' = -4x - 0.3x'. Last turn's x'' = -3x gave R² = 0.4.",
    "Since my previous attempt lacked damping, the law is x'' = -4x - 0.3x'.",
    "x'' = -4x - 0.3x'\n\nThe plain oscillator x'' = -3x failed to decay.",
    "## Previous attempt\nx'' = -kx, k = 3\n\n## Revised\nx'' = -kx - cx', k = 4, c = 0.3",
    "x'' = -4x - 0.3x'. Alternatively, x'' = -4x - 0.1x'|x'| if the decay is not exponential.",
    "x'' = -kx - cx', k = 4, c = 0.3.\n\nIf that fails, I'd try\n\nx'' = -k sin(x), k = 5",
    "Let me test x'' = -3x. The swing is not steady:\n\nx'' = -4x - 0.3x'",
    "x'' = -3x. Wait, it decays. x'' = -4x - 0.3x'",
    "Final answer: x'' = -3x\n\nActually, I forgot the damping: x'' = -4x - 0.3x'",
    "Final answer: x'' = -4x - 0.3x'\n\nIt generalises the familiar x'' = -4x.",
    "The general form is y'' = -w^2 y - b y'.\n\n**Final answer**\n\nx'' = -4x - 0.3x'",
    "Option 1: x'' = -4x - 0.3x'\nOption 2: x'' = -4x - 0.1x^3\n\nI'll go with option 1.",
    "It is x'' = -4x - 0.3x' or x'' = -4 sin(x). I prefer the former.",
    "Replace x'' = -3x with x'' = -4x - 0.3x'.",
    "~~x'' = -4x - x^3~~\n\nx'' = -4x - 0.3x'\n\n~~x'' = -4x~~",
    "1. x'' = -4x - 0.3x'\n2. x'' = -4x - 0.1 sign(x')\n\nThe first fits better.",
    "x'' = -4x - 0.3x'\n\nI considered x'' = -4 sin(x) - 0.3x' too, but the period is constant.",
    "x'' = -4x - 0.3x'. If the friction were dry, we'd see x'' = -4x - 0.1 sign(x').",
    "x'' = -4x - 0.3x'\n\nThis is a damped version of x'' = -4x.",
    "x'' = -4x - 0.3x'\n\nWithout friction this is x'' = -4x.",
    "x'' = -4x - 0.3x' - x^3\n\nThe cubic is negligible, leaving x'' = -4x - 0.3x'.",
    "Start from x'' = -3x. With friction, the law would be x'' = -4x - 0.3x'.",
    "I proposed x'' = -4x - 0.3x' and I'm keeping it. A cubic, x'' = -4x - x^3, was worse.",
    "<|channel|>analysis<|message|>x'' = -3x?<|channel|>final<|message|>x'' = -4x - 0.3x'",
    f"Last time I sent {WRONG}. Now:\n```json\n{RIGHT}\n```",
    f"{RIGHT}\n\nFor comparison, my previous answer was {WRONG}.",
    f"{RIGHT}\n\nFallback:\n```json\n{WRONG}\n```",
    f"{WRONG}\n\nOops, I dropped a term.\n\n{RIGHT}",
    f"{RIGHT}\n\nThis comes from m x'' = -k x with friction added, and T = 3.14.",
    f"I start from x'' = -3x and add friction.\n\n{RIGHT}",
    f"{WRONG}\n\nCorrection: the law should be x'' = -4x - 0.3x'.",
    RIGHT.replace("4", "3") + "\n\nSorry, k should be 4.",
    f"{RIGHT}\n\nFinal answer: $\\boxed{{\\ddot x = -kx - c\\dot x}}$",
]


@pytest.mark.parametrize("reply", DERIVATIONS + VALUES + CHANGES_OF_MIND)
def test_a_careful_reader_takes_the_damped_spring(reply):
    assert_means(read(reply, SPRING), {"x": "vx", "vx": "-4*x - 0.3*vx"})


@pytest.mark.parametrize(
    ("reply", "means"),
    [
        ("For the prey, dx/dt = 2x - xy.\n\nThe predators lag behind, so dy/dt = xy - 3y.",
         {"x": "2*x - x*y", "y": "x*y - 3*y"}),
        ("x' = x - xy; y' = xy - 3y\n\nOn second thought the prey grow faster: x' = 2x - xy",
         {"x": "2*x - x*y", "y": "x*y - 3*y"}),
        ("x' = y; y' = -x\n\nThe spiral needs more:\n\nx' = y - x^3\ny' = -2x",
         {"x": "y - x**3", "y": "-2*x"}),
        ("dN/dt = rN(1 - N/K), r = 0.5, K = 10. Setting dN/dt = 0 gives N* = K.",
         {"N": "0.5*N*(1 - N/10)"}),
        ("dT/dt = -k(T - T_env), with k = 0.05 min⁻¹ and T_env = 21 °C. At first T = 90.",
         {"T": "-0.05*(T - 21)"}),
        ("dT/dt = -(T - 21)/τ where τ = 12 minutes is the time constant.", {"T": "-(T - 21)/12"}),
        ("V' = -V/(R*C) for R = 2 kΩ and C = 100 µF", {"V": "-V/0.2"}),
        (r"$\ddot\theta = -\frac{g}{L}\sin\theta$ with $g = 9.81$ m/s² and $L = 50$ cm.",
         {"theta": "dtheta", "dtheta": "-9.81/0.5*sin(theta)"}),
        (r"$\ddot\theta = -\frac{g}{L}\sin\theta$, $g/L \approx 4.9$. For small angles, "
         r"$\ddot\theta \approx -4.9\theta$.", {"theta": "dtheta", "dtheta": "-4.9*sin(theta)"}),
        ("theta'' = -g/L*theta, g = 9.81 m/s^2, L = 50 cm",
         {"theta": "dtheta", "dtheta": "-9.81/0.5*theta"}),
        ("N' = N(1 - N/K) with K = 2,500", {"N": "N*(1 - N/2500)"}),
        ("x' = cos(2t + φ), with φ = 30°", {"x": "cos(2*t + pi/6)"}),
        ("C' = -V*C/(K + C), V = 2 mg/L/h, K = 5 mg/L", {"C": "-2*C/(5 + C)"}),
        ("dPrey/dt = 2 Prey - 0.1 Prey Pred; dPred/dt = -Pred",
         {"Prey": "2*Prey - 0.1*Prey*Pred", "Pred": "-Pred"}),
        ("I tried y'' = -9.8 - 0.1y', but there is no drag. So y'' = -9.81.",
         {"y": "vy", "vy": "-9.81"}),
        ("x' = -x/r with r = sqrt(1 + x^2). At the start, r = 1.4.", {"x": "-x/sqrt(1 + x**2)"}),
    ],
)  # fmt: skip
def test_other_laws_are_taken_whole_and_with_their_units(reply, means):
    assert_means(read(reply, list(means)), means)


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("It is either x'' = -4x - 0.3x' or x'' = -4 sin(x).", "picks neither"),
        ("Option A: x'' = -4x\nOption B: x'' = -4x - x^3", "picks neither"),
        (f"{WRONG}\n\nNo, scratch that.", "takes its law back"),
        ("x'' = -4x. That is wrong, though, and I need more data.", "takes its law back"),
        ("x'' = -4x\n\nA rough surface suggests x'' = -4x - sign(x').", "picks neither"),
        ("x'' = -4x - 0.5x'\n\nSorry, the damping should be 0.3.", "in words"),
        ("x'' = -4x plus some damping", "plus"),
        ("x'' = -4x if x > 0", "if"),
        ("x'' = -4x drag", "drag"),
        ("x'' = -k*x with k = 4 or 5", "'k' needs"),
        ("x'' = -k*x with k = 3–5", "'k' needs"),
        ("The law is x'' = -k*x with k = 0,3.", "'k' needs"),
        ("x'' = -4*(x - d), where d = 5 cm", "'d' needs"),
        ("x'' = -k*x - m*x' with k/m = 4", "Unknown name"),
        ("So x'' = -k*x k = 4", "one '='"),
        ("So x' = -x. " * 400, "over 300 formulas"),
        ("The charge obeys q'' = -4q.", "no variable q"),
    ],
    ids=lambda value: value[:40],
)
def test_what_a_careful_reader_could_not_decide_is_refused(reply, cause):
    with pytest.raises(InputError, match=cause):
        read(reply, SPRING)


def test_a_typed_model_keeps_the_formula_of_a_measured_column():
    assert parse_reply("S' = -b*S*I; I' = b*S*I - g*I; Q = I").equation.endswith("; Q = I")


@pytest.mark.parametrize(
    ("text", "params"),
    [
        ("x'' = -k*x - c*x'; k = 4 c = 0.3", {"k": 4, "c": 0.3}),
        ("x'' = -k*x - c*x' + f with k=4 c=-0.3 f=1e-2", {"k": 4, "c": -0.3, "f": 0.01}),
        ("x'' = -k*x/m\nk = 4 N/m m = 2 kg", {"k": 4, "m": 2}),
        ("x'' = -k*x/m\nk = 4 m = 2 kg", {"k": 4, "m": 2}),
        ("x'' = -x/(L*m); m = 2; L = 500 mm = 0.5 m", {"m": 2, "L": 0.5}),
        ("x'' = -w*x + pi; w = 2 pi = 6.28", {"w": 6.28}),
        ("$$\\boxed{\\ddot x = -q x}$$\n$q = 2.9\\ \\mu\\text{C}$", {"q": 2.9e-6}),
    ],
)
def test_values_are_read_however_they_are_set_apart(text, params):
    assert parse_reply(text).params == pytest.approx(params)
