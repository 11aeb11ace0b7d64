"""The constants of each run alone: the table that a class compares."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from physix.equations import Expr
from physix.lab.measuring import Measurements
from physix.lab.quantities import Quantity, constants_of, derived_of
from physix.numerics import Knowledge, Law, fit_form

TOGETHER = "all together"


@dataclass(frozen=True)
class Row:
    run: str
    quantities: tuple[Quantity, ...]
    match: float


def tabulate(
    law: Law,
    measurements: Measurements,
    knowledge: Knowledge,
    formulas: Mapping[str, Expr],
    units: Mapping[str, str],
) -> Iterator[Row]:
    """The form of `law` fitted to each run by itself, and then what `law` shares among them."""
    labels = measurements.run_labels

    def row(name: str, fitted: Law, runs: tuple[str, ...]) -> Row:
        found = (*constants_of(fitted, units, runs), *derived_of(fitted, formulas, units, runs))
        return Row(name, tuple(each for each in found if not each.run), fitted.match)

    names = [f"{n}: {label}" for n, label in zip(measurements.run_numbers, labels, strict=True)]
    if len(names) == 1:
        yield row(names[0], law, labels)
        return
    held = {name: law.params[name] for name in law.held}
    for index, (name, run) in enumerate(zip(names, measurements.experiments, strict=True)):
        guess = {c: value for c, value in law.params_of(index).items() if c not in held}
        own = replace(knowledge, guess=guess, fixed=held, per_run=())
        yield row(name, fit_form(law.equation, [run], own), ("",))
    if (shared := row(TOGETHER, law, labels)).quantities:
        yield shared
