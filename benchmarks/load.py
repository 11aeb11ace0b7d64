"""How the app holds under a crowd: `python benchmarks/load.py`.

Starts the app as a process of its own, and a scripted model that streams 50 chunks in 1 s a turn.
Each crowd is timed against one caller alone in the same run. The callers share this machine with
the server. `--without` leaves out a function of ui/gradio_patches.py, to show what that is worth.
"""

import argparse
import json
import os
import socket
import statistics
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil
from gradio_client import Client, handle_file

REPOSITORY = Path(__file__).parents[1]
sys.path.insert(0, str(REPOSITORY))

from tests.support.endpoint import (  # noqa: E402
    Exchange,
    ScriptedEndpoint,
    eventually,
    streamed,
    thought,
)
from tests.support.visitor import Visitor  # noqa: E402

TURNS = 4
CHUNKS = 50
MODEL = "qwen-3b"
PATCHES = ["skip_call_statistics", "skip_deep_link_copies"]
# What a small model offers for a damped spring. None converges, so every episode has four turns.
REPLIES = [
    ("d2x/dt2 = -k*x", {"k": 1.0}),
    ("d2x/dt2 = -k*x - c*vx", {"k": 1.0, "c": 0.1}),
    ("d2x/dt2 = -k*sin(x) - c*vx", {"k": 2.0, "c": 0.2}),
    ("d2x/dt2 = -k*x - c*vx*abs(vx)", {"k": 1.5, "c": 0.3}),
]
HEAVY_REPLY = "d2x/dt2 = -k*x - c*vx + a*sin(w*t)*x**3 + b*tanh(m*vx)*cos(n*x) + d*exp(-f*x**2)"


class Model:
    """Answers each conversation with the replies in order."""

    def __init__(self) -> None:
        self.latency_s = 1.0

    def __call__(self, exchange: Exchange) -> None:
        prompt = str(exchange.seen.body["messages"])
        # The prompt repeats the earlier replies, and each of them brings one of these new terms.
        turn = sum(term in prompt for term in ("-k*x", "- c*vx", "sin(x)"))
        equation, params = REPLIES[turn]
        reply = json.dumps({"equation": equation, "params": params, "rationale": "A try."})
        written = [reply[start : start + 8] for start in range(0, len(reply), 8)]
        chunks = [*[thought("It swings. ")] * (CHUNKS - len(written)), *written]
        pause_s = self.latency_s / CHUNKS
        script = []
        for chunk in chunks:
            script += [pause_s, chunk]
        exchange.play(streamed(*script))


@contextmanager
def running_app(model_url: str, without: list[str]) -> Iterator[tuple[str, psutil.Process]]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    settings = {"GRADIO_SERVER_NAME": "127.0.0.1", "GRADIO_SERVER_PORT": str(port)}
    settings |= {"PHYSIX_INFER_URL": model_url, "PHYSIX_ROUTER_URL": model_url}
    url = f"http://127.0.0.1:{port}"

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/config").is_success
        return False

    unpatch = "".join(f"server.{patch} = lambda *_: None; " for patch in without)
    command = [sys.executable, "-c", f"from physix.ui import server; {unpatch}server.launch()"]
    with subprocess.Popen(
        command, cwd=REPOSITORY, env=os.environ | settings, stdout=subprocess.DEVNULL
    ) as app:
        try:
            eventually(is_up, timeout_s=120)
            yield url, psutil.Process(app.pid)
        finally:
            app.terminate()


class Timing(NamedTuple):
    wall_s: float
    server_cpu_s: float


class Crowd:
    """Makes callers for a running app, and times them."""

    def __init__(self, url: str, server: psutil.Process) -> None:
        self._url = url
        self._server = server
        self._config = Visitor(url).config
        self._seeds = iter(range(10**9))

    def api_caller(self) -> Callable[[], None]:
        client = Client(self._url, verbose=False, ssl_verify=False, analytics_enabled=False)

        def call() -> None:
            seed = next(self._seeds)
            record = client.predict(model=MODEL, seed=seed, max_turns=TURNS, api_name="/run")
            # Closing waits a second, which is no part of the call.
            threading.Thread(target=client.close).start()
            assert len(record["turns"]) == TURNS, record["error"]

        return call

    def page_visitor(self) -> Callable[[], None]:
        def visit() -> None:
            values = {"Player": MODEL, "Seed": str(next(self._seeds)), "Turn budget": TURNS}
            with Visitor(self._url, self._config).tab() as visitor:
                visitor.press("Run", values)
                page = visitor.sees("px-done")
            assert page.count("<article") == TURNS and "<svg" in page

        return visit

    def at_once(self, make: Callable[[], Callable[[], None]], count: int) -> Timing:
        """Start `count` callers from `make` together, and wait until the last has finished."""
        with ThreadPoolExecutor(count) as pool:
            callers = [make() for _ in range(count)]
            started = time.perf_counter()
            cpu_before = self._cpu_s()
            list(pool.map(lambda call: call(), callers))
            return Timing(time.perf_counter() - started, self._cpu_s() - cpu_before)

    def memory_mb_after(self, episodes: int) -> float:
        """Half through the API and half through the page, each in a session of its own."""

        def episode(number: int) -> None:
            if number % 2:
                visit = self.page_visitor()
                visit()
                return
            visitor = Visitor(self._url, self._config)
            with visitor.http:
                visitor.call_api("run", "damped_spring", MODEL, next(self._seeds), TURNS)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(episode, range(episodes)))
        return self._server.memory_info().rss / 2**20

    def beside_heavy_work(self) -> float:
        """Seconds for one page visitor, while another has a heavy equation fitted over and over."""
        stop = threading.Event()

        def keep_fitting() -> None:
            while not stop.is_set():
                visitor = Visitor(self._url, self._config)
                visitor.call_api("score", "duffing", next(self._seeds), HEAVY_REPLY, "discovery")

        with ThreadPoolExecutor(1) as pool:
            heavy = pool.submit(keep_fitting)
            try:
                return self.at_once(self.page_visitor, 1).wall_s
            finally:
                stop.set()
                heavy.result()

    def discover_beside_flood(self, n_calls: int) -> float:
        """Seconds for one /discover, while another caller has that many open."""
        flooder = Client(self._url, verbose=False, ssl_verify=False, max_workers=200)
        ordinary = Client(self._url, verbose=False, ssl_verify=False, max_workers=200)
        slow = handle_file(REPOSITORY / "presets/examples/hares_and_foxes.csv")
        jobs = [flooder.submit(slow, api_name="/discover") for _ in range(n_calls)]
        # Wait until the server has refused the calls beyond one caller's limit.
        eventually(lambda: sum(not job.done() for job in jobs) <= 25, timeout_s=120)
        started = time.perf_counter()
        handout = handle_file(REPOSITORY / "presets/examples/ringing_circuit.csv")
        ordinary.predict(handout, api_name="/discover")
        seconds = time.perf_counter() - started
        for client in (flooder, ordinary):
            client.close()
        return seconds

    def _cpu_s(self) -> float:
        times = self._server.cpu_times()
        return times.user + times.system


def report_crowds(crowd: Crowd, repeats: int) -> None:
    print("| Load | Alone | Together | Ratio | Server CPU a turn |")
    print("|---|---|---|---|---|")
    loads = [("API callers", crowd.api_caller, 50), ("page visitors", crowd.page_visitor, 20)]
    for name, make, count in loads:
        alone = statistics.median(crowd.at_once(make, 1).wall_s for _ in range(repeats))
        together, cpu_s = statistics.median_low(crowd.at_once(make, count) for _ in range(repeats))
        print(
            f"| {count} {name} | {alone:.1f} s | {together:.1f} s | {together / alone:.2f} "
            f"| {1000 * cpu_s / (count * TURNS):.0f} ms |",
            flush=True,
        )
    # `alone` is now that of the last load: one page visitor.
    beside = statistics.median(crowd.beside_heavy_work() for _ in range(repeats))
    times = f"{alone:.1f} s | {beside:.1f} s | {beside / alone:.2f}"
    print(f"| 1 page visitor beside heavy fits | {times} | |")


def report_flood(crowd: Crowd) -> None:
    alone = min(crowd.discover_beside_flood(0) for _ in range(2))
    beside = crowd.discover_beside_flood(140)
    times = f"{alone:.1f} s | {beside:.1f} s | {beside / alone:.2f}"
    print(f"| 1 `/discover` beside a caller who sends 140 | {times} | |", flush=True)


def report_memory(crowd: Crowd, episodes: int) -> None:
    # The first episodes fill the bounded caches.
    sizes = [crowd.memory_mb_after(100)]
    for _ in range(4):
        sizes.append(crowd.memory_mb_after(episodes // 4))
    steps = ", ".join(f"{size:.0f}" for size in sizes)
    print(f"\nServer memory over {episodes:,} episodes, at the start and each quarter: {steps} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="each time is a median of this many")
    parser.add_argument("--episodes", type=int, default=1000, help="for memory; 0 skips that")
    parser.add_argument("--without", nargs="+", default=[], choices=PATCHES)
    arguments = parser.parse_args()
    model = Model()
    with (
        ScriptedEndpoint() as endpoint,
        running_app(endpoint.url, arguments.without) as (url, server),
    ):
        endpoint.script(model)
        crowd = Crowd(url, server)
        # The first run waits for the simulator to compile.
        crowd.at_once(crowd.page_visitor, 2)
        report_crowds(crowd, arguments.repeats)
        if arguments.episodes:
            model.latency_s = 0.0
            report_memory(crowd, arguments.episodes)
        report_flood(crowd)


if __name__ == "__main__":
    main()
