import pytest

from physix import InputError
from physix.equations.reader import read_equation
from physix.replies.proposal import parse_reply
from tests.support.replies import PENDULUM, SPRING, assert_means, read

DAMPED_SPRING_REPLIES = [
    "d^2x/dt^2 = -4*x - 0.3*dx/dt",
    "d^2 x / dt^2 + 0.3 dx/dt + 4 x = 0",
    "d**2x/dt**2 = -4*x - 0.3*(dx/dt)",
    "d2x(t)/dt2 = -4*x(t) - 0.3*vx(t)",
    "d/dt(dx/dt) = -4x - 0.3 d/dt x",
    "d(vx)/dt = -4x - 0.3vx",
    "dvx/dt = -4*x - 0.3*dx/dt",
    "d2x_dt2 = -4*x - 0.3*dx_dt",
    "dxdt = vx\ndvxdt = -4*x - 0.3*vx",
    "x_ddot = -4*x - 0.3*x_dot",
    "xddot = -4*x - 0.3*xdot",
    "ddx = -4*x - 0.3*dx",
    "diff(x, t, 2) = -4*x - 0.3*diff(x, t)",
    "Derivative(x(t), (t, 2)) = -4*x(t) - 0.3*x(t).diff(t)",
    "ẍ = −4x − 0.3ẋ",
    "x″ = −4·x − 0.3×x′",
    "x\" = -4x - 0.3x'",
    "x'' == -4*x - 3e-1*v",
    "x' = v; v' = -4x - 0.3v",
    "x' = u, u' = -4x - 0.3u",
    "v = dx/dt; dv/dt = -4x - 0.3v",
    "x'' = -4x - 0.3x'; x' = vx",
    "-4x - 0.3x' = x''",
    "2*(x'' + 2x) = -4x - 0.6x'",
    "mx'' + cx' + kx = 0, m = 2, c = 0.6, k = 8",
    "x'' = -kx - cv where k = 4 and c = 0.3",
    "x'' = -k*x - c*vx (k = 4, c = 0.3)",
    "x'' = -w^2 x - c vx; w = sqrt(k/m); k = 8 N/m; m = 2 kg; c = 0.3",
    "x'' = -4x - 0.3x', x(0) = 1, x'(0) = 0",
    "x'' = -4*x  # spring\n  - 0.3*vx",
    "x'' = -4*x -\n0.3*vx",
    "x'' = -ω₀²x - γẋ, ω₀ = 2, γ = 0.3",
    "x'' = -½*8x - 3×10⁻¹ vx",
    r"$$\ddot{x} + 2\zeta\omega_0\dot{x} + \omega_0^2 x = 0$$ with $\zeta=0.075$, $\omega_0=2$.",
    r"\frac{\mathrm{d}^{2}x}{\mathrm{d}t^{2}} = -4x - 0.3\,\frac{\mathrm{d}x}{\mathrm{d}t}",
    r"\[\begin{aligned} \dot x &= v_x \\ \dot{v}_x &= -\frac82 x - 0.3 v_{x} \end{aligned}\]",
    r"x^{\prime\prime} = -\left(4x + 0.3x^\prime\right)",
    r"From $m x'' = F$ we get $$\boxed{\ddot x = -kx - c\dot x}$$ with $k = 4$ and $c = 0.3$.",
    "I think the law is x'' = -4x - 0.3x'. The peaks fall by a third.",
    "**Equation:** `x'' = -k*x - c*vx`\n\n- k = 4 (stiffness)\n- damping c = 0.3\n- It decays.",
    "```python\nd2x/dt2 = -k*x - c*vx\nk = 4\nc = 0.3\n```",
    "<think>x'' = -x?</think>x'' = -4x - 0.3x'",
    "<answer>x'' = -4x - 0.3x'</answer><|im_end|>",
    "equation: d2x/dt2 = -k*x - c*vx\nparams:\n  k: 4\n  c: 0.3\nrationale: It rings.",
    r"\ddot x = -4x - c_\infty \dot x \tag{1}, c_∞ = 0.3",
    '{"equation": "x\'\' = -4*x"\n" - 0.3*vx"}',
    "(1) dx/dt = vx\n(2) dvx/dt = -4x - 0.3vx",
    "dx/dt = vx   (1)\ndvx/dt = -4x - 0.3vx   (2)",
    "(2) x'' + (0.6) x' + (8) x = 0",
    "- x'' = 4x + 0.3x'",
    "- dx/dt = vx\n- dvx/dt = -4x - 0.3vx",
    "a = -4x - 0.3v",
    "a_x = -kx - 0.3v_x, k = 4",
    "F = m x'' = -8x - 0.6x', m = 2",
    "(d^2 x)/(dt^2) = -4x - 0.3 (dx)/(dt)",
    "ẍ = -ω₀²x - 2ζω₀ẋ, ω₀ = 2, ζ = 0.075",
    "x'' = -R1*x - R2*vx, R1 = 4, R2 = 0.3",
    "x'' = -4x - 0.3vx, where vx is the velocity.\nThis gives R² = 0.99.",
    "k = 4\nFirst try: x'' = -kx. It does not decay.\n\n**Final answer:** x'' = -kx - 0.3x'",
    "x'' = -k*x - c*vx\n- **k**: 4 (stiffness)\n- **c**: 0.3 (damping)",
    r"\begin{align} \ddot{x}~&=~-4x \\ &\quad - 0.3\dot{x} \end{align}",
    '{"equation": "x\'\' = -k*x - c*vx"}\n{"params": {"k": 4, "c": 0.3}}',
    "x'' = -x? No.</think>x'' = -4x - 0.3x'",
    "{'equation': 'x'' = -k*x - c*x'', 'params': {'k': 4, 'c': 0.3}}",
    "{equation: \"x'' = -k*x - c*vx\", params: {k: 2*2, c: 3/10}}",
    '{"equation": "x" = -k*x - c*vx" "params": {"k": 4 "c": 0.3}}',
    '{"rationale": "a "damped" one", "equation": "x\'\' = -4*x - 0.3*vx"}',
    '{"equation": "x\'\' = -x"} or rather {"equation": "x\'\' = -4*x - 0.3*vx"}',
    '{"answer": {"equation": {"dx/dt": "vx", "dvx/dt": "-4*x - 0.3*vx"}}}',
    '{"equation": "x\'\' = -k*x - c*vx", "k": 4, "c": 0.3}',
    '{"equation": "x\'\' = -k*x - c*vx", "params": "k=4, c=0.3"}',
    '{"equation": "x\'\' = -k*x - 0.3*vx", "params": [{"name": "k", "value": 4, "unit": "N/m"}]}',
    '{"equation": "x\'\' = -k*x - 0.3*vx", "params": {"k": "w**2", "w": 2, "unused": "NaN"}}',
    '{"equation": "x\'\' = -k*x - 0.3*vx", "params": {"k": 4, "x": "position", "vx": "speed"}}',
    '{"equation": "x\'\' = -omega_0^2*x - 0.3*vx", "params": {"omega0": 2}}',
    '{"equation": "dx/dt = vx\\ndvx/dt = -\\u03b1*x - \\beta*vx", "params": {"α": 4, "β": 0.3}}',
    '```json\n{"equation": "x\'\' = -k*x - c*vx", "params": {"k": 4, "c": 0.3\n```',
]


@pytest.mark.parametrize("reply", DAMPED_SPRING_REPLIES)
def test_every_spelling_of_a_damped_spring_means_the_same(reply):
    assert_means(read(reply, SPRING), {"x": "vx", "vx": "-4*x - 0.3*vx"})


@pytest.mark.parametrize(
    ("text", "means"),
    [
        ("2^-x", "2**-x"),
        ("2^3^x", "2**3**x"),
        ("-2^x", "-(2**x)"),
        ("1/2 x", "x/2"),
        ("x^2t", "x**2*t"),
        ("x(1 - x)", "x*(1 - x)"),
        ("2[x + 1](x - 1)", "2*(x + 1)*(x - 1)"),
        ("e^(-x) + np.e", "exp(-x) + e"),
        ("x|x - 1||t|", "x*abs(x - 1)*abs(t)"),
        ("|x - |t - 2||", "abs(x - abs(t - 2))"),
        ("sin x cos 2t", "sin(x)*cos(2*t)"),
        ("sin^2(x) + sin^-1(x)", "sin(x)**2 + asin(x)"),
        ("sinx", "sin(x)"),
        ("sin(x)^2", "sin(x)**2"),
        (r"\cos 2\pi t + \sqrt[3]{x} + \ln x", "cos(2*pi*t) + x**(1/3) + log(x)"),
        ("√x + log10(x) + sgn(x) + Abs(x)", "sqrt(x) + log10(x) + 1 + x"),
        ("max(x, t, 0.5) + Math.pow(x, 2)", "max(x, t, 0.5) + x**2"),
        ("atan2(t, -x) + heaviside(x)", "atan2(t, -x) + 1"),
        ("-x/RC; R = 2; C = 3", "-x/6"),
        ("F(t) - x; F(t) = 2cos(t)", "2*cos(t) - x"),
        ("e^x; e = 3", "3**x"),
        ("x^3(t) + x²(t) + t^2(t)", "x**3 + x**2 + t**3"),
        ("xe^{-t} + e⁻²ᵗ", "x*exp(-t) + exp(-2*t)"),
        ("√2 x + cos(2) t + sin (x) t", "sqrt(2)*x + cos(2)*t + sin(x)*t"),
        ("q/m B x; q = 1; m = 2; B = 3", "1.5*x"),
    ],
)
def test_expressions_follow_the_conventions_of_physics(text, means):
    assert_means(read(f"x' = {text}", ["x"]), {"x": means})


@pytest.mark.parametrize(
    "reply",
    [
        r"\ddot\theta = -\frac{g}{\ell}\sin\theta - 0.1\dot\theta, g = 8, l = 2",
        "θ̈ = −4 sin θ − 0.1 θ̇",
        "ddtheta/dt = -4*sin(theta) - 0.1*dθ",
        "dtheta/dt = omega; domega/dt = -4*sin(theta) - 0.1*omega(t)",
        '{"equation": "theta\' = dtheta\\ntheta\'\' = -4*sin(theta) - 0.1*theta_dot"}',
    ],
)
def test_an_angle_has_the_rate_dtheta(reply):
    means = {"theta": "dtheta", "dtheta": "-4*sin(theta) - 0.1*dtheta"}
    assert_means(read(reply, PENDULUM), means)


@pytest.mark.parametrize("reply", ["a = -9.81", "y'' = -9.81 m/s²", "ay = -g, g = 9.81m/s^2"])
def test_a_constant_acceleration_is_a_law(reply):
    assert_means(read(reply, ["y", "vy"]), {"y": "vy", "vy": "-9.81"})


def test_coupled_accelerations_are_solved_together():
    equation = read("2x'' + y'' = -x; x'' + 3y'' = -y", ["x", "vx", "y", "vy"])
    assert_means(equation, {"x": "vx", "y": "vy", "vx": "(y - 3*x)/5", "vy": "(x - 2*y)/5"})


def test_glued_names_split_only_into_known_ones():
    equation = read("x' = ax - bxy; y' = cxy - dy; a = 1; b = 2; c = 3; d = 4", ["x", "y"])
    assert_means(equation, {"x": "x - 2*x*y", "y": "3*x*y - 4*y"})


def test_a_constant_still_to_be_fitted_is_split_from_its_variable():
    equation = read_equation("x_1' = -kx_1 + cos(wt) + k_x", ["x1"])
    assert equation.rhs() == {"x1": "-k*x1 + cos(w*t) + k_x"}


def test_a_second_order_law_adds_the_unmeasured_rate():
    assert read_equation("x'' = -k*x", ["x"]).variables == ("x", "vx")
    assert read_equation("x'' = -y; y'' = x").variables == ("x", "vx", "y", "vy")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ("x'' = -4x - 0,3vx", "point for decimals"),
        ("x'' = -1/2x", "Add brackets"),
        ("x'' = -x/2π", "Add brackets"),
        ("x'' = -e^-kt; k = 1", "Add brackets"),
        ("x'' = -sin x/2", "Add brackets"),
        ("x'' = -e^-λt; λ = 1", "Add brackets"),
        ("x'' = -x/Lω; L = 2; ω = 3", "Add brackets"),
        ("x'' = -x/R_{1}C; R_1 = 2; C = 3", "Add brackets"),
        ("x'' = -x√gL; g = 2; L = 3", "Add brackets"),
        ("x'' = cos ω(t - 1); ω = 2", "Add brackets"),
        (r"x'' = \cos\frac{2\pi}{3}t", "Add brackets"),
        ("x'' = -4x  (2)", "may be a label"),
        ("k = 4", "no derivative"),
        ("x'' = -x(t - 1)", "another time"),
        ("x'' = -x + F(t); F = 2", "Unknown function 'F'"),
        ("x'' = -4 x 2", "Unexpected '2'"),
        ("x'' = -(x + 1", r"'\)' is missing"),
        ("x'' = -x +", "stops short"),
        ("x'' = -x = -4x", "one '='"),
        ("x'' = -x % 2", "Unexpected '%'"),
        ("x'' = -1e999*x", "too large"),
        ("x'' = sin(x, 2)", "one argument"),
        ("d2x/dt = -x", "orders"),
        ("x''' = -x", "second order"),
        ("x''^2 = -x", "cannot be solved"),
        ("x'' = -x; x' = 2*vx", "two equations for x"),
        ("x'' = -x; x'' = -2*x", "two equations for vx"),
        ("x' = -x", "no equation for vx"),
        ("x = cos(2t)", "not its solution"),
        ("x'' = -k*x; k = 2*j; j = k", "in terms of itself"),
        ("x'' = -k*x; k = 1; k = 2", "two different values"),
        (r"x'' = -\int x", r"\\int"),
        ("<think>x'' = -x", "thinking but no answer"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": 4.1', "cut off inside the value of 'k'"),
        ('{"equation": "x\'\' = -x"} no: {"equation": "x\'\' = -4', "cut off"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": 4,5}}', "'k' needs"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": "4 mN/m"}}', "'k' needs"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": 1e999}}', "'k' needs"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": true}}', "'k' needs"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": [1, 2]}}', "'k' needs"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": null}}', "Unknown name 'k'"),
        ('{"equation": "x\'\' = -k*x", "params": {"k": "3-5"}}', "'k' needs"),
        ('{"equation": "-4*x"}', "no '='"),
        ('{"formula": "x\'\' = -x"}', 'no "equation" field'),
        ("x'' = " + "(" * 40 + "x" + ")" * 40, "32 levels"),
        ("x'' = " + "-" * 40 + "x", "32 levels"),
        ("x'' = " + r"\sqrt{" * 40 + "x" + "}" * 40, "32 levels"),
        ('{"a":' * 40, "32 levels"),
        ("x'' = " + "+".join("x" * 500), "too large"),
        ("x'' = a0; " + "; ".join(f"a{n} = a{n + 1}*a{n + 1}" for n in range(60)), "too large"),
        ("x'' = " + "x + " * 2000 + "x", "4,000"),
        ("a" * 300_000, "200,000"),
    ],
    ids=lambda value: value[:40],
)
def test_what_is_uncertain_is_refused_with_its_cause(reply, cause):
    with pytest.raises(InputError, match=cause):
        read(reply, SPRING)


def test_a_proposal_keeps_constants_and_rationale_apart_from_the_equation():
    proposal = parse_reply(
        '{"equation": "d2x/dt2 = -k*x - c*vx, c = 1", "params": {"k": 4}, "rationale": "It rings'
    )
    assert proposal.equation == "d2x/dt2 = -k*x - c*vx"
    assert proposal.params == {"k": 4, "c": 1}
    assert proposal.rationale == "It rings"
