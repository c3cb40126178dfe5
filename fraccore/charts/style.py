"""What all charts share: colours, axes and thinning."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraccore.data import Curve

# Okabe and Ito's palette, which colour-blind readers can tell apart, kept visible on both white and black.
PALETTE = ("#1783C4", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, ORANGE = PALETTE[:2]
GREY = "#8c8c8c"
MOST_POINTS = 1200


def label(name: str, unit: str = "") -> str:
    return f"{name} ({unit})" if unit else name


def axis(field: str, title: str | None, log: bool = False, **scale: Any) -> dict[str, Any]:
    """The arguments of `alt.X` or `alt.Y` for a number."""
    # Very large and very small ticks are unreadable when they are written out.
    plain = "(abs(datum.value) >= 1e5 || (datum.value != 0 && abs(datum.value) < 1e-3)) ? format(datum.value, '~e')"
    ticks = alt.Axis(labelExpr=f"datum.label == '' ? '' : {plain} : format(datum.value, '.6~g')", tickCount=6)
    if log:  # Only the decades get full grid lines.
        ticks.gridOpacity = alt.ExprRef(
            "abs(log(datum.value) / LN10 - round(log(datum.value) / LN10)) < 1e-6 ? 1 : 0.3"
        )
    scale = {"nice": False, "padding": 8} | ({"type": "log"} if log else {"zero": False}) | scale
    return {"field": field, "type": "quantitative", "title": title, "scale": alt.Scale(**scale), "axis": ticks}


def layered(*layers: Any) -> alt.LayerChart:
    return alt.LayerChart(layer=layers)


def series_colour(names: Sequence[str], colours: Sequence[str] = PALETTE) -> alt.Color:
    """Colour by the field "series", with a legend above the chart if there is more than one."""
    legend = (
        alt.Legend(orient="top", title=None, labelLimit=260, columns=3, symbolOpacity=1) if len(names) > 1 else None
    )
    scale = alt.Scale(domain=list(names), range=[colours[index % len(colours)] for index in range(len(names))])
    return alt.Color("series:N", scale=scale, legend=legend)


def thinned(x: np.ndarray, most: int = MOST_POINTS, log: bool = False) -> np.ndarray:
    """The rows to draw, spread evenly along the axis that rising `x` is drawn on."""
    if len(x) <= most:
        return np.arange(len(x))
    along = np.log(x) if log else x
    return np.unique(np.searchsorted(along, np.linspace(along[0], along[-1], most)).clip(max=len(x) - 1))


def curve_frame(curves: Mapping[str, Curve], log: bool = False) -> pd.DataFrame:
    """Columns "series", "x", "value", "low" and "high"."""
    frames = [
        pd.DataFrame({part: getattr(curve, part) for part in ("x", "value", "low", "high")})
        .iloc[thinned(curve.x, log=log)]
        .assign(series=name)
        for name, curve in curves.items()
    ]
    return pd.concat(frames).replace([np.inf, -np.inf], np.nan)


def banded_lines(
    curves: Mapping[str, Curve], x: Mapping[str, Any], y: Mapping[str, Any], colour: alt.Color | None = None
) -> alt.LayerChart:
    """Curves with their bands. `x` and `y` come from `axis("x", ...)` and `axis("value", ...)`."""
    base = alt.Chart(curve_frame(curves, x["scale"].type == "log")).encode(
        x=alt.X(**x), color=colour or series_colour(list(curves))
    )
    band = base.mark_area(opacity=0.2, clip=True).encode(y=alt.Y(**{**y, "field": "low"}), y2="high:Q")
    return band + base.mark_line(clip=True).encode(y=alt.Y(**y))
