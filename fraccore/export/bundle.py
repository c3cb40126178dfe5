"""Every file that a result can be taken away as."""

import contextlib
import functools
import io
import itertools
import json
import os
import re
import zipfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, cast

from fraccore._folders import whole_file
from fraccore.data import FraccoreError, Result
from fraccore.data.errors import needs
from fraccore.data.study import Study
from fraccore.export.draws import draws_netcdf
from fraccore.export.exhibits import Exhibit
from fraccore.export.figures import FORMATS, WIDTHS, Drawing, converted, drawings, figures
from fraccore.export.report import latex, report_with
from fraccore.export.tables import curve_rows, marked, measured_rows, parameter_rows, to_csv
from fraccore.files.saved.archive import SUFFIX, require_job, save
from fraccore.typeset.scripts import to_unicode


def exports(
    result: Result, exhibits: Sequence[Exhibit] = (), truth: Mapping[str, Any] | None = None
) -> dict[str, Callable[[], bytes]]:
    """For each ending of a file name, a function that makes that file. The saved fit, which can give all, is first."""
    require_job(result)
    drawn = functools.cache(lambda: drawings(figures(result, exhibits)))
    makers: dict[str, Callable[[], bytes]] = {
        SUFFIX: lambda: saved(result),
        "-parameters.csv": lambda: to_csv(parameter_rows(result)).encode("utf-8-sig"),  # Excel needs the mark.
        "-curves.csv": lambda: to_csv(marked(curve_rows(result.curves), result)).encode("utf-8-sig"),
        ".json": lambda: json.dumps(result.to_json(), indent=1, allow_nan=False).encode(),
        "-report.html": lambda: report_with(drawn(), result, exhibits, truth).encode(),
        ".tex": lambda: latex(result).encode(),
        "-tables.zip": lambda: zipped(_tables(result, exhibits)),
        "-figures.zip": lambda: zipped(figure_files(drawn())),
    }
    if result.measured:
        makers["-measured.csv"] = lambda: to_csv(measured_rows(result)).encode("utf-8-sig")
    makers |= {"-draws.nc": lambda: draws_netcdf(result)} if result.posterior else {}
    if getattr(result, "individuals", None):
        makers["-tracks.csv"] = lambda: to_csv(marked(cast(Any, result).track_rows(), result)).encode("utf-8-sig")
    if pixels := getattr(result, "pixels", None):
        from fraccore.export.maps import map_tiff  # Other jobs must not import rheology.

        makers["-map.csv"] = lambda: to_csv(pixels.rows()).encode("utf-8-sig")
        makers["-map.tif"] = lambda: map_tiff(pixels)
    empty = {"-curves.csv": not result.curves, "-tables.zip": not any(one.rows or one.table for one in exhibits)}
    return {ending: make for ending, make in makers.items() if not empty.get(ending)}


@needs(Result)
def write_exports(result: Result, folder: str | Path) -> list[Path]:
    """Write all of `exports` into a folder, under a name that overwrites nothing.

    Args:
        result: what a fit returned.
        folder: where to write. It is made if it is missing.

    Returns:
        The paths of the saved fit, the report, the tables and the figures.

    Example:
        fit = fraccore.fit_rheology(fraccore.read_measurement("sample_data/relaxation.csv"))
        print(fraccore.write_exports(fit, "fits"))
    """
    return write_new(Path(folder), file_stem(result), exports(result))


def write_new(folder: Path, stem: str, makers: Mapping[str, Callable[[], bytes]]) -> list[Path]:
    """Each file is written whole or not at all, and any number of processes may share the folder."""
    written: list[Path] = []
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _claimed(folder, stem, makers) as name:
            for ending, make in makers.items():
                content = make()
                with whole_file(path := folder / (name + ending)) as file:
                    file.write(content)
                written.append(path)
    except OSError as error:
        done = f"Only {', '.join(path.name for path in written)} could" if written else "Nothing can"
        raise FraccoreError(f"{done} be written in {folder} ({error.strerror}): choose another folder.") from None
    return written


@contextlib.contextmanager
def _claimed(folder: Path, stem: str, endings: Collection[str]) -> Iterator[str]:
    """The first name that has no file with any of the endings, and that no other process is writing under."""
    for number in itertools.count(1):
        name = stem if number == 1 else f"{stem}-{number}"
        try:
            (claim := folder / f".{name}.claim").touch(exist_ok=False)
        except FileExistsError:
            continue
        try:
            if not any(os.path.lexists(folder / (name + ending)) for ending in endings):
                yield name
                return
        finally:
            claim.unlink()


def file_stem(result: Result) -> str:
    return _slug(Path(result.origins[0].file).stem if result.origins else "") or "fit"


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-")[:56]  # A name has at most 255 bytes, and a letter up to 4.


def saved(result: Result | Study) -> bytes:
    save(result, content := io.BytesIO())
    return content.getvalue()


def figure_files(drawn: Mapping[str, Drawing]) -> Iterator[tuple[str, bytes]]:
    for title, drawing in drawn.items():
        for folder, width in WIDTHS.items():
            svg = drawing(width)
            yield from ((f"{folder}/{_slug(title).lower()}.{kind}", converted(svg, kind)) for kind in FORMATS)


def _tables(result: Result, exhibits: Sequence[Exhibit]) -> Iterator[tuple[str, bytes]]:
    for one in exhibits:
        read = [{to_unicode(title): to_unicode(cell) for title, cell in row.items()} for row in one.table]
        for ending, rows in (("", one.rows), ("-summary", read)):
            if rows:
                yield f"{_slug(one.title).lower()}{ending}.csv", to_csv(marked(rows, result)).encode("utf-8-sig")


def zipped(files: Iterable[tuple[str, bytes]]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        taken = Counter[str]()
        for name, data in files:
            taken[name] += 1  # Titles that differ may share a slug.
            archive.writestr(name.replace(".", f"-{taken[name]}.") if taken[name] > 1 else name, data)
    return content.getvalue()
