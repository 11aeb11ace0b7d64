"""Products of functions that science knows as one, such as `x*abs(x)` for drag.

A term costs what its cheapest description does, so these cost less than their factors would.
"""

from collections.abc import Iterator
from functools import lru_cache

from physix.selection.free_forms.structure import Function, Shape

# The descriptions of a term with more functions would be too many.
_MOST_FUNCTIONS = 4


@lru_cache(maxsize=8192)
def descriptions(shape: Shape) -> list[Shape]:
    """The ways to describe `shape`: first as it stands, and then with ever more idioms."""
    if len(shape.functions) > _MOST_FUNCTIONS:
        return [shape]
    shorter = (each for idiom in _with_one_idiom(shape) for each in descriptions(idiom))
    return list(dict.fromkeys([shape, *shorter]))


def is_squared_distance(argument: tuple[Shape, ...]) -> bool:
    """Whether it is a sum of squares, as `x**2 + y**2` is."""
    return len(argument) > 1 and all(
        len(shape.powers) == 2 and len(set(shape.powers)) == 1 and not shape.functions
        for shape in argument
    )


def _with_one_idiom(shape: Shape) -> Iterator[Shape]:
    for function in shape.functions:
        rest = shape.without(Shape((), (function,)))
        argument = function.argument
        match function.name, argument:
            # 1/(1 + exp(x))
            case "/", (Shape((), ()), Shape((), (Function("exp", exponent),))):
                yield rest.times(Shape.of_function("logistic", exponent))
            # A summand over its sum, as in x/(K + x). So nearly is x/(K + x**2).
            case "/", (_, _, *_):
                for summand in argument:
                    remainder = rest.without(summand)
                    if remainder != rest:
                        yield remainder.times(Shape.of_function("saturation", argument))
            # x*abs(x)
            case "abs", (Shape((x,), ()) as variable,) if x in rest.powers:
                yield rest.without(variable).times(Shape.of_function("drag", argument))
            # sign(x)*abs(x)**p
            case "**", (Shape((), (Function("abs", base),)),):
                if Function("sign", base) in rest.functions:
                    remainder = rest.without(Shape.of_function("sign", base))
                    yield remainder.times(Shape.of_function("odd power", base))
            # sign(x)*f(abs(x)). The sign only makes the function odd, as a dead zone is.
            case "sign", _:
                magnitude = Shape.of_function("abs", argument)
                if any(magnitude in other.argument for other in rest.functions):
                    yield rest
            # sqrt(x**2 + y**2)
            case "sqrt", _ if is_squared_distance(argument):
                yield rest.times(Shape.of_function("length", argument))
