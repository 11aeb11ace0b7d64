"""A line to a loopback server that can be cut, as a network is."""

import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Line(ThreadingTCPServer):
    daemon_threads, request_queue_size = True, 64

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.far_end = "127.0.0.1", urlsplit(url).port
        self.is_up, self.ends = True, []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @contextmanager
    def cut(self):
        self.is_up = False
        _hang_up(*self.ends)
        yield
        self.is_up = True

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class _Relay(BaseRequestHandler):
    def handle(self):
        if self.server.is_up:
            with socket.create_connection(self.server.far_end) as far:
                self.server.ends += [self.request, far]
                threading.Thread(target=_carry, args=(far, self.request), daemon=True).start()
                _carry(self.request, far)


def _carry(source, sink):
    with suppress(OSError):
        while data := source.recv(2**16):
            sink.sendall(data)
    _hang_up(source, sink)


def _hang_up(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
