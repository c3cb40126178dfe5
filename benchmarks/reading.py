"""How reading grows with the size of a file. Memory is the rise in the peak of a new process."""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.measuring import duration, heading, in_a_new_process, megabytes, row, timed
from fraccore.files import read_field, read_measurement

SIZES = (100_000, 1_000_000)


def _history(rows: int) -> np.ndarray:
    t = np.linspace(0, 100, rows)
    return np.c_[t, 1e3 * np.sin(t + 0.5), 0.01 * np.sin(t)]


def tidy(path: Path, rows: int) -> None:
    np.savetxt(path, _history(rows), "%.8g", ",", header="time (s),stress (Pa),strain", comments="")


def export(path: Path, rows: int) -> None:
    lines = (f"{t:.8g}\t{stress:.8g}\t{strain:.8g}\tDy_auto".replace(".", ",") for t, stress, strain in _history(rows))
    path.write_text("Zeit\tSchubspannung\tDeformation\tStatus\n[s]\t[Pa]\t[1]\t\n" + "\n".join(lines), "utf-16")


def aligned(path: Path, rows: int) -> None:
    np.savetxt(path, _history(rows), "%16.8e", header="time stress strain")


def workbook(path: Path, rows: int) -> None:
    from openpyxl import Workbook

    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for line in (["time", "stress", "strain"], *_history(rows).tolist()):
        sheet.append(line)
    book.save(path)


def long_field(path: Path, rows: int) -> None:
    t, x = np.divmod(np.random.default_rng(0).permutation(rows), 500)
    np.savetxt(path, np.c_[t, x, np.sin(t + x)], "%.8g", ",", header="t,x,c", comments="")


def stack(path: Path, frames: int) -> None:
    import tifffile

    tifffile.imwrite(path, np.random.default_rng(0).integers(0, 4096, (frames, 512, 512), np.uint16), imagej=True)


# With how pandas would be told to read each.
CASES: dict[str, tuple[Callable[[Path, int], None], Callable, tuple[int, ...], dict[str, Any] | None]] = {
    "tidy CSV, rows": (tidy, read_measurement, SIZES, {}),
    "UTF-16 export, rows": (
        export,
        read_measurement,
        SIZES,
        {"sep": "\t", "decimal": ",", "encoding": "utf-16", "skiprows": [1]},
    ),
    "aligned text, rows": (aligned, read_measurement, SIZES, {"sep": r"\s+"}),
    "xlsx, rows": (workbook, read_measurement, SIZES, None),
    "shuffled long field, rows": (long_field, read_field, SIZES, {}),
    "512 x 512 TIFF, frames": (stack, read_field, (20, 200), None),
}


def run(options: argparse.Namespace) -> None:
    heading("file", "size", "on disk", "memory", "time", "pandas.read_csv", "ratio", "in CPU time")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file"
        for name, (write, read, sizes, told) in CASES.items():
            for size in sizes if options.only in name else ():
                write(path, size)
                figures = in_a_new_process(_measure, read, path, told)
                row(name, f"{size:,}", f"{path.stat().st_size / 1e6:.0f} MB", *figures)


def _measure(read: Callable, path: Path, told: dict[str, Any] | None) -> tuple[str, ...]:
    """The times are the least of three."""
    before = megabytes()
    ours, memory = np.min([_seconds(read, path) for _ in range(3)], 0), f"{megabytes() - before:.0f} MB"
    if told is None:
        return memory, duration(ours[0]), "", "", ""
    theirs = np.min([_seconds(pd.read_csv, path, **told) for _ in range(3)], 0)
    return memory, duration(ours[0]), duration(theirs[0]), *(f"{ratio:.1f}" for ratio in ours / theirs)


def _seconds(read: Callable, path: Path, **keywords: Any) -> tuple[float, float]:
    """On the clock, and of all the cores together."""
    began = time.process_time()
    return timed(read, path, **keywords)[1], time.process_time() - began
