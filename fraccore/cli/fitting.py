"""Fit the files of a command, or open saved fits, and print the results."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from fraccore._runtime import on_device
from fraccore.cli import reading
from fraccore.cli.terminal import complain, printable, progress_bar
from fraccore.cli.values import assignments, number, span
from fraccore.data import FraccoreError, Result
from fraccore.export import compare, to_csv, write_exports
from fraccore.export.bundle import write_new
from fraccore.export.tables import readable_parameters, to_text
from fraccore.files.cache import Cache, DiskCache
from fraccore.files.saved import load
from fraccore.jobs import Outcome, attempt, fit_alike, fit_data, fit_file, fit_files, read_file


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="each file is a separate fit")
    add("--window", type=span, metavar="LOW:HIGH", help="the range of time or frequency to fit")
    add("--start", type=number, metavar="TIME", help="when the process began, if before the first sample")
    add("--fix", action=assignments(number), metavar="NAME=VALUE", help="hold a parameter")
    add("--seed", type=int, help="for the methods that draw random numbers")
    add("--no-cache", action="store_true", help="fit again even if this fit is cached")
    add("--device", choices=("cpu", "gpu"), help="default: a GPU if JAX sees one")
    add("--workers", type=int, metavar="N", help="fit the files in N processes")
    _add_output_options(parser)
    parser.set_defaults(run=_fit)


def add_commands(commands: argparse._SubParsersAction) -> None:
    summary = "Print or export saved fits, without fitting again."
    command = commands.add_parser("open", help=summary, description=summary)
    command.add_argument("files", nargs="+", metavar="FIT", help="a .fraccore file")
    _add_output_options(command)
    command.set_defaults(
        run=lambda options: _print(((f, attempt(load, f)) for f in options["files"]), options["json"], options["out"])
    )


def saved_fit(path: str, job: str) -> Any:
    if (result := load(path)).job != job:
        raise FraccoreError(f"That is a saved fit of `fraccore {result.job}`: give one of `fraccore {job}`.")
    return result


def _add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", default=False, help="one JSON object per file, each on its own line")
    add(
        "--out",
        type=Path,
        default=None,
        metavar="FOLDER",
        help="write each fit's report, saved file, tables and figures",
    )


def _fit(options: dict[str, Any]) -> int:
    job, files, as_json, folder = (options.pop(name) for name in ("command", "files", "json", "out"))
    hints = {name: options.pop(name) for name in reading.KEYWORDS if name in options}
    cache = None if options.pop("no_cache", False) else DiskCache()
    workers, joint, alike = (options.pop(name, 0) for name in ("workers", "joint", "same_model"))
    device = options.pop("device", None)
    with on_device(device):
        if joint or alike:
            return _print(_together(files, hints, options, cache, joint), as_json, folder)
        if workers > 1 and not device:
            return _print(_in_processes(job, files, hints, options, cache, workers), as_json, folder)
        return _print(((file, _watched(fit_file, job, file, hints, options, cache)) for file in files), as_json, folder)


def _watched(work: Any, *arguments: Any) -> Any:
    with progress_bar() as monitor:
        return attempt(work, *arguments, monitor)


def _in_processes(
    job: str,
    files: Sequence[str],
    hints: Mapping[str, Any],
    settings: Mapping[str, Any],
    cache: Cache | None,
    workers: int,
) -> Iterator[tuple[str, Outcome]]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:  # JAX does not survive a fork.
        yield from zip(files, fit_files(job, files, executor=pool, reading=hints, cache=cache, **settings), strict=True)


def _together(
    files: Sequence[str], hints: Mapping[str, Any], settings: Mapping[str, Any], cache: Cache | None, joint: bool
) -> list[tuple[str, Outcome]]:
    """Rheology files as one material, or as samples that share a model."""
    read = [(file, attempt(read_file, "rheology", file, hints)) for file in files]
    failed = [(file, one) for file, one in read if isinstance(one, FraccoreError)]
    if len(failed) == len(read) or (joint and failed):
        return list(failed)
    data, origins = map(list, zip(*(one for _, one in read if isinstance(one, tuple)), strict=True))
    if joint:
        return [(" + ".join(files), _watched(fit_data, "rheology", data, settings, origins, cache))]
    if isinstance(outcomes := _watched(fit_alike, data, settings, origins), FraccoreError):
        outcomes = [outcomes] * len(data)
    fitted = iter(outcomes)
    return [(file, one if isinstance(one, FraccoreError) else next(fitted)) for file, one in read]


def _print(outcomes: Iterable[tuple[str, Outcome]], as_json: bool, folder: Path | None) -> int:
    status, results = 0, []
    for file, outcome in outcomes:
        if isinstance(outcome, FraccoreError):
            status = 1 if as_json else complain(file, outcome)
            if as_json:
                print(json.dumps({"file": file, "error": str(outcome)}), flush=True)
            continue
        print(json.dumps(outcome.to_json(), allow_nan=False) if as_json else printable(_report(outcome)), flush=True)
        results += [outcome] if folder or not as_json else []
        if folder:
            status |= _write(outcome, folder)
    if len(results) > 1 and not as_json:
        print(printable(to_text(compare(results, readable=True))))
    if len(results) > 1 and folder:
        write_new(folder, "comparison", {".csv": lambda: to_csv(compare(results)).encode("utf-8-sig")})
    return status


def _write(result: Result, folder: Path) -> int:
    if isinstance(written := attempt(write_exports, result, folder), FraccoreError):
        return complain(result.file, written)
    print("Wrote", printable(", ".join(map(str, written))), file=sys.stderr)
    return 0


def _report(result: Result) -> str:
    rows = readable_parameters(result)
    notes = [f"Note: {warning}" for warning in result.warnings]
    timing = "cached" if result.cached else f"{result.seconds:.1f} s"
    heading = f"{result.file} ({result.method} method, {result.device}, {timing})"
    paragraphs = ["\n".join([heading, *result.findings()]), to_text(rows) if rows else "", "\n".join(notes)]
    return "\n\n".join(filter(None, paragraphs)) + "\n"
