"""A visitor without a browser: makes the requests that the page's own JavaScript makes."""

import json
import uuid
from contextlib import closing, contextmanager

import httpx


class Visitor:
    def __init__(self, url, config=None, headers=None):
        # Certificates are of no use on loopback, and loading them takes 70 ms.
        self.http = httpx.Client(base_url=url, headers=headers, verify=False, timeout=120)
        self.config = config or self.http.get("/config").json()
        self.session = uuid.uuid4().hex
        self._props = {part["id"]: part["props"] for part in self.config["components"]}

    @contextmanager
    def tab(self):
        """Open the page, and close it on leaving."""
        heartbeat = f"/gradio_api/heartbeat/{self.session}"
        with closing(self.http), self.http.stream("GET", heartbeat):
            for listener in self._listeners("load"):
                self._call(listener, {})
            yield self

    def press(self, button, values=None):
        """Click the first button with this text. `values` replaces inputs, by label.

        Gives the outputs of a listener outside the queue.
        """
        return self._call(self._on_click(button), values or {})

    def run(self, values=None, button="Run"):
        """Click a button that starts a stream, and give its messages as they come."""
        yield from self._stream(self._body(self._on_click(button), values or {}))

    def call_api(self, name, *arguments):
        listener = next(d for d in self.config["dependencies"] if d["api_name"] == name)
        body = self._body(listener, {})
        body["data"][: len(arguments)] = arguments
        *_, last = self._stream(body)
        if not last["success"]:
            raise RuntimeError(last["output"]["error"])
        return last["output"]["data"][0]

    def _stream(self, body):
        self.http.post("/gradio_api/queue/join", json=body).raise_for_status()
        query = {"session_hash": self.session}
        with self.http.stream("GET", "/gradio_api/queue/data", params=query) as response:
            for line in response.iter_lines():
                message = json.loads(line.removeprefix("data: ") or "{}")
                if "output" in message:
                    yield message
                if message.get("msg") == "process_completed":
                    return

    def _listeners(self, event):
        listeners = (d for d in self.config["dependencies"] if d["backend_fn"])
        return [d for d in listeners if any(name == event for _, name in d["targets"])]

    def _on_click(self, button):
        target = min(key for key, props in self._props.items() if props.get("value") == button)
        return next(d for d in self._listeners("click") if [target, "click"] in d["targets"])

    def _body(self, listener, values):
        inputs = (self._props[key] for key in listener["inputs"])
        data = [values.get(props.get("label"), props.get("value")) for props in inputs]
        return {"data": data, "fn_index": listener["id"], "session_hash": self.session}

    def _call(self, listener, values):
        response = self.http.post("/gradio_api/run/predict", json=self._body(listener, values))
        return response.raise_for_status().json()["data"]
