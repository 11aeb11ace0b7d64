"""What an endpoint's failure means, what to do about it, and whether waiting could help."""

import re
import time
from email.utils import parsedate_to_datetime

from physix.errors import PlayerError
from physix.players.endpoint import TOKEN_PAGE, Endpoint

MAX_QUOTE_LENGTH = 200

# A blip passes within two more tries. A model that is loading gets as many as the deadline allows.
FEW_RETRIES, MANY_RETRIES = 2, 6

_WAKING = re.compile(r"\b(cold|loading|warming|waking|starting up|not ready)\b", re.IGNORECASE)
_TOO_LONG = re.compile(r"context|too long|too many tokens", re.IGNORECASE)
_NO_MODEL = re.compile(
    r"model_not_|(unknown|invalid|no such) model"
    r"|model\b.*\b(not (found|supported|available|exist)|unknown)",
    re.IGNORECASE,
)


class Fault(PlayerError):
    """A failed request, which may be worth `retries` more tries."""

    def __init__(
        self, cause: str, remedy: str, retries: int = 0, wait_s: float | None = None
    ) -> None:
        self.cause = cause[0].upper() + cause[1:]
        self.retries = retries
        self.wait_s = wait_s
        super().__init__(f"{self.cause}. {remedy}")


def http_fault(
    endpoint: Endpoint, model: str, status: int, body: object, retry_after: str | None = None
) -> Fault:
    said = _complaint(endpoint, body)
    cause, remedy, retries = _explain(endpoint, model, status, said)
    wait_s = _seconds(retry_after) if retries else None
    if wait_s and wait_s >= 1:
        remedy = f"It asks for a pause of {wait_s:.0f} s. {remedy}"
    if said:
        remedy += f" It said: “{said[:MAX_QUOTE_LENGTH]}”"
    return Fault(f"{cause} (HTTP {status})" if status != 200 else cause, remedy, retries, wait_s)


def _explain(endpoint: Endpoint, model: str, status: int, said: str) -> tuple[str, str, int]:
    who, router = endpoint.name, endpoint.place == "router"
    if status == 401:
        return f"{who} did not accept the token", _token_remedy(endpoint), 0
    if status == 402:
        remedy = "Add credits, use another token, or pick the built-in search."
        return "the account behind this token has used up its credits", remedy, 0
    if status == 403:
        remedy = (
            f"Give it the Inference Providers permission at {TOKEN_PAGE}, and accept the "
            "model's terms if it is gated."
        )
        cause = f"{who} does not allow this token to use the model"
        return cause, remedy if router else _token_remedy(endpoint), 0
    if status == 429:
        return (
            f"{who} is limiting the rate of requests",
            "Wait a little, then resume.",
            MANY_RETRIES,
        )
    if status == 503 or (status == 400 and _WAKING.search(said)):
        cause = f"{who} is waking up or has no room for the model yet"
        return cause, "That can take a few minutes. Wait, then resume.", MANY_RETRIES
    if status >= 500 or status == 408:
        return f"{who} failed", "Resume to try again, or pick another model.", FEW_RETRIES
    if status in (400, 404, 422) and _NO_MODEL.search(said):
        remedy = (
            "Check the id, and that a provider for it is enabled in your Hugging Face settings."
            if router
            else "Check the name against the server's list of models."
        )
        return f"{who} does not serve the model '{model}'", remedy, 0
    if status in (400, 413) and _TOO_LONG.search(said):
        return "the prompt is too long for the model", "Serve it with 4,096 tokens of context.", 0
    if status in (404, 405) or 300 <= status < 400:
        remedy = "Check the model's name and the base URL, which usually ends in /v1."
        verb = "sent a redirect, which is never followed" if status < 400 else "has no such path"
        return f"{who} {verb}", remedy, 0
    return f"{who} refused the request", "Check the model's name, or pick another model.", 0


def _token_remedy(endpoint: Endpoint) -> str:
    return {
        "router": f"Check it, or make one with the Inference Providers permission at {TOKEN_PAGE}.",
        "server": "The owner of this app has to put that server's key in PHYSIX_INFER_TOKEN.",
        "own": "Give the key that the server was started with as the token.",
    }[endpoint.place]


def _complaint(endpoint: Endpoint, body: object) -> str:
    """The server's own words on one line, from any of the shapes that servers give them."""
    if isinstance(body, dict):
        inner = next((body[key] for key in ("error", "message", "detail") if body.get(key)), "")
        code = body.get("code")
        return _complaint(endpoint, inner) + (f" [{code}]" if _is_code(endpoint, code) else "")
    if not isinstance(body, str) or body.lstrip().startswith("<"):
        return ""
    # Redacted before it is cut, or half a token could survive.
    words = endpoint.redact(body)[: 10 * MAX_QUOTE_LENGTH].split()
    return " ".join(words).encode(errors="replace").decode()


def _is_code(endpoint: Endpoint, code: object) -> bool:
    return isinstance(code, str) and bool(re.fullmatch(r"[a-z_]{1,40}", endpoint.redact(code)))


def _seconds(retry_after: str | None) -> float | None:
    """A Retry-After header, which holds either seconds or a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0.0)
    except ValueError:
        return None
