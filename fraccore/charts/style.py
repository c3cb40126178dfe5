"""What all charts share: colours, axes and thinning."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraccore.data import Curve
from fraccore.typeset import numbers
from fraccore.typeset.scripts import to_unicode

# Okabe and Ito's palette, which colour-blind readers can tell apart, kept visible on both white and black.
PALETTE = ("#1783C4", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, ORANGE = PALETTE[:2]
GREY = "#8c8c8c"
INK = "currentColor"  # that of the text: black on paper, and white in the dark theme
MOST_POINTS = 1200
_SHAPES = ("circle", "triangle-up", "square", "diamond", "triangle-down", "cross")
_LINE = "M-1.9,0L1.9,0"  # long enough for its dashes to show
_DASHES = ([1, 0], [7, 3], [2, 2], [8, 3, 2, 3], [12, 4], [4, 6])


def label(name: str, unit: str = "") -> str:
    """A title, from marked text.

    Vega-Lite pastes titles into its expressions with too little escaping, so two signs get their look-alikes.
    """
    return to_unicode(f"{name} ({numbers.unit(unit)})" if unit else name).replace("\\", "∖").replace('"', "″")


def distinct_numbers(values: np.ndarray) -> list[str]:
    """The points of an axis as plain text, with the tables' four digits, or as many more as tell them apart."""
    for digits in range(4, np.finfo(float).precision + 3):
        texts = [to_unicode(numbers.number(value, digits)) for value in values]
        if len(set(texts)) == len(texts):
            break
    return texts


def ticks(value: str = "datum.value", decades: bool = False) -> str:
    """Vega's expression for a tick's label, in the tables' style. With `decades`, even 1 and 10 are powers of ten."""
    power = f"floor(log(abs({value})) / LN10 + 1e-9)"
    mantissa, size = f"format({value} / pow(10, {power}), '.6~g')", f"abs({power})"

    def digit(number: str) -> str:
        return f"substring('⁰¹²³⁴⁵⁶⁷⁸⁹', {number}, {number} + 1)"

    exponent = (
        f"({power} < 0 ? '⁻' : '') + ({size} > 9 ? {digit(f'floor({size} / 10)')} : '') + {digit(f'{size} % 10')}"
    )
    raised = f"({mantissa} == '1' ? '' : {mantissa} + '×') + '10' + {exponent}"
    if decades:
        return f"datum.label == '' || {mantissa} != '1' ? '' : {raised}"
    far = f"abs({value}) >= 1e5 || ({value} != 0 && abs({value}) < 1e-4)"
    return f"datum.label == '' ? '' : {far} ? {raised} : format({value}, '.9~g')"


def axis(
    field: str, title: str | None, log: bool = False, *, over: Any = (), unit: str = "", **scale: Any
) -> dict[str, Any]:
    """The arguments of `alt.X` or `alt.Y` for a number. Given the values it runs `over`, `unit` gets a prefix."""
    values = np.abs(np.asarray(scale.get("domain", over), float).ravel())
    values = values[np.isfinite(values) & (values > 0)]
    decades = log and (not values.size or values.max() > 100 * values.min())
    factor, unit = numbers.prefixed(values.max(), unit) if values.size and not decades else (1, unit)
    marks = alt.Axis(
        labelExpr=ticks(f"(datum.value * {factor})", decades and bool(values.size)), tickCount=6, labelSeparation=8
    )
    if log and values.size and not decades and values.max() > 5 * values.min():
        powers = np.floor(np.log10(values.min())) + np.arange(4)
        marks.values = np.outer(10**powers, [1, 2, 5]).ravel().tolist()
    elif log and values.size and not decades and np.ptp(values):  # Vega would give none between 1 and 2.
        power = 10 ** np.floor(np.log10(rough := np.ptp(values) / 6))
        step = power * next(size for size in (1, 2, 5, 10) if size * power >= rough)
        marks.values = (step * np.arange(np.ceil(values.min() / step), values.max() / step + 1e-9)).tolist()
    if log:  # Only the decades get full grid lines.
        marks.gridOpacity = alt.ExprRef(
            "abs(log(datum.value) / LN10 - round(log(datum.value) / LN10)) < 1e-6 ? 1 : 0.3"
        )
    scale = {"nice": False, "padding": 8} | ({"type": "log"} if log else {"zero": False}) | scale
    return {
        "field": field,
        "type": "quantitative",
        "title": title and label(title, unit),
        "scale": alt.Scale(**scale),
        "axis": marks,
    }


def layered(*layers: Any) -> alt.LayerChart:
    return alt.LayerChart(layer=layers)


def series_colour(names: Sequence[str], colours: Sequence[str] = PALETTE) -> alt.Color:
    """Colour by the field "series", with a legend above the chart if there is more than one."""
    columns = max(52 // (max(map(len, names), default=0) + 6), 1)  # as many as fit on a phone
    legend = alt.Legend(
        orient="top", title=None, labelLimit=300, columns=columns, symbolOpacity=1, symbolSize=80, symbolStrokeWidth=1.6
    )
    scale = alt.Scale(domain=list(names), range=[colours[index % len(colours)] for index in range(len(names))])
    return alt.Color("series:N", scale=scale, legend=legend if len(names) > 1 else None)


class Key:
    """The legend of the field "series". Each has its own marker or dashes as well as a colour, to survive greyscale."""

    def __init__(self, points: Sequence[str] = (), lines: Sequence[str] = (), colours: Sequence[str] = PALETTE) -> None:
        names = list(dict.fromkeys([*points, *lines]))
        self.colour = series_colour(names, colours)
        if len(names) > 1 and not points:
            self.colour["legend"].symbolSize = 500  # for the dashes to show
        shapes = dict(zip(points, itertools.cycle(_SHAPES), strict=False))
        dashes = dict(zip([name for name in lines if name not in points], itertools.cycle(_DASHES), strict=False))
        shown: dict[str, Any] = {"title": None} | ({} if len(names) > 1 else {"legend": None})
        shape = alt.Scale(domain=names, range=[shapes.get(name, _LINE) for name in names])
        dash = alt.Scale(domain=names, range=[dashes.get(name, _DASHES[0]) for name in names])
        self.of_points: dict[str, Any] = {"color": self.colour, "shape": alt.Shape("series:N", scale=shape, **shown)}
        self.of_lines: dict[str, Any] = {
            "color": self.colour,
            "strokeDash": alt.StrokeDash("series:N", scale=dash, **shown),
        }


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
    curves: Mapping[str, Curve], x: Mapping[str, Any], y: Mapping[str, Any], key: Key | alt.Color | None = None
) -> alt.LayerChart:
    """Curves with their bands. `x` and `y` come from `axis("x", ...)` and `axis("value", ...)`."""
    key = key or Key(lines=list(curves))
    look = key.of_lines if isinstance(key, Key) else {"color": key}
    scale, frame = look["color"]["scale"], curve_frame(curves, x["scale"].type == "log")
    # The bands take their colours as they are, which keeps them out of the legend.
    tints = frame["series"].map(dict(zip(scale.domain, scale.range, strict=True)))
    base, fill = alt.Chart(frame.assign(tint=tints)).encode(x=alt.X(**x)), alt.Fill("tint:N", scale=None)
    # Only a set domain can leave a part outside, and a clipped mark adds a tenth of a second to each PNG.
    clip = any(channel["scale"]["domain"] is not alt.Undefined for channel in (x, y))
    band = base.mark_area(opacity=0.16, clip=clip).encode(
        y=alt.Y(**{**y, "field": "low"}), y2="high:Q", fill=fill, detail="series:N"
    )
    return band + base.mark_line(clip=clip, strokeWidth=1.7).encode(y=alt.Y(**y), **look)
