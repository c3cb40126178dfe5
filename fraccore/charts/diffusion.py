"""Charts of a diffusion fit."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from fraccore.charts.fields import contour_plot
from fraccore.charts.style import GREY, PALETTE, axis, banded_lines, curve_frame, label, series_colour
from fraccore.charts.training import trace_figure
from fraccore.data import Curve, Field
from fraccore.diffusion import DiffusionResult, NoiseStudy
from fraccore.diffusion.study import converted

METHODS = {"direct": "direct fit", "pinn": "PINN"}
_TRUTH = "true D(c)"
_PROFILES = 6


def figures(result: DiffusionResult) -> dict[str, alt.TopLevelMixin]:
    charts: dict[str, alt.TopLevelMixin] = {
        "Diffusivity": diffusivity_chart(answers(result)),
        "Profiles": profile_chart(result),
        **contours(result, len(result.solution.t) // 2),
    }
    return charts | ({"Training": trace_figure(result.trace)} if result.trace else {})


def answers(result: DiffusionResult) -> dict[str, DiffusionResult]:
    """The result under the name of its method, with the direct fit beside a PINN."""
    return {METHODS[fit.method]: fit for fit in (result, result.direct) if fit}


def diffusivity_chart(fits: Mapping[str, DiffusionResult], truth: Mapping[str, Any] | None = None) -> alt.LayerChart:
    """D(c) with its band. D's unit contains α, so the curves are brought to the first's by the record's duration."""
    first = next(iter(fits.values()))
    curve, order, duration = first.diffusivity, first.parameters["alpha"].value, np.ptp(first.solution.mesh)
    curves = {
        name: converted(fit.diffusivity, duration ** (fit.parameters["alpha"].value - order))
        for name, fit in fits.items()
    }
    if truth and "diffusivity" in truth:
        true = np.interp(curve.x, truth["diffusivity"]["c"], truth["diffusivity"]["D"])
        curves[_TRUTH] = converted(Curve(curve.x, true, true, true), duration ** (truth["alpha"] - order))
    colour = series_colour(list(curves), [*PALETTE[: len(fits)], GREY])
    return banded_lines(curves, *_diffusivity_axes(list(curves.values())), colour).properties(height=380)


def contours(result: DiffusionResult, frame: int, depth: int | None = None) -> dict[str, alt.LayerChart]:
    """Data, fit and residual: over x and t, or over x and y at one `frame` and, in a volume, one `depth`."""
    solution = result.solution
    fields = {"Data": solution.measured, "Fit": solution.fitted, "Residual": solution.residual}
    low, high = np.percentile(solution.fitted[np.isfinite(solution.measured)], [0, 100])
    reach = float(np.nanpercentile(abs(solution.residual), 99.5))
    limits = {"Data": (low, high), "Fit": (low, high), "Residual": (-reach, reach)}
    return {
        title: _plane(result, solution.t, values, frame, depth, title, limits[title], diverging=title == "Residual")
        for title, values in fields.items()
    }


def prediction_chart(result: DiffusionResult, field: Field, frame: int) -> alt.LayerChart:
    """What `simulate_diffusion` returned."""
    return _plane(result, field.t, field.values, frame, None, "Prediction", (field.values.min(), field.values.max()))


def profile_chart(result: DiffusionResult, frame: int | None = None) -> alt.LayerChart:
    """Data and fit along the first axis, through the cell that changes most: at one `frame`, or at several."""
    solution = result.solution
    change = np.where(np.isfinite(solution.measured).any(0), np.ptp(solution.fitted, axis=0), 0)
    _, *line = np.unravel_index(change.argmax(), change.shape)
    along_line: tuple[Any, ...] = (..., *line)
    count = len(solution.t)
    measured, fitted = solution.measured[along_line], solution.fitted[along_line]
    spread = np.rint(np.linspace(0, 1, _PROFILES) ** 2 * (count - 1)) if count > _PROFILES else range(count)
    names = {int(i): f"t = {solution.t[int(i)]:.4g}" for i in (spread if frame is None else [frame])}
    rows = pd.concat(
        pd.DataFrame({"x": solution.space[0], "data": measured[i], "fit": fitted[i]}).assign(series=name)
        for i, name in names.items()
    )
    titles = _axis_titles(result)
    place = [f"{name} = {x[i]:.3g}" for name, x, i in zip(result.axes[1:], solution.space[1:], line, strict=True)]
    title = ", ".join([*place, *([] if frame is None else names.values())])
    base = alt.Chart(rows).encode(x=alt.X(**axis("x", titles[0])), color=series_colour(list(names.values())))
    ends = np.nanpercentile(np.r_[measured, fitted], [0, 100]).tolist()
    amount = label("c", result.diffusivity.x_unit)
    points = base.mark_point(size=16, filled=True, opacity=0.55).encode(y=alt.Y(**axis("data", amount, domain=ends)))
    lines = base.mark_line().encode(y=alt.Y(**axis("fit", amount, domain=ends)))
    return (points + lines).properties(height=380, title=title and f"At {title}")


def study_charts(study: NoiseStudy) -> dict[str, alt.LayerChart]:
    """The paper's figure 2: D(c) at each level of noise, and the errors in D and in α."""
    firsts = {(trial.method, trial.noise): trial.curve for trial in reversed(study.trials)}
    levels = {noise: f"{100 * noise:g} %" for noise in sorted({noise for _, noise in firsts})}
    across, up = _diffusivity_axes([study.truth, *firsts.values()], bands=False)
    lines = pd.concat(
        curve_frame({levels[noise]: curve}).assign(method=METHODS[method]) for (method, noise), curve in firsts.items()
    )
    position = {"x": alt.X(**across), "y": alt.Y(**up)}
    true = alt.Chart(curve_frame({_TRUTH: study.truth})).mark_line(strokeWidth=6, opacity=0.5)
    colour = series_colour([_TRUTH, *levels.values()], [GREY, *PALETTE])
    dashes = alt.StrokeDash("method:N", legend=alt.Legend(orient="bottom", title=None), sort=list(METHODS.values()))
    fitted = alt.Chart(lines).mark_line(clip=True, strokeWidth=1.5).encode(**position, color=colour, strokeDash=dashes)
    charts = {"D(c) at each level of noise": (true.encode(**position, color=colour) + fitted).properties(height=320)}
    rows = pd.DataFrame(study.rows())
    rows = (100 * rows[["noise", "D_error", "alpha_error"]]).assign(series=rows["method"].map(METHODS))
    for column, name in (("D_error", "D"), ("alpha_error", "α")):
        base = alt.Chart(rows, height=320).encode(
            x=alt.X(**axis("noise", "Noise (% of the field's standard deviation)")),
            y=alt.Y(**axis(column, f"Error in {name} (%)", zero=True)),
            color=series_colour(list(rows["series"].unique())),
            tooltip=alt.Tooltip(f"{column}:Q", format=".2~g"),
        )
        charts[f"Error in {name}"] = base.mark_line() + base.mark_point(filled=True, opacity=1)
    return charts


def _diffusivity_axes(curves: list[Curve], bands: bool = True) -> tuple[dict[str, Any], dict[str, Any]]:
    """From zero, so that a slight slope looks slight. A band that the data hardly bound is cut off."""
    top = max(min(np.nanmax(curve.high), 2.5 * curve.value.max()) if bands else curve.value.max() for curve in curves)
    return (
        axis("x", label("c", curves[0].x_unit), padding=0),
        axis("value", label("D", curves[0].unit), domain=[0, 1.08 * float(top)], padding=0),
    )


def _axis_titles(result: DiffusionResult) -> list[str]:
    return [label(name, result.data.units.get(name, "")) for name in (*result.axes, "t")]


def _plane(
    result: DiffusionResult,
    t: np.ndarray,
    values: np.ndarray,
    frame: int,
    depth: int | None,
    title: str,
    limits: tuple[float, float],
    diverging: bool = False,
) -> alt.LayerChart:
    (x, *others), titles = result.solution.space, _axis_titles(result)
    if others:
        title, values = f"{title} at t = {t[frame]:.4g}", values[frame]
        if len(others) > 1:
            depth = len(others[1]) // 2 if depth is None else depth
            title, values = f"{title}, z = {others[1][depth]:.3g}", values[..., depth]
    y, plane = (others[0], values.T) if others else (t, values)
    legend = label("c", result.diffusivity.x_unit)
    return contour_plot(x, y, plane, titles[0], titles[1], title, limits=limits, diverging=diverging, legend=legend)
