"""An endpoint's failure as a message with a remedy, and how often to retry it."""

import json
import re
import time
from email.utils import parsedate_to_datetime

from physix.errors import PlayerError
from physix.players.remote.endpoint import TOKEN_PAGE, Endpoint

MAX_QUOTE_LENGTH = 200

# A blip passes within two more tries. A crowded server gets half a minute.
FEW_RETRIES, MANY_RETRIES = 2, 6

TOO_LONG = re.compile(
    r"context(?! (cancel|deadline))|too long|too many tokens|request too large"
    r"|max_model_len|max_new_tokens",
    re.IGNORECASE,
)
AFFORDS = re.compile(r"can only afford (\d{1,9})")
"""OpenRouter sets aside the price of the whole reply budget, and says what would do."""
_LOADING = re.compile(
    r"\b(cold|(?<!error )loading|being loaded|warming|waking|starting up|not ready)\b"
    r"|pending_deploy",
    re.IGNORECASE,
)
# An error within a stream comes with 200.
_REFUSALS = (200, 400, 413, 422)
_NO_MODEL = re.compile(
    r"model_not_|(unknown|invalid|no such) model"
    r"|model\b[ :]*(\S+ )?(is |was |does )?(not (found|supported|available|exist)|unknown)",
    re.IGNORECASE,
)


class EndpointError(PlayerError):
    """A failed request, which may be worth `retries` more tries."""

    cold = False
    """The model is being loaded, which is worth a long wait."""
    rejection = ""
    """What the server found wrong with the request, if other settings might satisfy it."""

    def __init__(
        self, cause: str, remedy: str, retries: int = 0, wait_s: float | None = None
    ) -> None:
        self.cause = cause[0].upper() + cause[1:]
        self.retries = retries
        self.wait_s = wait_s
        super().__init__(f"{self.cause}. {remedy}")


def http_error(
    endpoint: Endpoint, model: str, status: int, body: object, retry_after: str | None = None
) -> EndpointError:
    said = _server_message(endpoint, body)
    if status == 200 and (stated := re.search(r"\[([45]\d\d)\b[^\[]*\]$", said)):
        status = int(stated[1])
    cause, remedy, retries = _explain(endpoint, model, status, said)
    wait_s = _seconds(retry_after) if retries else None
    if wait_s and wait_s >= 1:
        remedy = f"It asks for a pause of {wait_s:.0f} s. {remedy}"
    if said:
        remedy += f" It said: “{said[:MAX_QUOTE_LENGTH]}”"
    error = EndpointError(
        f"{cause} (HTTP {status})" if status != 200 else cause, remedy, retries, wait_s
    )
    # A sleeping Space answers with a web page.
    asleep = status == 503 and ".hf.space" in endpoint.base_url
    error.cold = asleep or (status in (400, 503) and bool(_LOADING.search(said)))
    if (status in _REFUSALS and not (error.cold or _lacks_model(status, said))) or AFFORDS.search(
        said
    ):
        error.rejection = said
    return error


def timeout_error(endpoint: Endpoint, seconds: float) -> EndpointError:
    cause = f"{endpoint.name} fell silent: no word came within {seconds:g} s"
    return EndpointError(cause, "Resume to try again, or pick another model.")


def size_error(endpoint: Endpoint, limit_bytes: int) -> EndpointError:
    return EndpointError(
        f"{endpoint.name} sent a reply of more than {limit_bytes // 10**6} MB, "
        "which is too large to read",
        "Check that it honours max_tokens, then resume.",
    )


def _explain(endpoint: Endpoint, model: str, status: int, said: str) -> tuple[str, str, int]:
    who, router = endpoint.name, endpoint.place == "router"
    if status == 401:
        return f"{who} did not accept the token", _token_remedy(endpoint), 0
    if status == 402 and AFFORDS.search(said):
        return "the account's credits do not cover the reply budget", "Add credits.", 0
    if status == 402 or "insufficient_quota" in said:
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
    if status == 503 or (status == 400 and _LOADING.search(said)):
        cause = f"{who} is waking up or has no room for the model yet"
        return cause, "That can take a few minutes. Wait, then resume.", MANY_RETRIES
    if status >= 500 or status == 408:
        return f"{who} failed", "Resume to try again, or pick another model.", FEW_RETRIES
    if _lacks_model(status, said):
        remedy = (
            "Check the id, and that a provider for it is enabled in your Hugging Face settings."
            if router
            else "Check the name against the server's list of models."
        )
        return f"{who} does not serve the model '{model}'", remedy, 0
    if status in _REFUSALS and TOO_LONG.search(said):
        return "the prompt is too long for the model", "Serve it with a larger context.", 0
    if status in (404, 405) or 300 <= status < 400:
        remedy = "Check the model's name and the base URL, which usually ends in /v1."
        verb = "sent a redirect, which is never followed" if status < 400 else "has no such path"
        return f"{who} {verb}", remedy, 0
    if status == 200:
        return f"{who} reported an error in place of a reply", "Resume to try again.", 0
    return f"{who} refused the request", "Check the model's name, or pick another model.", 0


def _lacks_model(status: int, said: str) -> bool:
    return status in (400, 404, 422) and bool(_NO_MODEL.search(said))


def _token_remedy(endpoint: Endpoint) -> str:
    return {
        "router": f"Check it, or make one with the Inference Providers permission at {TOKEN_PAGE}.",
        "server": "The owner of this app has to put that server's key in PHYSIX_INFER_TOKEN.",
        "own": "Give that server's key: in PHYSIX_API_KEY, or on the page under API key.",
    }[endpoint.place]


def _server_message(endpoint: Endpoint, body: object) -> str:
    """The server's own words on one line."""
    # Redacted before it is cut, or half a token could survive.
    words = endpoint.redact(_message_in(body))[: 10 * MAX_QUOTE_LENGTH].split()
    return " ".join(words).encode(errors="replace").decode()


def _message_in(body: object, depth: int = 6) -> str:
    """From any of the shapes that servers give an error, with its code and subject in brackets."""
    match body:
        case str() if not body.lstrip().startswith("<"):
            return body
        case list() if depth:
            return " ".join(_message_in(entry, depth - 1) for entry in body[:5])
        case dict() if depth:
            keys = ("error", "message", "detail", "msg")
            inner = next((body[key] for key in keys if body.get(key)), "")
            # Validation errors name the parameter at the end of `loc`.
            place = body["loc"][-1:] if isinstance(body.get("loc"), list) else []
            tags = [body.get("code") or body.get("type"), body.get("param"), *place]
            tags += [f"n_ctx {body['n_ctx']}"] if "n_ctx" in body else []
            named = ", ".join(str(tag) for tag in tags if isinstance(tag, str | int))
            # OpenRouter passes on its provider's own error here.
            raw = body["metadata"].get("raw") if isinstance(body.get("metadata"), dict) else None
            parts = (
                _message_in(part, depth - 1)
                for part in (inner, parsed(raw) if isinstance(raw, str) else raw)
            )
            return ": ".join(filter(None, parts)) + (named and f" [{named}]")
    return ""


def parsed(text: str) -> object:
    """As JSON, or else as it is."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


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
