"""Clocks, memory and tables."""

import importlib.metadata
import multiprocessing
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def machine() -> str:
    versions = ", ".join(f"{name} {importlib.metadata.version(name)}" for name in ("jax", "numpy", "scipy"))
    system = f"{platform.machine()} {platform.system()}"
    return f"{os.cpu_count()} cores, {system}, Python {platform.python_version()}, {versions}"


def timed(work: Callable[..., T], *arguments: Any, **keywords: Any) -> tuple[T, float]:
    began = time.perf_counter()
    return work(*arguments, **keywords), time.perf_counter() - began


def warm(work: Callable[[], T], repeats: int = 5) -> tuple[T, float]:
    """The value, and the median seconds of the calls after the first."""
    return work(), statistics.median(timed(work)[1] for _ in range(repeats))


def warm_in_turn(works: Sequence[Callable[[], T]], repeats: int) -> list[tuple[T, float]]:
    """As `warm` for each. They take turns, so that a change in the machine's speed falls on all alike."""
    values = [work() for work in works]
    seconds = [[timed(work)[1] for work in works] for _ in range(repeats)]
    return list(zip(values, np.median(seconds, 0).tolist(), strict=True))


def rms(values: Iterable[float]) -> float:
    return float(np.sqrt(np.mean(np.square(list(values)))))


def megabytes(kind: str = "VmHWM", process: int | str = "self") -> float:
    """A process's peak memory, or with "VmRSS" its present one. It needs Linux."""
    return int(re.findall(rf"{kind}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def in_a_new_process(work: Callable[..., T], *arguments: Any) -> T:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(work, arguments)


def heading(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 0.1 else (1000 * seconds, "ms")
    return f"{float(f'{value:.2g}'):g} {unit}"
