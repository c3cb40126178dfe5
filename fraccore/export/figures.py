"""A result's charts as image files."""

import importlib
from typing import Any

from fraccore.data import Result
from fraccore.jobs import JOBS

FORMATS = ("svg", "pdf", "png")
_PAPER = {
    "background": "white",
    "view": {"continuousWidth": 420, "continuousHeight": 280, "stroke": "#444"},
    "axis": {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal", "gridColor": "#eee"},
    "legend": {"labelFontSize": 12, "titleFontSize": 12},
}


def figures(result: Result) -> dict[str, Any]:
    """The Altair charts of a result, by title."""
    return importlib.import_module(f"fraccore.charts.{JOBS[result.job].name}").figures(result)


def render(chart: Any, kind: str) -> bytes:
    import altair
    import vl_convert

    with altair.data_transformers.disable_max_rows():
        specification = chart.to_dict() | {"config": _PAPER}
    # The data are inline, so the renderer has no reason to reach the network.
    image = getattr(vl_convert, f"vegalite_to_{kind}")(
        specification, allowed_base_urls=[], **({"ppi": 300} if kind == "png" else {})
    )
    return image.encode() if isinstance(image, str) else image
