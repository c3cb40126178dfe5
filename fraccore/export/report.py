"""A report that is one HTML file and needs no network."""

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fraccore import __version__
from fraccore.data import Result
from fraccore.data.errors import needs
from fraccore.data.papers import references_in
from fraccore.data.text import legible
from fraccore.export.captions import caption
from fraccore.export.caveats import caveat, next_step
from fraccore.export.exhibits import Exhibit, advice_exhibit
from fraccore.export.figures import WIDTHS, Drawing, drawings, figures
from fraccore.export.methods import methods_paragraph
from fraccore.export.reproduce import command_lines, python_lines
from fraccore.files.saved.archive import require_job
from fraccore.typeset import prose
from fraccore.typeset.names import method_title
from fraccore.typeset.scripts import to_html
from fraccore.typeset.tables import (
    given_twice,
    html_table,
    latex_table,
    law_table,
    measured_table,
    mode_table,
    parameter_table,
    posterior_table,
)

TABLE_STYLE = Path(__file__).with_name("table.css").read_text("utf-8")


@needs(Result)
def report(result: Result, exhibits: Sequence[Exhibit] = (), truth: Mapping[str, Any] | None = None) -> str:
    """The findings, parameters, figures and methods of a fit, as HTML, with any `exhibits` that were made from it.

    Args:
        result: what a fit returned.
        exhibits: predictions, Prony series and the like, to include.
        truth: the true values of a simulation, to show beside the fitted ones.

    Returns:
        One HTML page that needs no other file.

    Example:
        fit = fraccore.fit_rheology(fraccore.read_measurement("sample_data/relaxation.csv"))
        pathlib.Path("report.html").write_text(fraccore.report(fit), "utf-8")
    """
    require_job(result)
    return report_with(drawings(figures(result, exhibits)), result, exhibits, truth)


def report_with(
    charts: Mapping[str, Drawing], result: Result, exhibits: Sequence[Exhibit], truth: Mapping[str, Any] | None
) -> str:
    from latex2mathml.converter import convert_to_element

    return rendered(
        result,
        charts,
        [*exhibits, *([advice_exhibit(result)] if result.advice else [])],
        standing=result.standing,
        verdict=prose.verdict(result),
        next_step=next_step(result),
        equation=convert_to_element(prose.equation(result), display="block"),
        measured=measured_table(result),
        twice=given_twice(result),
        laws=law_table(result),
        modes=mode_table(result, truth),
        parameters=parameter_table(result, truth),
        posterior=result.posterior,
        drawn=posterior_table(result),
        notes=[prose.prose(note, result) for note in result.further_warnings],
        read=" ".join(result.read.sentences()),
        methods=methods_paragraph(result),
        commands=command_lines(result),
        caveat=caveat(result),
        name=legible(result.file) or "A fit",
        python=python_lines(result),
    )


def rendered(result: Result, charts: Mapping[str, Drawing], exhibits: Sequence[Exhibit], **parts: Any) -> str:
    """The template, filled with `parts`. Its symbols and its method are those of `result`."""
    import jinja2
    from markupsafe import Markup

    pages = jinja2.Environment(loader=jinja2.PackageLoader("fraccore.export", "."), autoescape=True)
    pages.filters |= {"typeset": lambda text: Markup(to_html(text)), "table": lambda rows: Markup(html_table(rows))}
    pages.filters["prose"] = lambda text: prose.prose(text, result)
    pages.filters["caption"] = caption
    width = WIDTHS["two-column"]
    images = {title: base64.b64encode(drawing(width).encode()).decode() for title, drawing in charts.items()}
    cited = " ".join([parts["methods"], *(exhibit.paper.cited for exhibit in exhibits if exhibit.paper)])
    return pages.get_template("report.html").render(
        own=[title for title in images if not any(title in exhibit.charts for exhibit in exhibits)],
        images=images,
        exhibits=exhibits,
        method=method_title(result.method, cited=True),
        references=references_in(cited),
        table_style=Markup(TABLE_STYLE),
        version=__version__,
        **parts,
    )


def latex(result: Result) -> str:
    """The equation and the table of parameters, to paste into a manuscript."""
    rows, warning = parameter_table(result), caveat(result)
    parts = [warning and f"% {warning}", f"\\[\n{prose.equation(result)}\n\\]", latex_table(rows) if rows else ""]
    return "\n\n".join(filter(None, parts)) + "\n"
