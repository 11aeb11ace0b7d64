"""A stand-in for Hugging Face's sign-in, on loopback. It lets everyone in as Ada."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

SIGN_IN_TOKEN = "hf_oauth_ofAda"
_ADA = {"name": "Ada", "preferred_username": "ada", "profile": "", "picture": ""}


class SignIn(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if query := dict(parse_qsl(urlsplit(self.path).query)):
            self.send_response(302)
            self.send_header("location", f"{query['redirect_uri']}&code=1&state={query['state']}")
            self.end_headers()
        else:
            url = self.server.url
            self._send(issuer=url, authorization_endpoint=url, token_endpoint=url)

    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self._send(access_token=SIGN_IN_TOKEN, scope="inference-api", expires_in=600, userinfo=_ADA)

    def log_message(self, *args):
        pass

    def _send(self, **body):
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())
