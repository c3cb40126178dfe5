"""Charts of a rheology fit, and of what follows from one."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraccore.charts.schematic import schematic
from fraccore.charts.style import GREY, PALETTE, axis, banded_lines, label, layered, series_colour, thinned
from fraccore.charts.training import trace_figure
from fraccore.data import Curve, Measurement
from fraccore.rheology import MasterCurve, Prediction, PronySeries, RheologyResult
from fraccore.rheology.curves import responses_of
from fraccore.rheology.loading import CHANNELS

Points = Mapping[str, tuple[np.ndarray, np.ndarray]]

_MOST_MARKERS = 110
_MOST_SHOWN = 6  # of the tests in a joint fit


def figures(result: RheologyResult) -> dict[str, Any]:
    charts: dict[str, Any] = {}
    for index, test in enumerate(result.data[:_MOST_SHOWN]):
        which = f" ({test.test}, test {index + 1})" * (len(result.data) > 1)
        charts |= {f"Data and fit{which}": fit_chart(result, index), f"Residuals{which}": residual_chart(result, index)}
    charts |= {
        "Relaxation modulus": modulus_chart({"fit": result}),
        "Network": schematic(result.material.model.network),
    }
    return charts | ({"Training": trace_figure(result.trace)} if result.trace else {})


def fit_chart(result: RheologyResult, index: int = 0) -> alt.LayerChart:
    """One test's points and the fitted curve. Rows that were left out are grey."""
    test = result.data[index]
    x, y, fitted = test.x[test.used], test.y[test.used], result.fitted[index]
    if test.test == "history":
        channel = 1 - CHANNELS.index(result.imposed[index])
        across, up = axis("x", "Time (s)"), axis("value", _channel_title(test, channel))
        line = alt.Chart(_frame({"fit": (x, fitted[:, channel])}, most=1200)).mark_line()
        colour = series_colour(["measured", "fit"])
        points = _markers({"measured": (x, y[:, channel])}, across, up, colour, most=800)
        return points + line.encode(alt.X(**across), alt.Y(**up), colour)
    grid = np.geomspace(x[0], x[-1], 128)
    curves = {kind.name.lower(): result.material.curve(kind, grid) for kind in responses_of(test.test)}
    across, up = _log_axes(test.test, test.symbol, next(iter(curves.values())).unit)
    dropped = (test.x > 0) & ~test.used
    left_out = {str(number): (test.x[dropped], values[dropped]) for number, values in enumerate(test.y.T)}
    chart = _curves_and_points(curves, test.symbol, across, up, x, y)
    return layered(_markers(left_out, across, up, alt.value(GREY)), chart) if dropped.any() else chart


def residual_chart(result: RheologyResult, index: int = 0) -> alt.LayerChart:
    test = result.data[index]
    x, y, fitted = test.x[test.used], test.y[test.used], result.fitted[index]
    if test.test == "history":
        channel = 1 - CHANNELS.index(result.imposed[index])
        residuals = {"residual": (x, (y - fitted)[:, channel])}
        across, up = axis("x", "Time (s)"), axis("value", f"{_channel_title(test, channel)}, measured − fit")
    else:
        names = [_symbol(kind.name.lower(), test.symbol) for kind in responses_of(test.test)]
        residuals = {name: (x, 100 * (ratio - 1)) for name, ratio in zip(names, (y / fitted).T, strict=True)}
        across, up = _log_axes(test.test, test.symbol, "")[0], axis("value", "Measured − fit (%)")
    zero = alt.Chart(pd.DataFrame({"value": [0]})).mark_rule(color=GREY).encode(alt.Y(**up))
    return zero + _markers(residuals, across, up, series_colour(list(residuals)), most=800)


def modulus_chart(results: Mapping[str, RheologyResult], measured: Measurement | None = None) -> alt.LayerChart:
    """G(t) of one or more fits, and perhaps a measured one. The extrapolated times are shaded."""
    first = next(iter(results.values()))
    curves = {name: result.curves["relaxation_modulus"] for name, result in results.items()}
    measured = measured or next((test for test in first.data if test.test == "relaxation"), None)
    points = {"measured": (measured.x[measured.used], measured.y[measured.used, 0])} if measured else {}
    across, up = _log_axes("relaxation", first.data[0].symbol, first.material.unit)
    up = _framed(up, [*(curve.value for curve in curves.values()), *(values for _, values in points.values())])
    colour = series_colour([*curves, *points], [*PALETTE[: len(curves)], GREY])
    shade = _extrapolation(next(iter(curves.values())).x, first.covered, across)
    markers = [_markers(points, across, up, colour)] if points else []
    return layered(shade, *markers, banded_lines(curves, across, up, colour))


def prediction_chart(prediction: Prediction, result: RheologyResult) -> alt.LayerChart:
    (name, curve), symbol = next(iter(prediction.curves.items())), result.data[0].symbol
    if prediction.test == "history":
        across, up = axis("x", "Time (s)"), axis("value", label(name.capitalize(), curve.unit))
        return _curves_and_points(prediction.curves, symbol, across, up, curve.x, prediction.measured)
    across, up = _log_axes(prediction.test, symbol, curve.unit)
    covered = [1 / end for end in result.covered[::-1]] if prediction.test == "oscillation" else result.covered
    chart = _curves_and_points(prediction.curves, symbol, across, up, curve.x, prediction.measured)
    return _extrapolation(curve.x, covered, across) + chart


def spectrum_chart(spectrum: Curve, series: PronySeries) -> alt.LayerChart:
    """The continuous spectrum, where there is one, and the Prony terms."""
    across, up = (
        axis("x", "Relaxation time τ (s)", log=True),
        axis("value", label("H(τ), and Prony moduli", spectrum.unit), log=True),
    )
    continuous = {"H(τ)": spectrum} if (spectrum.value > 0).all() else {}
    up = _framed(up, [series.moduli, *(curve.value for curve in continuous.values())])
    colour = series_colour([*continuous, "Prony terms"])
    terms = _markers({"Prony terms": (series.times, series.moduli)}, across, up, colour).mark_point(
        filled=True, size=70
    )
    return layered(banded_lines(continuous, across, up, colour), terms) if continuous else layered(terms)


def master_charts(master: MasterCurve) -> list[Any]:
    """The shifted isotherms, and the shift factors with their laws."""
    first = master.isotherms[0]
    names = [_symbol(kind.name.lower(), first.symbol) for kind in responses_of(first.test)]
    across, up = _log_axes(first.test, first.symbol, "1/Pa" if first.test == "creep" else "Pa")
    most = max(3000 // len(master.isotherms) // len(names), 2)
    frames = [
        _frame(
            {name: (one.x[one.used], values[one.used]) for name, values in zip(names, one.y.T, strict=True)}, most, True
        ).assign(heat=one.temperature)
        for one in master.isotherms
    ]
    curve = (
        alt.Chart(pd.concat(frames))
        .mark_point(size=22)
        .encode(
            alt.X(**across).title(f"Reduced {across['title'].lower()}"),
            alt.Y(**up),
            alt.Color("heat:Q", title="°C", scale=alt.Scale(scheme="viridis")),
            alt.Shape("series:N", title=None, scale=alt.Scale(range=["circle", "triangle-up"])),
        )
    )
    across, up = axis("x", "Temperature (°C)"), axis("value", "log₁₀ shift factor")
    temperatures, colour = (
        np.array(master.temperatures),
        series_colour([*(law.name for law in master.laws), "measured"], [*PALETTE[: len(master.laws)], GREY]),
    )
    shifts = _markers(
        {"measured": (temperatures, np.array([shift.value for shift in master.log_shifts]))}, across, up, colour
    )
    laws = [
        alt.Chart(_frame({law.name: (temperatures, law.log_shifts)}))
        .mark_line()
        .encode(alt.X(**across), alt.Y(**up), colour)
        for law in master.laws
    ]
    return [curve, alt.layer(*laws, shifts)]


def _symbol(role: str, modulus: str) -> str:
    compliance = "D(t)" if modulus == "E" else "J(t)"
    symbols = {"relaxation_modulus": f"{modulus}(t)", "storage_modulus": f"{modulus}′", "loss_modulus": f"{modulus}″"}
    return (symbols | {"creep_compliance": compliance}).get(role, role)


def _channel_title(test: Measurement, channel: int) -> str:
    name = CHANNELS[channel]
    if name in test.units:
        return label(("Force", "Length")[channel], test.units[name])
    return ("Stress (Pa)", "Strain")[channel]


def _log_axes(test: str, symbol: str, unit: str) -> tuple[dict[str, Any], dict[str, Any]]:
    names = ", ".join(_symbol(kind.name.lower(), symbol) for kind in responses_of(test))
    quantity = {"relaxation": "Relaxation modulus", "creep": "Creep compliance", "oscillation": "Moduli"}[test]
    across = "Angular frequency (rad/s)" if test == "oscillation" else "Time (s)"
    return axis("x", across, log=True), axis("value", label(f"{quantity} {names}", unit), log=True)


def _framed(up: dict[str, Any], series: Sequence[np.ndarray]) -> dict[str, Any]:
    """A log axis that fits the values, however wide a band may grow, and leaves out the depths of a tail."""
    values = np.concatenate(series)
    low = max(values.min(), 1e-9 * values.max())
    margin = math.exp(0.08 * math.log(values.max() / low) + 0.02)
    return axis("value", up["title"], log=True, domain=[low / margin, values.max() * margin])


def _frame(points: Points, most: int = _MOST_MARKERS, log: bool = False) -> pd.DataFrame:
    frames = [
        pd.DataFrame({"x": x, "value": y, "series": name}).iloc[thinned(x, most, log)]
        for name, (x, y) in points.items()
    ]
    return pd.concat(frames)


def _markers(
    points: Points, across: dict[str, Any], up: dict[str, Any], colour: Any, most: int = _MOST_MARKERS
) -> alt.Chart:
    frame = _frame(points, most, across["scale"].type == "log").dropna()
    frame = frame[frame["value"] > 0] if up["scale"].type == "log" else frame
    marks = alt.Chart(frame).mark_point(size=42 if len(frame) < 200 else 14, strokeWidth=1.2, opacity=0.7, clip=True)
    tips = [
        alt.Tooltip(f"{field}:Q", title=side["title"], format=".4~g") for field, side in (("x", across), ("value", up))
    ]
    return marks.encode(alt.X(**across), alt.Y(**up), color=colour, tooltip=tips)


def _curves_and_points(
    curves: Mapping[str, Curve],
    symbol: str,
    across: dict[str, Any],
    up: dict[str, Any],
    x: np.ndarray,
    y: np.ndarray | None,
) -> alt.LayerChart:
    """One curve is drawn against its points; of two, each shares a colour with its own."""
    named = {_symbol(role, symbol) if len(curves) > 1 else "model": curve for role, curve in curves.items()}
    names = list(named) if len(curves) > 1 else ["measured"]
    points = {} if y is None else {name: (x, values) for name, values in zip(names, y.T, strict=True)}
    colour = series_colour(list(dict.fromkeys([*points, *named])))
    if up["scale"].type == "log":
        up = _framed(up, [*(curve.value for curve in curves.values()), *(values for _, values in points.values())])
    lines = banded_lines(named, across, up, colour)
    return layered(_markers(points, across, up, colour), lines) if points else lines


def _extrapolation(x: np.ndarray, covered: Sequence[float], across: dict[str, Any]) -> alt.LayerChart:
    ends = [(x[0], min(covered[0], x[-1])), (max(covered[1], x[0]), x[-1])]
    spans = pd.DataFrame(
        [(low, high, math.sqrt(low * high)) for low, high in ends if high > 1.01 * low], columns=["x", "x2", "middle"]
    )
    shade = alt.Chart(spans).mark_rect(color=GREY, opacity=0.13).encode(alt.X(**across), x2="x2:Q")
    words = alt.Chart(spans).mark_text(color=GREY, text="extrapolated", baseline="top", fontSize=11)
    return shade + words.encode(alt.X(**across).field("middle"), y=alt.value(4))
