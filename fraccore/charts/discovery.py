"""Charts of a discovered equation."""

from collections.abc import Mapping

import altair as alt
import numpy as np
import pandas as pd

from fraccore.charts.fields import contour_plot
from fraccore.charts.style import BLUE, GREY, ORANGE, PALETTE, axis, label, series_colour
from fraccore.charts.training import trace_figure
from fraccore.data import Estimate, Field
from fraccore.discovery import Candidate, Discovery, Simulation

_TRUTH = "true value"


def figures(result: Discovery) -> dict[str, alt.TopLevelMixin]:
    charts: dict[str, alt.TopLevelMixin] = dict(contours(result.data, result.simulation))
    if result.chosen.size:
        charts["Coefficients"] = alt.vconcat(*(c.properties(width=420) for c in coefficient_charts(answers(result))))
    charts["Error against complexity"] = front_chart(result)
    if result.survival:
        charts["Survival under resampling"] = survival_chart(result.survival)
    if result.trace:
        charts["Convergence of the evolution"] = trace_figure(result.trace, "Generation")
    return charts


def answers(result: Discovery) -> dict[str, Candidate]:
    """The result's equation under the name of its method, with the direct one beside that of the lasso."""
    return {result.method: result.chosen} | ({"direct": result.direct} if result.direct else {})


def contours(data: Field, simulation: Simulation | None, frame: int = -1) -> dict[str, alt.LayerChart]:
    """The data, the solution and their difference: over x and t, or in two dimensions over x and y at one `frame`."""
    fields = {"Data": data.values}
    if simulation:
        fields |= {"Learned solution": simulation.values, "Difference": data.values - simulation.values}
    (x, *other), name = data.space, "y" if len(data.space) > 1 else "t"
    when = f" at t = {data.t[frame]:.4g}" if other else ""
    planes = {title: values[frame].T if other else values for title, values in fields.items()}
    low, high = np.nanpercentile(data.values[frame] if other else data.values, [0.5, 99.5])
    return {
        title: contour_plot(
            x,
            other[0] if other else data.t,
            plane,
            label("x", data.units.get("x", "")),
            label(name, data.units.get(name, "")),
            title + when,
            limits=None if title == "Difference" else (low, high),
            diverging=title == "Difference",
            legend=label("u", data.units.get("value", "")),
        )
        for title, plane in planes.items()
    }


def coefficient_charts(
    found: Mapping[str, Candidate], truth: Mapping[str, float] | None = None
) -> list[alt.LayerChart]:
    """One strip for each term, since their units differ. A method that did not choose a term has it at zero."""
    by_method = {method: candidate.parameters() for method, candidate in found.items()}
    names = dict.fromkeys(name for candidate in found.values() for name in candidate.equation.spelled())
    series = [*found, *[_TRUTH] * bool(truth)]
    charts = []
    for name in names:
        estimates = {method: parameters.get(name, Estimate(0, 0, 0)) for method, parameters in by_method.items()}
        if truth:
            estimates[_TRUTH] = Estimate.held(truth.get(name, 0))
        rows = pd.DataFrame(
            [{"series": s, "value": e.value, "low": e.low, "high": e.high} for s, e in estimates.items()]
        )
        unit = next((estimate.unit for estimate in estimates.values() if estimate.unit), "")
        base = alt.Chart(rows).encode(
            y=alt.Y("series:N", title=None, sort=series),
            color=series_colour(series, [*PALETTE[: len(found)], GREY]).legend(None),
            tooltip=[alt.Tooltip(f"{part}:Q", format=".5~g") for part in ("value", "low", "high")],
        )
        title = label(f"Coefficient of {name}", unit)
        interval = base.mark_rule(strokeWidth=2.5).encode(x=alt.X(**axis("low", title, padding=24)), x2="high:Q")
        point = base.mark_point(filled=True, size=70, opacity=1).encode(x=alt.X(**axis("value", title, padding=24)))
        charts.append((interval + point).properties(height=alt.Step(24)))
    return charts


def front_chart(result: Discovery) -> alt.LayerChart:
    """The misfit of the best equation of each size."""
    rows = [
        {
            "size": candidate.size,
            "misfit": max(candidate.misfit, 1e-3),  # Exact data would stretch the axis over rounding errors.
            "equation": result.text(candidate),
            "series": "chosen" if candidate.size == result.chosen.size else "best of its size",
        }
        for candidate in result.front
    ]
    base = alt.Chart(pd.DataFrame(rows)).encode(
        x=alt.X("size:Q", title="Terms").axis(tickMinStep=1, format="d").scale(padding=16, nice=False),
        y=alt.Y(**axis("misfit", "Misfit (1 is the noise)", log=True)),
    )
    points = base.mark_point(filled=True, size=110, opacity=1).encode(
        color=series_colour(["best of its size", "chosen"], [BLUE, ORANGE]),
        tooltip=["equation:N", alt.Tooltip("misfit:Q", format=".3~g")],
    )
    return (base.mark_line(color=GREY) + points).properties(height=260)


def survival_chart(survival: Mapping[str, float]) -> alt.Chart:
    rows = pd.DataFrame({"term": list(survival), "share": list(survival.values())})
    share = alt.X("share:Q", title="Resamples in which it is chosen", scale=alt.Scale(domain=[0, 1])).axis(format="%")
    return (
        alt.Chart(rows, height=alt.Step(26))
        .mark_bar(color=BLUE)
        .encode(share, alt.Y("term:N", title=None, sort=None), tooltip=alt.Tooltip("share:Q", format=".1%"))
    )
