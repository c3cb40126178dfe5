"""A report that is one HTML file and needs no network."""

import base64

from fraccore import __version__
from fraccore.data import Result
from fraccore.export.figures import figures, render
from fraccore.export.reproduce import command_line, python_lines
from fraccore.export.tables import readable_parameters


def report(result: Result) -> str:
    """The findings, parameters, figures and methods of a fit, as HTML."""
    import jinja2
    from latex2mathml.converter import convert_to_element

    pages = jinja2.Environment(loader=jinja2.PackageLoader("fraccore.export", "."), autoescape=True)
    images = {title: base64.b64encode(render(chart, "svg")).decode() for title, chart in figures(result).items()}
    return pages.get_template("report.html").render(
        result=result,
        equation=convert_to_element(result.latex(), display="block"),
        parameters=readable_parameters(result),
        images=images,
        command=command_line(result),
        python=python_lines(result),
        version=__version__,
    )
