"""A result's charts as image files, at the widths of a journal's columns."""

import functools
import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fraccore.data import Result
from fraccore.export.exhibits import Exhibit
from fraccore.jobs import JOBS
from fraccore.typeset.scripts import from_unicode, written

FORMATS = ("svg", "pdf", "png")
WIDTHS = {"one-column": 85, "two-column": 175}
"""In mm."""

Drawing = Callable[[float], str]
"""A chart's SVG at a width in mm."""

_PIXELS_PER_MM = 4.2  # at which the labels, of 12 px, print at 8 pt
_COMPOSITIONS = ("layer", "concat", "hconcat", "vconcat")
_PAPER = {
    "background": "white",
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",
    # A viewer that lacks those fonts draws wider labels, which need room.
    "padding": {"left": 14, "right": 8, "top": 5, "bottom": 5},
    "view": {"stroke": None},
    "title": {"fontSize": 13, "fontWeight": "normal", "anchor": "start", "frame": "group"},
    "axis": {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal", "grid": False}
    | {"domainColor": "black", "tickColor": "black", "titlePadding": 8},
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal"},
}


def figures(result: Result, exhibits: Sequence[Exhibit] = ()) -> dict[str, Any]:
    """The Altair charts of a result, by title. Each says so if the fit is rejected, since it may travel alone."""
    charts = importlib.import_module(f"fraccore.charts.{JOBS[result.job].name}").figures(result)
    charts |= importlib.import_module("fraccore.charts.posterior").posterior_figures(result)
    charts |= {title: chart for exhibit in exhibits for title, chart in exhibit.charts.items()}
    return {title: doubted(chart) if result.standing == "rejected" else chart for title, chart in charts.items()}


def doubted(chart: Any) -> Any:
    import altair

    if isinstance(chart.title, altair.Title):
        own = chart.title["text"]
    else:
        own = [chart.title] if isinstance(chart.title, str) and chart.title else []
    return chart.properties(title={"text": [*own, "Unreliable: the fit is not adequate"]})


def drawn(chart: Any, millimetres: float = 130) -> str:
    """An SVG of that width. A drawing or a set of panels, which has a size of its own, is only ever shrunk."""
    return _drawing(chart)(millimetres)


def drawings(charts: Mapping[str, Any]) -> dict[str, Drawing]:
    """Each draws a width only once, so that a report and the image files share that work."""
    return {title: functools.cache(_drawing(chart)) for title, chart in charts.items()}


def _drawing(chart: Any) -> Drawing:
    return functools.partial(_svg, _with_inline_data(chart).to_dict(validate=False))


def _svg(specification: dict[str, Any], millimetres: float) -> str:
    import vl_convert

    specification = specification | {"config": _PAPER}
    if not {"width", "concat", "vconcat", "hconcat"} & specification.keys():
        width = round(millimetres * _PIXELS_PER_MM)
        specification |= {"width": width, "autosize": {"type": "fit-x", "contains": "padding"}}
        shape = specification.get("usermeta", {}).get("aspect")
        if shape or not isinstance(specification.get("height"), dict):
            specification["height"] = min(0.8 * width / shape, 0.8 * width) if shape else 90 + 0.34 * width
    # The data are inline, so the renderer has no reason to reach the network.
    svg = vl_convert.vegalite_to_svg(specification, allowed_base_urls=[]).replace("currentColor", "black")
    svg = re.sub(r"(?<=>)[^<>]+(?=</t(?:ext|span)>)", lambda text: _with_scripts(text[0]), svg)

    def in_millimetres(size: re.Match[str]) -> str:
        scale = min(1 / _PIXELS_PER_MM, millimetres / float(size[1]))
        return f'width="{scale * float(size[1]):.4g}mm" height="{scale * float(size[2]):.4g}mm"'

    return re.sub(r'width="([\d.]+)" height="([\d.]+)"', in_millimetres, svg, count=1)


def _with_inline_data(chart: Any) -> Any:
    """A copy with no data frames, which Altair would pass to its data transformer.

    That is one for the whole process, and a page that is being drawn in another thread switches it.
    """
    import altair
    import pandas as pd

    chart = chart.copy(deep=False)
    if isinstance(chart.data, pd.DataFrame):
        chart.data = altair.to_values(chart.data)
    for composition in _COMPOSITIONS:
        if parts := getattr(chart, composition, None):
            chart[composition] = [_with_inline_data(part) for part in parts]
    return chart


def _with_scripts(text: str) -> str:
    """Few fonts have all of Unicode's small letters, and a renderer would turn to another font for the whole label."""
    level = 0

    def span(content: str, drop: int) -> str:
        nonlocal level
        step, level, size = drop - level, drop, ' font-size="72%"' * bool(drop)
        return f'<tspan dy="{step}"{size}>{content}</tspan>' if step else content

    return written(
        from_unicode(text),
        lambda part: part and span(part, 0),
        lambda run: "".join(span(content, 3 if mark == "_" else -4) for mark, content in run),
    )


def converted(svg: str, kind: str) -> bytes:
    import vl_convert

    if kind == "svg":
        return svg.encode()
    # The converter takes one unit of length for a point, whatever the file says.
    svg = re.sub(r'"([\d.]+)mm"', lambda size: f'"{float(size[1]) * 72 / 25.4:.2f}"', svg, count=2)
    return vl_convert.svg_to_pdf(svg) if kind == "pdf" else vl_convert.svg_to_png(svg, ppi=300)
