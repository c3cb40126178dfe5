"""How the time and the memory of reading grow with the size of a file: `python -m benchmarks.reading`.

Each file is read in a process of its own. Memory is the rise in that process's peak, so this needs Linux.
"""

import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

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
    for row in (["time", "stress", "strain"], *_history(rows).tolist()):
        sheet.append(row)
    book.save(path)


def long_field(path: Path, rows: int) -> None:
    t, x = np.divmod(np.random.default_rng(0).permutation(rows), 500)
    np.savetxt(path, np.c_[t, x, np.sin(t + x)], "%.8g", ",", header="t,x,c", comments="")


def stack(path: Path, frames: int) -> None:
    import tifffile

    tifffile.imwrite(path, np.random.default_rng(0).integers(0, 4096, (frames, 512, 512), np.uint16), imagej=True)


CASES: dict[str, tuple[Callable[[Path, int], None], Callable, tuple[int, ...]]] = {
    "tidy CSV, rows": (tidy, read_measurement, SIZES),
    "UTF-16 export, rows": (export, read_measurement, SIZES),
    "aligned text, rows": (aligned, read_measurement, SIZES),
    "xlsx, rows": (workbook, read_measurement, SIZES),
    "shuffled long field, rows": (long_field, read_field, SIZES),
    "512 x 512 TIFF, frames": (stack, read_field, (20, 200)),
}


def _peak_megabytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _measure(read: Callable, path: Path) -> tuple[float, float]:
    memory, began = _peak_megabytes(), time.process_time()
    read(path)
    return time.process_time() - began, _peak_megabytes() - memory


def main() -> None:
    print("| file | size | MB on disk | CPU seconds | MB of memory |\n|---|---:|---:|---:|---:|")
    with (
        tempfile.TemporaryDirectory() as folder,
        multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool,
    ):
        path = Path(folder) / "file"
        for name, (write, read, sizes) in CASES.items():
            for size in sizes:
                write(path, size)
                seconds, memory = pool.apply(_measure, (read, path))
                print(
                    f"| {name} | {size:,} | {path.stat().st_size / 1e6:.0f} | {seconds:.1f} | {memory:.0f} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
