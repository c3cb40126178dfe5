"""The settings of the discovery page, and the charts and tools under its result."""

from collections.abc import Sequence

import streamlit as st

from fraccore.charts import discovery as charts
from fraccore.charts.training import trace_charts
from fraccore.data import Field
from fraccore.discovery import Candidate, Discovery, looks_periodic
from fraccore.discovery.library import groups
from fraccore.discovery.terms import spell
from fraccore.export.bundle import file_stem
from fraccore.ui.form import Form
from fraccore.ui.text import plain
from fraccore.ui.widgets import chart_grid, download, table, tool_tabs
from fraccore.ui.workbench import View, Workbench

_METHODS = {"direct": "Direct", "lasso": "The paper's LASSO search"}
_OWN_LIBRARY = ("terms", "add", "drop", "force", "max_terms")


def settings(bench: Workbench) -> None:
    form, fields = bench.form, [data for data in bench.data if isinstance(data, Field)]
    periodic = form.flag("periodic", "Periodic in space", "The field wraps around: its two edges are neighbours.")
    if not periodic and not bench.sample and fields and all(map(looks_periodic, fields)):
        st.info("The edges join smoothly, so these data look periodic. Say so if they are.", icon=":material/sync:")
    method = form.choice("method", "Method", _METHODS, "The direct one is faster, and has more terms.", inline=True)
    with st.expander("More settings"):
        if method == "direct":
            _library(form, 2 if any(len(field.space) > 1 for field in fields) else 1)
        else:
            form.number("penalty", "Penalty λ", "On the scaled coefficients. By default it follows the noise.", "0.001")
        form.number("size", "Number of terms", "By default, as many as the data support.", "2", whole=True)
        form.assignments("fix", "Hold orders", "alpha is the time order; beta and gamma are in space.", "alpha=1")
        form.assignments("bound", "Bound orders", "By default each lies between 0 and 2.", "beta=1:2", spans=True)
        form.span("window", "Times to fit", "Earlier times still count as history, which is taken as unknown.")
        form.number("start", "Start of the process", "If it began before the first frame.", "0")
        form.number("seed", "Seed", "For the evolution and the resampling.", "0", whole=True)


def _library(form: Form, dimensions: int) -> None:
    known = groups(dimensions)
    terms = [spell(term) for group in known.values() for term in group]
    form.choices("terms", "Search only", [*known, *terms], "Groups or terms. By default, all of them.", free=True)
    form.choices("drop", "Leave out", [*known, *terms], "Groups or terms that the physics rules out.")
    form.choices("add", "Add terms", ["u^4", "u^3*u_x"], "Type any product, such as u^2*riesz(beta).", free=True)
    form.choices("force", "Always include", terms, "Terms that must be in the equation.", free=True)
    form.number("max_terms", "Most terms", "Up to 8.", "6", whole=True)


def show(view: View) -> None:
    result: Discovery = view.result
    frame = len(result.data.t) - 1
    if len(result.data.space) > 1:
        times = result.data.t
        frame = st.select_slider("Time", range(len(times)), frame, lambda i: f"{times[i]:.4g}", key=f"{view.key}:frame")
    chart_grid(list(charts.contours(result.data, result.simulation, frame).values()), columns=3)
    tools = {"Coefficients": _coefficients} if result.chosen.size else {}
    tools |= {"Other equations": _others} | ({"Convergence": _convergence} if result.evolution else {})
    tool_tabs(tools | {"Export": _export}, view, f"{view.key}:tool")


def _coefficients(view: View) -> None:
    result: Discovery = view.result
    found, (strips, side) = charts.answers(result), st.columns([3, 2])
    with side:
        st.altair_chart(charts.survival_chart(result.survival), width="stretch")
        if view.bench and result.method == "direct":
            changes = dict.fromkeys((*_OWN_LIBRARY, "size"))
            help = "Search the same data by differential evolution."
            if other := view.bench.also(view, "Overlay the paper's method", help, method="lasso", **changes):
                found["lasso"] = other.chosen
                st.text(other.text())
    for chart in charts.coefficient_charts(found, view.truth):
        strips.altair_chart(chart, width="stretch")


def _others(view: View) -> None:
    result: Discovery = view.result
    plot, side = st.columns([2, 3])
    plot.altair_chart(charts.front_chart(result), width="stretch")
    with side:
        st.caption("The best equation of each size. A lower score is better, and under 6 is a tie.")
        _equations(result, result.front)
        if view.bench:
            with st.container(horizontal=True):
                for size in (each.size for each in result.front if 0 < each.size != result.chosen.size):
                    title = f"Use {size} term{'s' * (size > 1)}"
                    st.button(title, key=f"{view.key}:{size}", on_click=view.bench.refit, kwargs={"size": str(size)})
                if "size" in result.settings:
                    st.button("Let the data choose", on_click=view.bench.refit, kwargs={"size": ""})
    if result.rivals:
        st.caption("Rivals that the data cannot tell from the chosen equation. Physics, or another experiment, must.")
        _equations(result, result.rivals)


def _equations(result: Discovery, candidates: Sequence[Candidate]) -> None:
    table([result.row(candidate) for candidate in candidates])


def _convergence(view: View) -> None:
    result: Discovery = view.result
    assert result.evolution
    found = result.evolution
    chart_grid(list(trace_charts(result.trace, "Generation").values()), columns=4)
    st.caption(
        plain(
            f"λ = {found.penalty:.3g}, {found.generations} generations, {found.restarts} restarts. The best form was "
            f"{found.form}. Before it was pruned and refitted, its equation was:"
        )
    )
    st.code(found.equation.text(result.forced), None, wrap_lines=True)


def _export(view: View) -> None:
    result: Discovery = view.result
    st.code(result.text(), None, wrap_lines=True)
    st.code(result.latex(), "latex", wrap_lines=True)
    help = "It solves the equation from the data's start and edges."
    download("Python script", result.script, f"{file_stem(result)}-equation.py", f"{view.key}:script", help)
