"""An endpoint's failure as a message with a remedy, and how often to retry it."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from physix.errors import PlayerError
from physix.players.remote.endpoint import TOKEN_PAGE, Endpoint
from physix.players.remote.error_body import message_in

MAX_QUOTE_LENGTH = 200

# For a brief failure.
FEW_RETRIES = 2
# For a server that is busy or starting. The pauses add up to half a minute.
MANY_RETRIES = 6

# As in "exceeds the context size", but not Go's "context canceled" or "context deadline exceeded".
TOO_LONG = re.compile(
    r"context(?! (cancel|deadline))|too long|too many tokens|request too large"
    r"|max_model_len|max_new_tokens",
    re.IGNORECASE,
)
# OpenRouter reserves the price of the whole reply budget: "You ... can only afford 900."
AFFORDS = re.compile(r"can only afford (\d{1,9})")
# As in "This model is cold" or "The model is loading", but not "error loading model".
_LOADING = re.compile(
    r"\b(cold|(?<!error )loading|being loaded|warming|waking|starting up|not ready)\b"
    r"|pending_deploy",
    re.IGNORECASE,
)
# As in "model_not_supported", "unknown model" or "The model 'x' does not exist".
_NO_MODEL = re.compile(
    r"model_not_|(unknown|invalid|no such) model"
    r"|model\b[ :]*(\S+ )?(is |was |does )?(not (found|supported|available|exist)|unknown)",
    re.IGNORECASE,
)
# Captures the HTTP status in a message's last brackets, as in "Slow down [429, rate]".
_STATED_STATUS = re.compile(r"\[([45]\d\d)\b[^\[]*\]$")
# The statuses with which a server rejects a request. An error within a stream comes with 200.
_REJECTION_STATUSES = (200, 400, 413, 422)


class EndpointError(PlayerError):
    """A failed request, which may be worth `retries` more tries, after a pause of `wait_s`."""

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


class _Diagnosis(NamedTuple):
    cause: str
    remedy: str
    retries: int = 0


def http_error(
    endpoint: Endpoint, model: str, status: int, body: object, retry_after: str | None = None
) -> EndpointError:
    """The error for a response, from its status, its body and its Retry-After header."""
    message = _server_message(endpoint, body)
    stated_status = _STATED_STATUS.search(message)
    if status == 200 and stated_status:
        status = int(stated_status[1])

    cause, remedy, retries = _diagnose(endpoint, model, status, message)
    if status != 200:
        cause += f" (HTTP {status})"
    wait_s = _retry_after_s(retry_after) if retries else None
    if wait_s and wait_s >= 1:
        remedy = f"It asks for a pause of {wait_s:.0f} s. {remedy}"
    if message:
        remedy += f" It said: “{message[:MAX_QUOTE_LENGTH]}”"
    error = EndpointError(cause, remedy, retries, wait_s)

    # A sleeping Space answers with a web page, which has no message to match.
    is_asleep = status == 503 and ".hf.space" in endpoint.base_url
    is_loading = status in (400, 503) and bool(_LOADING.search(message))
    error.cold = is_asleep or is_loading
    is_rejection = status in _REJECTION_STATUSES and not (
        error.cold or _lacks_model(status, message)
    )
    if is_rejection or AFFORDS.search(message):
        error.rejection = message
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


def _diagnose(endpoint: Endpoint, model: str, status: int, message: str) -> _Diagnosis:
    server = endpoint.name
    is_router = endpoint.place == "router"
    if status == 401:
        return _Diagnosis(f"{server} did not accept the token", _token_remedy(endpoint))
    if status == 402 and AFFORDS.search(message):
        return _Diagnosis("the account's credits do not cover the reply budget", "Add credits.")
    if status == 402 or "insufficient_quota" in message:
        remedy = "Add credits, use another token, or pick the built-in search."
        return _Diagnosis("the account behind this token has used up its credits", remedy)
    if status == 403:
        if is_router:
            remedy = (
                f"Give it the Inference Providers permission at {TOKEN_PAGE}, and accept the "
                "model's terms if it is gated."
            )
        else:
            remedy = _token_remedy(endpoint)
        return _Diagnosis(f"{server} does not allow this token to use the model", remedy)
    if status == 429:
        cause = f"{server} is limiting the rate of requests"
        return _Diagnosis(cause, "Wait a little, then resume.", MANY_RETRIES)
    if status == 503 or (status == 400 and _LOADING.search(message)):
        cause = f"{server} is waking up or has no room for the model yet"
        return _Diagnosis(cause, "That can take a few minutes. Wait, then resume.", MANY_RETRIES)
    if status >= 500 or status == 408:
        remedy = "Resume to try again, or pick another model."
        return _Diagnosis(f"{server} failed", remedy, FEW_RETRIES)
    if _lacks_model(status, message):
        remedy = (
            "Check the id, and that a provider for it is enabled in your Hugging Face settings."
            if is_router
            else "Check the name against the server's list of models."
        )
        return _Diagnosis(f"{server} does not serve the model '{model}'", remedy)
    if status in _REJECTION_STATUSES and TOO_LONG.search(message):
        return _Diagnosis("the prompt is too long for the model", "Serve it with a larger context.")
    if status in (404, 405) or 300 <= status < 400:
        remedy = "Check the model's name and the base URL, which usually ends in /v1."
        fault = "sent a redirect, which is never followed" if status < 400 else "has no such path"
        return _Diagnosis(f"{server} {fault}", remedy)
    if status == 200:
        return _Diagnosis(f"{server} reported an error in place of a reply", "Resume to try again.")
    remedy = "Check the model's name, or pick another model."
    return _Diagnosis(f"{server} refused the request", remedy)


def _lacks_model(status: int, message: str) -> bool:
    return status in (400, 404, 422) and bool(_NO_MODEL.search(message))


def _token_remedy(endpoint: Endpoint) -> str:
    return {
        "router": f"Check it, or make one with the Inference Providers permission at {TOKEN_PAGE}.",
        "server": "The owner of this app has to put that server's key in PHYSIX_INFER_TOKEN.",
        "own": "Give that server's key: in PHYSIX_API_KEY, or on the page under API key.",
    }[endpoint.place]


def _server_message(endpoint: Endpoint, body: object) -> str:
    """The server's message on one line, without the token or any invalid character."""
    # Redacted before it is cut, or half a token could survive.
    redacted = endpoint.redact(message_in(body))
    words = redacted[: 10 * MAX_QUOTE_LENGTH].split()
    return " ".join(words).encode(errors="replace").decode()


def _retry_after_s(retry_after: str | None) -> float | None:
    """The pause that a Retry-After header asks for. It holds either seconds or a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"\d{1,9}(\.\d+)?", retry_after):
        return float(retry_after)
    try:
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0.0)
    except ValueError:
        return None
