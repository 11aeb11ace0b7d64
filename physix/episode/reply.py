"""A law as the reply that proposes it."""

import json
from collections.abc import Mapping

from physix.equations import Equation


def write_reply(
    equation: Equation | str,
    params: Mapping[str, float],
    rationale: str = "",
    *,
    experiment: Mapping[str, float] | None = None,
    final: bool = False,
) -> str:
    """In the form that the prompt asks for, which `parse_reply` reads back."""
    extras = {"rationale": rationale, "experiment": dict(experiment or {}), "final": final}
    reply = {"equation": str(equation), "params": dict(params)}
    return json.dumps(reply | {k: v for k, v in extras.items() if v}, ensure_ascii=False)
