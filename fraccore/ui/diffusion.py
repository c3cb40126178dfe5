"""The settings of the diffusion page, and the charts and tools under its result."""

import numpy as np
import streamlit as st

from fraccore.charts import diffusion as charts
from fraccore.charts.training import trace_charts
from fraccore.data import FraccoreError, Scattered
from fraccore.diffusion import DiffusionResult, noise_study, simulate_diffusion
from fraccore.diffusion.study import LEVELS
from fraccore.diffusion.wording import title
from fraccore.export.bundle import file_stem
from fraccore.export.tables import to_csv
from fraccore.files.npz import to_npz
from fraccore.ui import session
from fraccore.ui.form import Form
from fraccore.ui.text import plain
from fraccore.ui.widgets import chart_grid, download, table, tool_tabs
from fraccore.ui.workbench import View, Workbench

_DIFFUSIVITIES = {"free": "Any function of c", "constant": "Constant"}
_REACTIONS = {
    "none": "None",
    "linear": "Linear: binding, decay or recovery",
    "logistic": "Logistic: cells that multiply",
}
_METHODS = {"direct": "Direct", "pinn": "The paper's PINN"}
_RECIPES = {"fast": "Fast", "published": "As published (100,000 steps)"}
_EDGES = {
    "auto": "from the data",
    "closed": "closed: nothing crosses them",
    "open": "open: a view of a larger specimen",
}
_PREDICTED_FRAMES = 41


def settings(bench: Workbench) -> str:
    """Returns why these settings cannot be fitted, if they cannot."""
    form = bench.form
    form.choice(
        "diffusivity", "Diffusivity", _DIFFUSIVITIES, "D(c) gets the flexibility that the data support.", inline=True
    )
    form.choice("reaction", "Reaction", _REACTIONS, "rate (capacity − c), or rate c (1 − c / capacity).")
    method = form.choice("method", "Method", _METHODS, "The direct one is faster, and more accurate.", inline=True)
    form.number("start", "Start of the process", "The memory starts then. By default, at the first frame.", "0")
    with st.expander("More settings"):
        if method == "pinn":
            form.choice("recipe", "Training", _RECIPES, "The published recipe starts from scratch, and takes minutes.")
            form.number("steps", "Training steps", "By default, those of the recipe.", "10000", whole=True)
            form.number("seed", "Seed", "For the networks' first weights and the batches.", "0", whole=True)
        form.choice("edges", "Edges", _EDGES, "Whether material can enter or leave the field of view.")
        form.assignments("fix", "Hold parameters", "Any of alpha, D, rate, capacity, immobile and fading.", "alpha=1")
        form.span("window", "Times to fit", "Earlier times still count towards the memory.")
    scattered = method == "direct" and any(isinstance(data, Scattered) for data in bench.data)
    return "These points form no grid: choose the PINN, which takes scattered points." if scattered else ""


def show(view: View) -> None:
    result: DiffusionResult = view.result
    curve, profiles = st.columns(2)
    with curve:
        plot, fits = st.empty(), charts.answers(result)
        if view.bench and result.method == "direct":
            help = "Train the paper's networks on the same data."
            if other := view.bench.also(view, "Overlay the PINN", help, method="pinn"):
                fits[charts.METHODS["pinn"]] = other
        if len(fits) > 1:
            st.caption(plain("; ".join(f"{name}: α = {fit.parameters['alpha']}" for name, fit in fits.items())))
        plot.altair_chart(charts.diffusivity_chart(fits, view.truth), width="stretch")
    profiles.altair_chart(charts.profile_chart(result), width="stretch")
    tools = {
        "Data and fit": _fields,
        "Other explanations": _explanations,
        "Predict": _predict,
        "Effect of noise": _study,
    }
    tool_tabs(tools | ({"Training": _training} if result.trace else {}), view, f"{view.key}:tool")


def _position(label: str, values: np.ndarray, first: int, key: str) -> int:
    return st.select_slider(label, range(len(values)), first, lambda i: f"{values[i]:.5g}", key=f"{key}:{len(values)}")


@st.fragment
def _fields(view: View) -> None:
    result: DiffusionResult = view.result
    t, space = result.solution.t, result.solution.space
    frame = _position("Time", t, len(t) // 2, f"{view.key}:frame")
    depth = _position("z", space[2], len(space[2]) // 2, f"{view.key}:depth") if len(space) > 2 else None
    plots = list(charts.contours(result, frame, depth).values())
    if len(space) == 1:  # The contours then show all times, and the slider chooses a profile.
        plots.insert(0, charts.profile_chart(result, frame).properties(height=300))
    chart_grid(plots, columns=3 if len(space) > 1 else 2)


def _explanations(view: View) -> None:
    explanations = view.result.verdict.explanations
    if not explanations:
        st.caption("None were tried, because α was held or the model does not describe the data.")
        return
    st.caption("A lower score is better: it is χ² above the winner's, with a price of 9 on each parameter.")
    table(
        [
            {"Explanation": title(each).capitalize(), "α": f"{each.alpha:.3f}", "Score": f"{each.handicap:,.1f}"}
            for each in explanations
        ]
    )


def _predict(view: View) -> None:
    result: DiffusionResult = view.result
    start, last = result.solution.mesh[[0, -1]]
    plot, side = st.columns([3, 2])
    with side:
        form, usual = Form(f"{view.key}:predict", {}), start + 3 * (last - start)
        until = form.number("until", "Simulate until", "By default, three times the record's duration.", f"{usual:.4g}")
        if form.problems:
            raise FraccoreError(form.problems[0])
        field = simulate_diffusion(result, np.linspace(start, usual if until is None else until, _PREDICTED_FRAMES))
        frame = _position("Time", field.t, len(field.t) - 1, f"{view.key}:predicted") if len(field.space) > 1 else -1
        if result.verdict.edges == "open":
            st.caption("After the last frame, the edges keep their last values.")
        name = f"{file_stem(result)}-prediction.npz"
        download("Prediction", lambda: to_npz(field.t, field.space, c=field.values), name, f"{view.key}:prediction")
    plot.altair_chart(charts.prediction_chart(result, field, frame), width="stretch")


def _study(view: View) -> None:
    result: DiffusionResult = view.result
    st.caption(
        "The paper's figure 2, for this experiment: the fitted model is taken as the truth, and its frames are "
        f"fitted again with {', '.join(f'{100 * level:g}' for level in LEVELS)} % noise, one draw each."
    )
    both = st.toggle("Include the PINN, which takes a few minutes", key=f"{view.key}:both")
    methods = ("direct", "pinn") if both else ("direct",)
    study = session.on_request(
        f"{view.key}:study",
        "Run the study",
        lambda monitor: noise_study(result, methods=methods, monitor=monitor),
        (dict(result.parameters), methods),
    )
    if study:
        chart_grid(list(charts.study_charts(study).values()), columns=3)
        download("Errors", lambda: to_csv(study.rows()), f"{file_stem(result)}-noise.csv", f"{view.key}:errors")


def _training(view: View) -> None:
    chart_grid(list(trace_charts(view.result.trace).values()))
