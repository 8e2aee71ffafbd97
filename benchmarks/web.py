"""The web server's start-up, single requests and many clients, over loopback: `python -m benchmarks.web`."""

import argparse
import json
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kbshell
from benchmarks import workloads
from benchmarks.measure import print_table, timed
from kbshell.sheets.answer_log import read_log

Case = dict[str, object]


@contextmanager
def server(base: str | Path, *options: str | Path) -> Iterator[int]:
    command = [sys.executable, "-m", "kbshell", "serve", base, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield int(process.stdout.readline().rpartition(":")[2].strip("/\n"))
        finally:
            process.terminate()


def post(connection: HTTPConnection, name: str, body: dict[str, object]) -> tuple[float, Any]:
    """Milliseconds by the wall clock until the whole reply is in, and the reply."""

    def exchange() -> bytes:
        connection.request("POST", f"/api/{name}", json.dumps(body).encode(), {"Content-Type": "application/json"})
        reply = connection.getresponse()
        assert reply.status == 200
        return reply.read()

    seconds, content = timed(exchange, clock=time.perf_counter)
    return seconds * 1000, json.loads(content)


def consult(connection: HTTPConnection, case: Case, goals: dict[str, object]) -> tuple[list[float], Case]:
    """The time of each request, the last being the result's, and the answers that were asked for."""
    times, answers = [], {}
    while True:
        milliseconds, progress = post(connection, "next", {"answers": answers})
        times.append(milliseconds)
        if progress["question"] is None:
            assert progress["result"]["goals"] == goals
            return times, answers
        answers[progress["question"]["attribute"]] = case[progress["question"]["attribute"]]


def yes_or_no(kb: kbshell.KnowledgeBase, count: int) -> list[Case]:
    rng = random.Random(0)
    return [{name: rng.random() < 0.5 for name in kb.inputs} for _ in range(count)]


def single_requests(path: Path, text: str, cases: list[Case] | None = None) -> list[object]:
    path.write_text(text, "utf-8")
    kb = kbshell.load(path)
    started = time.perf_counter()
    with server(path) as port, closing(HTTPConnection("127.0.0.1", port)) as connection:
        post(connection, "next", {})
        start_up, runs = time.perf_counter() - started, []
        for case in cases or yes_or_no(kb, 3):
            runs.append(consult(connection, case, kb.run(case).goals)[0])
    early = [wait for run in runs for wait in run[:3]]
    late = [wait for run in runs for wait in run[-4:-1]]
    slowest = max(wait for run in runs for wait in run[:-1])
    questions = statistics.mean(len(run) - 1.0 for run in runs)
    result = statistics.median(run[-1] for run in runs)
    return [start_up, questions, statistics.median(early), statistics.median(late), slowest, result]


def bases(path: Path, sizes: list[int]) -> Iterator[list[object]]:
    yield ["music", *single_requests(path, kbshell.load("music").text)]
    for rules in sizes:
        text = workloads.layered(rules, workloads.DENSITIES["sparse"]).text("defaults")
        yield [f"{rules:,} layered rules", *single_requests(path, text, workloads.cases(3).to_dict("records"))]
    yield ["100 hypotheses by 100 questions", *single_requests(path, workloads.hypotheses_text(100, 100))]


def crowd(log: Path, clients: int) -> list[object]:
    kb = kbshell.load("music")

    def visit(port: int, number: int, case: Case) -> tuple[list[float], float]:
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            times, answers = consult(connection, case, kb.run(case).goals)
            return times, post(connection, "log", {"id": str(number), "who": str(number), "answers": answers})[0]

    with server("music", "--log", log) as port, ThreadPoolExecutor(clients) as pool:
        everyone = partial(pool.map, partial(visit, port), range(clients), yes_or_no(kb, clients))
        seconds, visits = timed(lambda: list(everyone()), clock=time.perf_counter)
    rows = len(read_log(log).frame)
    assert rows == clients
    asking = statistics.median(wait for times, _ in visits for wait in times)
    return [log.suffix, clients, rows, seconds, asking, statistics.median(wait for _, wait in visits)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, nargs="*", default=[1_000, 10_000])
    parser.add_argument("--clients", type=int, default=50)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        print_table(
            "One client: medians in milliseconds a request",
            ["Base", "Start-up, s", "Questions", "First three", "Last three", "Slowest", "Result, with explanation"],
            bases(Path(folder, "base.kb"), options.rules),
        )
        print_table(
            "Clients consulting music all at once",
            ["Log", "Clients", "Rows logged", "All done, s", "Median question, ms", "Median logging, ms"],
            (crowd(Path(folder, name), options.clients) for name in ("log.csv", "log.xlsx")),
        )


if __name__ == "__main__":
    main()
