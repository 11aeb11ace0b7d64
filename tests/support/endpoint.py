"""A scripted OpenAI-compatible server.

    endpoint.script("dx/dt = -x", status(429, retry_after=1), slowly(0.5, "dx/dt = -2*x"))

Each request takes the next step, and the last one repeats. A step is the text of a reply, or a
function of the `Exchange`, such as those below. A reply is streamed if the request asks for that.
"""

import json
import re
import select
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    path: str
    headers: dict
    body: dict
    abandoned: bool = False
    """The client hung up before the answer was complete."""

    @property
    def token(self):
        return self.headers.get("authorization", "").removeprefix("Bearer ")


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._note(self.server.lookups, {})
        listing = {"data": [{"id": name, "object": "model"} for name in self.server.models]}
        self.play(self.server.models_step or (lambda exchange: exchange.send(200, listing)))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self._note(self.server.requests, body)
        self.play(self.server.next_step(body.get("model")))

    def play(self, step):
        try:
            (completion(step) if isinstance(step, str) else step)(self)
        except OSError:
            self.seen.abandoned = self.close_connection = True

    def send(self, status, body, headers=()):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        kind = "text/html" if isinstance(body, str) else "application/json"
        self.begin(status, {"content-type": kind, "content-length": len(data), **dict(headers)})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def event(self, data):
        """One server-sent event, in a chunk of its own. The first one begins the response."""
        self.chunk(f"data: {data if isinstance(data, str) else json.dumps(data)}\n\n")

    def chunk(self, text):
        if not self._streaming:
            self._streaming = True
            self.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        data = text.encode()
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def wait(self, seconds):
        """Sleep, unless the client hangs up first."""
        if select.select([self.connection], [], [], seconds)[0]:
            raise ConnectionResetError

    def log_message(self, *args):
        pass

    def _note(self, log, body):
        self.seen = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        self._streaming = False
        log.append(self.seen)


class ScriptedEndpoint(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Exchange)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self._lock = threading.Lock()
        self.reset()

    def reset(self):
        self.requests = []
        """Chat completions asked for."""
        self.lookups = []
        """Lists of models asked for."""
        self.models = ["PhysiX-3B", "Qwen/Qwen2.5-3B-Instruct"]
        self.models_step = None
        self._scripts = {None: ["I have no idea."]}

    def script(self, *steps, model=None):
        """Answer with `steps` in turn: requests for `model`, or by default all others."""
        self._scripts[model] = list(steps)

    def next_step(self, model):
        with self._lock:
            steps = self._scripts.get(model, self._scripts[None])
            return steps.pop(0) if len(steps) > 1 else steps[0]

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


USAGE = {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42}


def completion(content, finish_reason="stop", model=None, **message):
    """Word by word if the request asks for a stream, and otherwise whole."""

    def step(exchange):
        if not exchange.seen.body.get("stream"):
            return whole(content, finish_reason, model, **message)(exchange)
        pieces = [
            {field: piece}
            for field, text in {**message, "content": content}.items()
            for piece in (re.findall(r"\s*\S+\s*", text) if isinstance(text, str) else [text])
        ]
        return streamed(*pieces, finish_reason=finish_reason, model=model)(exchange)

    return step


def whole(content, finish_reason="stop", model=None, **message):
    """From a server that does not stream."""

    def step(exchange):
        choice = {
            "index": 0,
            "finish_reason": finish_reason,
            "message": {"role": "assistant", "content": content, **message},
        }
        answered = model or exchange.seen.body["model"]
        exchange.send(200, {"model": answered, "choices": [choice], "usage": USAGE})

    return step


def streamed(*pieces, finish_reason="stop", **fields):
    """A piece is text, a `thought`, seconds to pause, an event to wait for, `hang` or `drop`."""

    def step(exchange):
        envelope = fields | {"model": fields.get("model") or exchange.seen.body["model"]}

        def send(delta, reason=None):
            choice = {"index": 0, "delta": delta, "finish_reason": reason}
            exchange.event(envelope | {"choices": [choice]})

        send({"role": "assistant"})
        for piece in pieces:
            if piece is drop:
                exchange.close_connection = True
                return
            if isinstance(piece, str | dict):
                send({"content": piece} if isinstance(piece, str) else piece)
            elif isinstance(piece, threading.Event):
                when(piece, lambda _: None)(exchange)
            elif callable(piece):
                piece(exchange)
            else:
                exchange.wait(piece)
        send({}, finish_reason)
        if exchange.seen.body.get("stream_options"):
            exchange.event(envelope | {"choices": [], "usage": USAGE})
        # The last chunk goes in the same write, since a client may hang up at [DONE].
        exchange.wfile.write(b"e\r\ndata: [DONE]\n\n\r\n0\r\n\r\n")

    return step


def thought(text):
    return {"reasoning": text}


def status(code, body=None, **headers):
    """Any status and body. A str is sent as HTML, anything else as JSON."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return lambda exchange: exchange.send(code, {} if body is None else body, headers)


def slowly(seconds, step):
    def delayed(exchange):
        exchange.wait(seconds)
        exchange.play(step)

    return delayed


def when(event, step):
    """Answer once the test sets `event`."""

    def held(exchange):
        while not event.is_set():
            exchange.wait(0.01)
        exchange.play(step)

    return held


def hang(exchange):
    exchange.wait(600)


def drop(exchange):
    exchange.begin(200, {"content-length": 1000})
    exchange.wfile.write(b'{"choices": [')
    exchange.close_connection = True


def trickle(exchange):
    exchange.begin(200, {"content-type": "application/json", "content-length": 10**9})
    while True:
        exchange.wfile.write(b" ")
        exchange.wait(0.05)


def flood(exchange):
    exchange.begin(200, {"content-type": "application/json", "content-length": 10**10})
    while True:
        exchange.wfile.write(b" " * 65536)


def eventually(condition, timeout_s=20):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s"
        time.sleep(0.02)
    return value
