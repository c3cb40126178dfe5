"""A study as one report, and as the files that go with it."""

import dataclasses
import functools
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from fraccore.data import Estimate
from fraccore.data.errors import needs
from fraccore.data.findings import listed
from fraccore.data.study import Difference, Study
from fraccore.export.bundle import figure_files, saved, write_new, zipped
from fraccore.export.exhibits import Exhibit
from fraccore.export.figures import Drawing, doubted, drawings
from fraccore.export.methods import choices_made, data_used
from fraccore.export.report import rendered
from fraccore.export.reproduce import command_lines, keywords_of, options_of
from fraccore.export.tables import Row, compare, to_csv
from fraccore.jobs import JOBS
from fraccore.studies.settings import GroupSettings
from fraccore.typeset.groups import TABLE_CAPTIONS, name_in, shown_comparisons, study_tables
from fraccore.typeset.prose import prose
from fraccore.typeset.scripts import to_unicode


def study_exports(study: Study) -> dict[str, Callable[[], bytes]]:
    """For each ending of a file name, a function that makes that file."""
    specimens = [
        {"specimen": name, "group": group, "set_aside": study.set_aside.get(name, "")}
        | {title: cell for title, cell in row.items() if title != "file"}
        for name, group, row in zip(study.names, study.groups, compare(study.fits), strict=True)
    ]
    charts = functools.cache(lambda: _charts(study))
    return {
        ".fraccore": lambda: saved(study),
        "-groups.csv": lambda: to_csv(group_rows(study)).encode("utf-8-sig"),
        "-mean-curves.csv": lambda: to_csv(_curve_rows(study)).encode("utf-8-sig"),
        "-specimens.csv": lambda: to_csv(specimens).encode("utf-8-sig"),
        ".json": lambda: json.dumps(study.to_json(), indent=1, allow_nan=False).encode(),
        "-report.html": lambda: _report(study, charts()).encode(),
        "-figures.zip": lambda: zipped(figure_files(charts())),
    }


@needs(Study)
def write_study(study: Study, folder: str | Path) -> list[Path]:
    """Write a study's report, tables, figures and saved file into a folder, under a name that overwrites nothing.

    Args:
        study: what `fit_groups` or `fit_study` returned.
        folder: where to write. It is made if it is missing.

    Returns:
        The paths of the files.

    Example:
        t = np.geomspace(0.1, 100, 30)
        def specimens(moduli):
            return [{"time": t, "relaxation_modulus": modulus * t**-0.3} for modulus in moduli]
        groups = {"control": specimens([950, 1000, 1060]), "treated": specimens([1900, 2000, 2150])}
        study = fraccore.fit_groups("rheology", groups, model="springpot")
        print(fraccore.write_study(study, "study"))
    """
    return write_new(Path(folder), "study", study_exports(study))


def group_rows(study: Study, readable: bool = False) -> list[Row]:
    """Every mean, spread and difference. Each estimate is four columns, or one of text.

    If `readable`, a quantity that is not tested has only its differences.
    """

    def row(name: str, what: str, group: str, one: Estimate, *chances: float | None) -> Row:
        numbers = {"value": one.value, "low": one.low, "high": one.high, "unit": one.unit}
        tests = ["" if p is None else f"{p:.2g}" if readable else p for p in chances or (None, None)]
        titles = ("p", "corrected p" if readable else "p_of_all")
        cells = ({"estimate": str(one)} if readable else numbers) | dict(zip(titles, tests, strict=True))
        note = "unreliable" if name in study.comparisons and not study.is_reliable(name) else ""
        return {"parameter": name, "statistic" if readable else "what": what, "group": group} | cells | {"note": note}

    def changes(name: str, what: str, differences: Sequence[Difference]) -> list[Row]:
        return [
            row(name, what, f"{each.second} against {each.first}", each.estimate, each.p, each.p_of_all)
            for each in differences
        ]

    rows = [row(name, "shared", "", one) for name, one in study.shared.items()]
    rows += [row("f2", "similarity", f"{one.second} against {one.first}", one.f2) for one in study.similarities]
    for name, one in (shown_comparisons(study) if readable else study.comparisons).items():
        words = ("geometric mean", "spread factor", "ratio") if one.log else ("mean", "spread", "difference")
        if readable:
            words = (words[0], "geometric SD" if one.log else "SD", words[2])
        is_in_full = not readable or one.is_tested or not study.tested
        if is_in_full:
            rows += [row(name, words[0], group, mean) for group, mean in one.means.items()]
            rows += [row(name, words[1], group, spread) for group, spread in one.spreads.items()]
        rows += changes(name, words[2], one.differences)
        if is_in_full:
            rows += changes(name, f"{words[2]}, every specimen", one.with_all)
    if readable:
        _explain(rows, study)
    return rows if any(own["note"] for own in rows) else [{k: v for k, v in own.items() if k != "note"} for own in rows]


def _explain(rows: Sequence[Row], study: Study) -> None:
    """Mark the exploratory comparisons, and give each quantity's meaning in its first row."""
    meanings = {
        name: to_unicode(f"{name_in(study, name).meaning} ({comparison.kind})")
        for name, comparison in study.comparisons.items()
    }
    for row in rows:
        if row["p"] and not row["corrected p"]:
            row["corrected p"] = "exploratory"
        row["meaning"] = meanings.pop(row["parameter"], "")


@needs(Study)
def study_report(study: Study) -> str:
    """The findings, tables, figures and methods of a study, as one HTML file.

    Args:
        study: what `fit_groups` or `fit_study` returned.

    Returns:
        One HTML page that needs no other file.

    Example:
        t = np.geomspace(0.1, 100, 30)
        def specimens(moduli):
            return [{"time": t, "relaxation_modulus": modulus * t**-0.3} for modulus in moduli]
        groups = {"control": specimens([950, 1000, 1060]), "treated": specimens([1900, 2000, 2150])}
        study = fraccore.fit_groups("rheology", groups, model="springpot")
        pathlib.Path("study.html").write_text(fraccore.study_report(study), "utf-8")
    """
    return _report(study, _charts(study))


def _report(study: Study, charts: Mapping[str, Drawing]) -> str:
    first, job = study.fits[0], JOBS[study.job]
    whole = dataclasses.replace(first, origins=study.origins, settings=study.settings)
    files = "".join(
        f"    ({one.file!r}, dict({keywords_of(job.reading, one.reading)[2:]})),\n" for one in study.origins
    )
    keywords = keywords_of(GroupSettings, study.grouping) + keywords_of(job.settings, study.settings)
    python = f"import fraccore\n\nfiles = [\n{files}]\nprint(fraccore.fit_study({study.job!r}, files{keywords}))\n"
    methods = (
        f"{data_used(study.read)} {study.methods()} The fit of the first specimen, {study.names[0]!r}, is described "
        f"next; the others were made in the same way. {first.methods()}"
    )
    return rendered(
        first,
        charts,
        [Exhibit(title, table=rows, caption=TABLE_CAPTIONS[title]) for title, rows in study_tables(study).items()],
        name=f"Groups: {listed([*study.sizes])}",
        standing="adequate" if study.adequate else "rejected",
        caveat="" if study.adequate else study.warnings[0],
        verdict=[prose(line, first) for line in study.findings()],
        read=" ".join(study.read.sentences()),
        notes=[prose(note, first) for note in study.warnings[not study.adequate :]],
        methods=" ".join([prose(methods, first), *choices_made(whole)]),
        commands=command_lines(whole, options_of(GroupSettings, study.grouping)) if study.origins else {},
        python=python if study.origins else "",
    )


def _curve_rows(study: Study) -> list[Row]:
    """Each group's measured mean, with the values one standard deviation below and above it."""
    return [
        {"curve": name, "group": group, "x": x, "mean": mean, "less_sd": low, "plus_sd": high}
        | {"x_unit": curve.x_unit, "unit": curve.unit}
        for name, own in study.measured_curves.items()
        for group, curve in own.items()
        for x, mean, low, high in zip(curve.x, curve.value, curve.low, curve.high, strict=True)
    ]


def _charts(study: Study) -> dict[str, Drawing]:
    from fraccore.charts.groups import study_figures

    charts = study_figures(study)
    return drawings({title: chart if study.adequate else doubted(chart) for title, chart in charts.items()})
