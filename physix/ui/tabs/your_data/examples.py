"""The simulated files that a visitor can try. presets/examples/generate.py writes them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from physix.files import PRESETS


@dataclass(frozen=True)
class Example:
    file: str
    typed: Mapping[str, str] = field(default_factory=dict)
    """Options to fill in, by name, for a file that the search alone cannot answer."""

    def read(self) -> tuple[bytes, str]:
        """The file's content, and the name to show for it."""
        return (PRESETS / "examples" / self.file).read_bytes(), f"{self.file} (simulated)"


EXAMPLES = {
    "Pendulum": Example("pendulum.txt"),
    "Cooling tea": Example("cooling_tea.csv"),
    "Ringing circuit": Example("ringing_circuit.csv"),
    "Hares and foxes": Example("hares_and_foxes.csv"),
    "Driven motor": Example("driven_motor.csv"),
    "Outbreak": Example(
        "outbreak.csv", {"equation": "S' = -b*S*I; I' = b*S*I - g*I", "derive": "R0 = b*S/g"}
    ),
}
TYPED_BY_EXAMPLES = [text for example in EXAMPLES.values() for text in example.typed.values()]
