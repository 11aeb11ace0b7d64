"""Words a note or an error for the page, by naming the controls that bear on it."""

from physix.errors import InputError
from physix.lab.discover_options import FIT, FORMAT, OPTIONS
from physix.wording import Note, listed


def related_labels(note: Note | InputError, group: str) -> list[str]:
    """The quoted labels of the options in `group` that bear on `note`."""
    options = [OPTIONS[name] for name in note.options]
    return [f"“{option.label}”" for option in options if option.group == group]


def for_page(note: Note | InputError) -> str:
    """The note as a sentence. If controls that would help are folded away, it says where."""
    text = note.text if isinstance(note, Note) else str(note).removesuffix(".")
    places = []
    for group in (FORMAT, FIT):
        labels = related_labels(note, group)
        if labels:
            places.append(f"{listed(labels)}, under “{group}”")
    if not places:
        return f"{text}."
    return f"{text} ({'; '.join(places)})."
