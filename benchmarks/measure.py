"""Timing, memory and tables, shared by the benchmarks."""

import resource
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


def timed(job: Callable[[], T], repeats: int = 1, clock: Callable[[], float] = time.process_time) -> tuple[float, T]:
    """The least time in seconds over the repeats, and the job's last outcome. CPU time unless a clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        outcome = job()
        times.append(clock() - start)
    return min(times), outcome


def extra_megabytes(job: Callable[[], T]) -> tuple[float, T]:
    """How far the job raised resident memory above its level at the start (Linux only)."""
    Path("/proc/self/clear_refs").write_text("5")
    before = _status_megabytes("VmRSS")
    outcome = job()
    return _status_megabytes("VmHWM") - before, outcome


def in_new_process(function: Callable[..., T], *arguments: object) -> T:
    """Calls a module-level function in a fresh interpreter, where no earlier work has warmed or grown anything."""
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def children_seconds() -> float:
    """A clock for `timed` that counts the CPU time of finished subprocesses."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n\n| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |")
        sys.stdout.flush()


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _status_megabytes(field: str) -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) / 1024
