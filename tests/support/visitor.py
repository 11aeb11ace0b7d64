"""A visitor without a browser: makes the requests that the page's own JavaScript makes."""

import json
import secrets
from contextlib import closing, contextmanager

import httpx


class Visitor:
    def __init__(self, url, config=None, headers=None, key=None):
        # Certificates are of no use on loopback, and loading them takes 70 ms.
        self.http = httpx.Client(base_url=url, headers=headers, verify=False, timeout=120)
        self.config = config or self.http.get("/config").json()
        self.session, self.key = secrets.token_hex(6), key or secrets.token_hex(16)
        self.updates = 0
        self._props = {part["id"]: part["props"] for part in self.config["components"]}
        self._texts, self._lines = {}, iter(())

    @contextmanager
    def tab(self):
        """Open the page, and close it on leaving."""
        headers = {"x-physix-visitor": self.key}
        with closing(self.http), self.http.stream("POST", "/physix/view", headers=headers) as view:
            self._lines = view.iter_lines()
            for listener in self._listeners("load"):
                self._call(listener, {})
            yield self

    @property
    def page(self):
        """All the markup that has been received."""
        return "".join(self._texts.values())

    def sees(self, text):
        """Follow the open page until it holds `text`, and give its markup."""
        pulses = 0
        while text not in self.page:
            edits = json.loads(next(self._lines))["edits"]
            self.updates, pulses = self.updates + 1, pulses + (not edits)
            assert pulses < 12, f"The page never showed {text!r}"
            for part, prop, value, shared in edits:
                if isinstance(value, str):
                    kept = self._texts.get((part, prop), "").encode("utf-16-le")[: 2 * shared]
                    self._texts[part, prop] = kept.decode("utf-16-le") + value
        return self.page

    def press(self, button, values=None):
        """Click the first button with this text. `values` replaces inputs, by label."""
        target = min(key for key, props in self._props.items() if props.get("value") == button)
        listener = next(d for d in self._listeners("click") if [target, "click"] in d["targets"])
        return self._call(listener, values or {})

    def call_api(self, name, *arguments):
        listener = next(d for d in self.config["dependencies"] if d["api_name"] == name)
        body = self._body(listener, {})
        body["data"][: len(arguments)] = arguments
        self.http.post("/gradio_api/queue/join", json=body).raise_for_status()
        query = {"session_hash": self.session}
        with self.http.stream("GET", "/gradio_api/queue/data", params=query) as response:
            messages = (json.loads(ln.removeprefix("data: ")) for ln in response.iter_lines() if ln)
            last = next(m for m in messages if m["msg"] == "process_completed")
        if not last["success"]:
            raise RuntimeError(last["output"]["error"])
        return last["output"]["data"][0]

    def _listeners(self, event):
        listeners = (d for d in self.config["dependencies"] if d["backend_fn"])
        return [d for d in listeners if any(name == event for _, name in d["targets"])]

    def _body(self, listener, values):
        inputs = (self._props[key] for key in listener["inputs"])
        data = [values.get(props.get("label"), props.get("value")) for props in inputs]
        if "physix.visitor" in (listener["js"] or ""):
            data[0] = self.key
        return {"data": data, "fn_index": listener["id"], "session_hash": self.session}

    def _call(self, listener, values):
        response = self.http.post("/gradio_api/run/predict", json=self._body(listener, values))
        return response.raise_for_status().json()["data"]
