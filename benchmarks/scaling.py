"""How time and memory grow. Each row has a process of its own, which fits twice: first with nothing compiled."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fraccore
from benchmarks import synthetic
from benchmarks.measuring import duration, heading, in_a_new_process, megabytes, rms, row, timed
from fraccore.rheology.models.catalogue import GEL


def _rheology(data: Any) -> str:
    fit = fraccore.fit_rheology(data)
    return f"{fit.model}, order {fit.network.elements()[0].order:.3f} for {synthetic.GEL_NU}"


def _batch(curves: list) -> str:
    fits: list[Any] = fraccore.fit_samples(curves, model=GEL)
    return f"order off by {rms(fit.parameters['nu'].value - synthetic.GEL_NU for fit in fits):.3f}"


def _loop(curves: list) -> str:
    fits = [fraccore.fit_rheology(curve, model=GEL) for curve in curves]
    return f"order off by {rms(fit.parameters['nu'].value - synthetic.GEL_NU for fit in fits):.3f}"


def _diffusion(field: Any) -> str:
    return f"α {fraccore.fit_diffusion(field).parameters['alpha'].value:.3f} for {synthetic.BLOB_ALPHA}"


def _discovery(field: Any) -> str:
    return f"`{fraccore.discover(field, periodic=True).text()}`"


def _curves(count: int) -> list:
    return [synthetic.relaxation(100, seed) for seed in range(count)]


def _blob(*shape: int) -> Any:
    return synthetic.noisy(synthetic.blob(*shape), 0.25)


def _plume(*shape: int) -> Any:
    return synthetic.noisy(synthetic.plume(*shape), 0.1)


CASES: dict[str, tuple[Callable, Callable, tuple]] = {
    "rheology, history of 100,000 points": (_rheology, synthetic.history, (100_000,)),
    "rheology, history of 1,000,000 points": (_rheology, synthetic.history, (1_000_000,)),
    "rheology, 100,000 uneven points": (_rheology, synthetic.history, (100_000, False)),
    "rheology, 1,000,000 uneven points": (_rheology, synthetic.history, (1_000_000, False)),
    "rheology, 1,000 curves in a loop": (_loop, _curves, (1000,)),
    "rheology, 1,000 curves in one call": (_batch, _curves, (1000,)),
    "rheology, 10,000 curves in one call": (_batch, _curves, (10_000,)),
    "diffusion, 32 × 32 × 51": (_diffusion, _blob, (32, 51)),
    "diffusion, 256 × 256 × 100": (_diffusion, _blob, (256, 100)),
    "diffusion, 512 × 512 × 250": (_diffusion, _blob, (512, 250)),
    "diffusion, 24 × 24 × 24 × 31": (_diffusion, _blob, (24, 31, 3)),
    "discovery, 256 × 100": (_discovery, _plume, (100, 256)),
    "discovery, 1,000 × 1,000": (_discovery, _plume, (1000, 1000)),
    "discovery, 4,000 × 2,500": (_discovery, _plume, (2500, 4000)),
    "discovery, 64 × 64 × 30": (_discovery, _plume, (30, 64, 64)),
}


def run(options: argparse.Namespace) -> None:
    heading("work", "cold", "warm", "peak memory", "answer")
    for name, (fit, make, size) in CASES.items():
        if options.only in name:
            row(name, *in_a_new_process(_measure, fit, make(*size)))
            if options.earlier:
                row("the earlier version", *_earlier(options.earlier, name))


def _earlier(checkout: Path, name: str) -> list[str]:
    """The same row of that version's own benchmark."""
    command = [sys.executable, "-m", "benchmarks", "scaling", "--only", name]
    table = subprocess.check_output(command, cwd=checkout, env=os.environ | {"PYTHONPATH": ""}, text=True)
    return table.splitlines()[-1].strip("| ").split(" | ")[1:]


def _measure(fit: Callable[[Any], str], data: Any) -> tuple[str, ...]:
    (_, cold), (answer, warm) = timed(fit, data), timed(fit, data)
    return duration(cold), duration(warm), f"{megabytes() / 1024:.1f} GB", answer
