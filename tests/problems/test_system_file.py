import pytest

from physix import InputError, systems
from physix.files import PRESETS
from physix.problems.catalogue import pose, pose_gently, preset_systems
from physix.problems.system_file import read_systems

CART = """
[cart]
title = "Cart"
hint = "A cart on a spring."
equation = "x'' = -k*x"
params = { k = [2, 3] }
duration = 8
start = { x = [1, 2], vx = [0.5, 1] }
new_start = { x = [3, 4], vx = 0 }
"""


@pytest.fixture
def use(tmp_path, monkeypatch):
    def write(text):
        (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig")
        monkeypatch.setenv("PHYSIX_SYSTEMS", str(tmp_path / "mine.toml"))

    return write


def test_the_built_in_systems_pass_the_checks_on_a_users_file():
    assert read_systems(PRESETS / "systems.toml") == preset_systems("systems")


def test_a_users_system_joins_the_catalogue_and_allows_its_starts_and_rest(use):
    use(CART)
    assert {"cart", "duffing"} < systems().keys()
    assert pose_gently("cart", 0).allowed == {"x": (1, 2), "vx": (0, 1)}


def test_held_out_starts_within_allowed_are_refused_under_experiment_rules_alone(use):
    use(CART.replace("[3, 4]", "[1, 2]"))
    assert pose("cart", 0).variables == ("x", "vx")
    with pytest.raises(InputError, match="reaches into `allowed`"):
        pose_gently("cart", 0)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[cart]", "[cart", "line 2"),
        ("[cart]", "", "under its system's name"),
        ("[cart]", '["../cart"]', "letters, digits"),
        (CART, "", "1 to 1,000 systems"),
        ("duration = 8", "", r"\[cart\]: duration is missing"),
        ("duration", "durtion", "durtion is not a field"),
        ("duration = 8", "duration = 0", "duration: .* greater than 0"),
        ("[2, 3]", "[3, 2]", r"params.k: write the lower end first, as \[2, 3\]"),
        ("[1, 2]", '"big"', "start.x: write a number, or a range"),
        ("-k*x", "-k*x - c*vx", "params needs a range for c"),
        ("-k*x", "-k*x*", r"\[cart\]"),
        ("-k*x", "-{spring}", "{spring} must be both"),
        ("vx = 0 }", "v = 0 }", "new_start must name these variables: x, vx"),
        ("duration = 8", "duration = 8\ngentle = { x = 9, vx = 0 }", "gentle.x must lie within"),
        ("duration = 8", "duration = 8\nscene = { kind = 'orbit', of = ['x'] }", "name 2 of"),
        ("-k*x", "k*x**3", "no law that runs to the end"),
    ],
)
def test_a_fault_in_the_file_is_named(use, monkeypatch, old, new, cause):
    monkeypatch.setattr("physix.problems.catalogue._MAX_DRAWS", 3)
    use(CART.replace(old, new))
    with pytest.raises(InputError, match=cause):
        pose("cart", 0)
