"""Notes and errors name options of the command line. On the page, these lie folded away."""

from physix.wording import Remark, listed

FILE_FORMAT, FIT_OPTIONS = "File format", "Fit options"

_FOLDS = {
    FILE_FORMAT: {
        "--decimal": "Decimal mark",
        "--dates": "Dates",
        "--encoding": "Encoding",
        "--interval": "Time between rows",
    },
    FIT_OPTIONS: {
        "--hold": "Hold",
        "--bounds": "Bounds",
        "--initial": "Known starts",
        "--per-run": "Per run",
        "--as-written": "Never add an offset",
        "--known": "Known terms",
        "--derive": "Derive",
        "--uncertainties": "Uncertainties",
    },
}


def label_of(flag: str) -> str:
    return next(labels[flag] for labels in _FOLDS.values() if flag in labels)


def is_named_in(message: str, fold: str) -> bool:
    return isinstance(message, Remark) and not _FOLDS[fold].keys().isdisjoint(message.flags)


def for_page(message: str) -> str:
    """With the controls that are out of sight in place of the options."""
    if not isinstance(message, Remark):
        return message
    places = [
        f"{listed([f'“{labels[flag]}”' for flag in message.flags if flag in labels])}, "
        f"under “{fold}”"
        for fold, labels in _FOLDS.items()
        if is_named_in(message, fold)
    ]
    return message.text + (f" ({'; '.join(places)})." if places else ".")
