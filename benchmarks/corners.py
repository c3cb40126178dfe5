"""The work that is most likely to be slow, on the clock and as a multiple of the time of `import jax, pandas`.

"First" is a process or a server that has compiled nothing. "Later" is another file of the same kind after it.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from benchmarks import synthetic
from benchmarks.enlarging import enlarged
from benchmarks.features import compare_groups
from benchmarks.measuring import duration, heading, row, timed
from benchmarks.server import serving
from fraccore import Field
from fraccore.files.formats.npz import to_npz
from fraccore.samples import samples

Work = Callable[[Path], list[float]]
"""Gives the first time and the later one, with a folder to work in."""

_CHOOSING = 3000  # ms that a user takes, at the least, to pick a file once the page is open


def run(options: argparse.Namespace) -> None:
    works: dict[str, Work] = {
        "a curve, command": _on_curves(),
        "a curve, page": _on_the_page(1, _fit),
        "60 specimens, page": _on_the_page(60, compare_groups),
        "200 specimens with --out, command": _on_curves("--group-by", "name", "--out", "fits", count=200),
        "advice on a long curve, command": _on_curves("--window", "0:2", "--advise", factor=10),
        "a clipped FRAP stack, command": _on_field(lambda seed: synthetic.bleached_stack(black=45, seed=seed)),
        "a moving FRAP stack, command": _on_field(lambda seed: synthetic.bleached_stack(speed=0.15, seed=seed)),
        "a sharp front with growth, command": _on_field(synthetic.growing_front),
        "a stack that no model fits, command": _on_field(synthetic.eddies),
    }
    unit = statistics.median(timed(subprocess.run, [sys.executable, "-c", "import jax, pandas"])[1] for _ in range(5))
    print(f"`import jax, pandas` takes {duration(unit)}.\n")
    heading("work", "first", "later", "first / import", "later / import")
    for name in filter(lambda name: options.only in name, works):
        with tempfile.TemporaryDirectory() as folder:
            times = works[name](Path(folder))
        row(name, *map(duration, times), *(f"{seconds / unit:.1f}" for seconds in times))


def _curves(folder: Path, turn: int, count: int, factor: int = 1) -> list[Path]:
    """Relaxation curves in two groups."""
    (sample,) = (one for one in samples("rheology") if one.file == "relaxation.csv")
    paths = [folder / f"{'ab'[number % 2]}_{turn}{number}.csv" for number in range(count)]
    for seed, path in enumerate(paths, turn * count):
        path.write_bytes(enlarged(sample, factor, 0, seed))
    return paths


def _command(folder: Path, *words: str | Path) -> float:
    environment = os.environ | {"FRACCORE_CACHE_DIR": str(folder / "cache"), "JAX_COMPILATION_CACHE_DIR": ""}
    command = [sys.executable, "-m", "fraccore", *words]
    return timed(subprocess.run, command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, check=True)[1]


def _on_curves(*words: str, count: int = 1, factor: int = 1) -> Work:
    return lambda folder: [
        _command(folder, "rheology", *_curves(folder, turn, count, factor), *words) for turn in (1, 2)
    ]


def _on_field(make: Callable[[int], Field]) -> Work:
    def seconds(folder: Path, seed: int) -> float:
        field, path = make(seed), folder / f"{seed}.npz"
        path.write_bytes(to_npz(field.t, field.space, c=field.values))
        return _command(folder, "diffusion", path)

    return lambda folder: [seconds(folder, seed) for seed in (1, 2)]


def _on_the_page(count: int, act: Callable[[Any, list[Path]], None]) -> Work:
    """From choosing the files to the answer in the browser."""

    def seconds(browser: Any, address: str, paths: list[Path]) -> float:
        with browser.new_context() as visitor:
            visitor.set_default_timeout(120_000)
            page = visitor.new_page()
            page.goto(urllib.parse.urlsplit(address)._replace(path="rheology").geturl())
            page.get_by_text("Or try a sample").wait_for()
            page.wait_for_timeout(_CHOOSING)
            return timed(act, page, paths)[1]

    def work(folder: Path) -> list[float]:
        from playwright.sync_api import sync_playwright

        server = serving(["-m", "fraccore", "app", "--no-browser", "--port", "{port}"])
        with sync_playwright() as playwright, server as (address, _):
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            return [seconds(browser, address, _curves(folder, turn, count)) for turn in (1, 2)]

    return work


def _fit(page: Any, paths: Sequence[Path]) -> None:
    page.locator("input[type=file]").first.set_input_files(paths)
    page.get_by_text("Or try a sample").wait_for(state="detached")
    page.get_by_role("button", name="Fit", exact=True).click()
    page.locator(".st-key-outcome [data-testid=stVegaLiteChart] :is(svg, canvas)").first.wait_for()
