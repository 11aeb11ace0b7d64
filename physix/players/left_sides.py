"""The derivatives that a law in given variables must state."""

from physix.equations.equation import rate_name


def left_sides(variables: tuple[str, ...]) -> list[str]:
    """A position and its rate share one equation: x, vx and T give "d2x/dt2" and "dT/dt"."""
    positions = [x for x in variables if rate_name(x, variables) in variables]
    rates = [rate_name(x, variables) for x in positions]
    return [f"d2{x}/dt2" if x in positions else f"d{x}/dt" for x in variables if x not in rates]
