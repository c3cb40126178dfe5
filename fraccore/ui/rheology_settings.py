"""The settings of the rheology page, and its ways of fitting several tests."""

from collections.abc import Mapping, Sequence
from typing import Any

import streamlit as st

from fraccore.charts.rheology import master_charts
from fraccore.charts.schematic import schematic
from fraccore.data import Ambiguous, FraccoreError, Monitor
from fraccore.export.tables import to_csv
from fraccore.files import Upload, read_measurements
from fraccore.jobs import Outcome, attempt, fit_alike, fit_data
from fraccore.rheology import CATALOGUE, master_curve
from fraccore.rheology.catalogue import GEL
from fraccore.rheology.fit import why_no_pinn
from fraccore.rheology.loading import loading_of
from fraccore.rheology.model import Model
from fraccore.ui import session
from fraccore.ui.inputs import Input, replace_uploads
from fraccore.ui.rheology import INITIAL_STATES
from fraccore.ui.text import plain
from fraccore.ui.widgets import chart_grid, download
from fraccore.ui.workbench import Work, Workbench


def settings(bench: Workbench) -> str:
    """Draw the widgets. Returns the reason why they cannot be fitted, if there is one."""
    form, tests = bench.form, [data.test for data in bench.data]
    methods = {"direct": "Direct", "pinn": "Neural network (PINN)"}
    method = form.choice(
        "method", "Method", methods, "The direct fit is faster, and takes any model and test.", inline=True
    )
    model = _model(bench) if method == "direct" else Model.of(GEL)
    blocked = [why_no_pinn([test], GEL) for test in tests] if method == "pinn" else []
    if isinstance(model, Model):
        st.altair_chart(schematic(model.network), width="content")
    questions = [attempt(loading_of, data, None, None, None) for data in bench.data if data.test == "history"]
    question = next((str(one).partition(":")[0] for one in questions if isinstance(one, Ambiguous)), "")
    if question:
        _initial(bench)
    with st.expander("More settings"):
        form.span("window", "Window (s or rad/s)", "The range to fit. Either end may be empty.")
        form.number("start", "Start of the loading (s)", "If the file's clock does not start with the test.")
        if isinstance(model, Model):
            names = list(filter(None, model.names))
            form.assignments("fix", "Hold", f"In SI units. The parameters are {', '.join(names)}.", f"{names[0]}=1000")
            form.assignments("bound", "Bound", "Keep parameters in ranges.", f"{names[0]}=100:1e4", spans=True)
        if "history" in tests:
            channels = {None: "from the data", "strain": "strain", "stress": "stress"}
            form.choice("imposed", "Imposed channel", channels, "The one that the instrument controlled.")
            if not question:
                _initial(bench)
            preloads = {"auto": "if the data call for one", "fit": "always", "none": "never"}
            form.choice("preload", "Fit a preload", preloads, "An unknown offset in the response.")
        if method == "pinn":
            form.choice("recipe", "Recipe", ("improved", "published"), "The published one is slower and less reliable.")
            form.number("steps", "Training steps", "By default 12,000, or 100,000 as published.", "12000", whole=True)
            form.number("seed", "Seed", "For the networks' first weights.", "0", whole=True)
    if question and not {"initial", "start"} & set(form.values):
        blocked.append(f"{question}: say above what that first value is.")
    if isinstance(model, FraccoreError):
        blocked.append(str(model))
    return next(filter(None, blocked), "")


def _model(bench: Workbench) -> Model | FraccoreError | None:
    form = bench.form
    titles = {None: "Rank them all, and pick the simplest", "own": "My own network"}
    names = {name: titles.get(name, str(name)) for name in (None, *CATALOGUE, "own")}
    name = form.choice("model", "Model", names, "A network of springs, dashpots and springpots.")
    if name == "own":
        example = "(springpot - spring) | dashpot"
        name = form.text("network", "Network", "Join elements with - in series and | in parallel.", example) or example
    return name and attempt(Model.of, name)


def _initial(bench: Workbench) -> None:
    bench.form.choice("initial", "The first strain is", INITIAL_STATES, "It matters when it is far from zero.")


def several(bench: Workbench) -> Work:
    """Ask how several files are to be fitted."""
    ways = {"each": "Each on its own", "alike": "Each, with one model for all", "joint": "Jointly, as one material"}
    if len(bench.data) > 1:
        bench.form.choice("together", "Fit the files", ways, "Samples to compare, or tests and replicates to pool.")

    def work(inputs: Sequence[Input], values: Mapping[str, Any], monitor: Monitor) -> list[Outcome]:
        keywords = dict(values)
        together = keywords.pop("together", "each")
        if keywords.get("model") == "own":
            keywords["model"] = keywords.pop("network", "(springpot - spring) | dashpot")
        data, origins = [one.data for one in inputs], [one.origin for one in inputs]
        if together == "joint":
            return [fit_data("rheology", data, keywords, origins, bench.cache, monitor)]
        if together == "alike":
            return fit_alike(data, keywords, origins, monitor)
        return bench.fit_each(inputs, keywords, monitor)

    return work


def superposition(bench: Workbench) -> None:
    """Offer a master curve when the files hold isotherms."""
    files = [
        (one.upload, {name: value for name, value in one.reading.items() if name != "block"}) for one in bench.inputs
    ]
    if st.session_state.get("isotherms", (None,))[0] != files:
        found = [
            attempt(lambda upload=upload, reading=reading: read_measurements(upload, **reading))
            for upload, reading in files
        ]
        st.session_state["isotherms"] = files, [one for blocks in found if isinstance(blocks, tuple) for one in blocks]
    isotherms = [one for one in st.session_state["isotherms"][1] if one.temperature is not None]
    temperatures = sorted({one.temperature for one in isotherms})
    if len(temperatures) < 2:
        return
    with st.expander(f"Master curve from {len(isotherms)} isotherms", expanded=True):
        reference = st.selectbox(
            "Reference temperature (°C)", temperatures, len(temperatures) // 2, "{:.4g}".format, width=260
        )
        master = session.on_request(
            "master", "Superpose", lambda _: master_curve(isotherms, reference), (files, reference)
        )
        if master:
            (st.success if master.adequate else st.warning)("  \n".join(map(plain, master.findings())))
            chart_grid(master_charts(master))
            curve = Upload("master-curve.csv", to_csv(master.curve_rows()).encode())
            with st.container(horizontal=True):
                st.button("Use the master curve as the data", on_click=replace_uploads, args=("rheology", [curve]))
                download("Master curve", curve.content, curve.name, "master:curve")
                download("Shift factors", to_csv(master.shift_rows()), "shift-factors.csv", "master:shifts")
