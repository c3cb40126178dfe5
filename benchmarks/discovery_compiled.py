"""Where a warm discovery spends the processor's time: in its two compiled programs, or on the host.

A program's time runs from its call until its results are ready. NumPy's calls to BLAS and LAPACK count as the host's.
"""

import argparse
import contextlib
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

import jax

import fraccore
from benchmarks import synthetic
from benchmarks.measuring import duration, heading, row
from fraccore.calculus import quadrature
from fraccore.discovery.search import screening

_REPEATS = 5


def run(options: argparse.Namespace) -> None:
    heading("work", "processor's time", "screening", "solver", "compiled in all")
    for name, field in _fields(options):
        if options.only in name:
            fraccore.discover(field, periodic=True)
            with _clocked(screening, "refine_all") as screened, _clocked(quadrature, "_advance") as solved:
                began = time.process_time()
                for _ in range(_REPEATS):
                    fraccore.discover(field, periodic=True)
                total = time.process_time() - began
            shares = (f"{100 * sum(part) / total:.0f} %" for part in (screened, solved, screened + solved))
            row(name, duration(total / _REPEATS), *shares)


def _fields(options: argparse.Namespace) -> Iterator[tuple[str, fraccore.Field]]:
    if (path := options.data / "fields" / "pysindy_burgers.mat").exists():
        yield "Burgers at 25 % noise", synthetic.noisy(fraccore.Field.of(fraccore.read_field(path)), 0.25)
    yield "256 × 100", synthetic.noisy(synthetic.plume(100, 256), 0.1)
    yield "64 × 64 × 30", synthetic.noisy(synthetic.plume(30, 64, 64), 0.1)


@contextlib.contextmanager
def _clocked(module: Any, name: str) -> Iterator[list[float]]:
    """The seconds of each call to a program."""
    program, seconds = getattr(module, name), []

    def clocked(*arguments: Any, **keywords: Any) -> Any:
        began = time.process_time()
        result = jax.block_until_ready(program(*arguments, **keywords))
        seconds.append(time.process_time() - began)
        return result

    with mock.patch.object(module, name, clocked):
        yield seconds
