"""Every file that a result can be taken away as."""

import io
import itertools
import json
import re
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path

from fraccore.data import FraccoreError, Result
from fraccore.export.figures import FORMATS, figures, render
from fraccore.export.report import report
from fraccore.export.tables import curve_rows, parameter_rows, to_csv
from fraccore.files.saved import SUFFIX, save


def exports(result: Result) -> dict[str, Callable[[], bytes]]:
    """For each ending of a file name, a function that makes that file."""
    makers: dict[str, Callable[[], bytes]] = {
        "-report.html": lambda: report(result).encode(),
        SUFFIX: lambda: _saved(result),
        "-parameters.csv": lambda: to_csv(parameter_rows(result)).encode("utf-8-sig"),  # Excel needs the mark.
        "-curves.csv": lambda: to_csv(curve_rows(result.curves)).encode("utf-8-sig"),
        ".json": lambda: json.dumps(result.to_json(), indent=1, allow_nan=False).encode(),
        "-figures.zip": lambda: _figures(result),
    }
    return {ending: make for ending, make in makers.items() if result.curves or ending != "-curves.csv"}


def write_exports(result: Result, folder: str | Path) -> list[Path]:
    """Write all of `exports` into a folder, under a name that overwrites nothing."""
    return write_new(Path(folder), file_stem(result), exports(result))


def write_new(folder: Path, stem: str, makers: Mapping[str, Callable[[], bytes]]) -> list[Path]:
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        name = next(name for name in names if not any((folder / (name + ending)).exists() for ending in makers))
        for ending, make in makers.items():
            (folder / (name + ending)).write_bytes(make())
    except OSError as error:
        raise FraccoreError(f"Nothing can be written in {folder} ({error.strerror}): choose another folder.") from None
    return [folder / (name + ending) for ending in makers]


def file_stem(result: Result) -> str:
    return _slug(Path(result.origins[0].file).stem if result.origins else "") or "fit"


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:60]


def _saved(result: Result) -> bytes:
    save(result, content := io.BytesIO())
    return content.getvalue()


def _figures(result: Result) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for (title, chart), kind in itertools.product(figures(result).items(), FORMATS):
            archive.writestr(f"{_slug(title).lower()}.{kind}", render(chart, kind))
    return content.getvalue()
