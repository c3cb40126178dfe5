"""The charts and tools under a rheology result."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from fraccore.charts import rheology as charts
from fraccore.charts.schematic import schematic
from fraccore.charts.training import trace_charts
from fraccore.data import Ambiguous, FraccoreError, Measurement
from fraccore.export.tables import curve_rows, to_csv
from fraccore.files import read_loading, read_measurement
from fraccore.rheology import CATALOGUE, RheologyResult, material_card, predict, prony_series, relaxation_spectrum
from fraccore.rheology.cards import STRESS_UNITS
from fraccore.rheology.catalogue import GEL
from fraccore.rheology.predict import CURVE_TESTS
from fraccore.samples import sample_file
from fraccore.ui.form import Form
from fraccore.ui.inputs import uploaded
from fraccore.ui.reading import reading_panel
from fraccore.ui.text import plain
from fraccore.ui.widgets import chart_grid, download, table, tool_tabs
from fraccore.ui.workbench import View

INITIAL_STATES = {
    None: "zero, at rest",
    "step": "a sudden step from zero",
    "ramp": "a point on a ramp from zero",
    "offset": "an offset to subtract",
    "length": "the specimen's length",
}


def show(view: View) -> None:
    result = view.result
    if result.simpler and view.bench:
        _offer(view, result.simpler, f"Fit the simpler model, {result.simpler}")
    chart_grid([chart for title, chart in charts.figures(result).items() if title.startswith(("Data", "Residuals"))])
    tools = {
        "Relaxation modulus": _modulus,
        "Other models": _rivals,
        "Predict a test": _predict,
        "Prony series": _prony,
    }
    tool_tabs(tools | ({"Training": _training} if result.trace else {}), view, f"{view.key}:tool")


def _offer(view: View, model: str, title: str) -> None:
    assert view.bench
    changes = {"model": model} if model in CATALOGUE else {"model": "own", "network": model}
    st.button(
        plain(title), key=f"{view.key}:{title}", on_click=view.bench.refit, kwargs=changes | {"fix": "", "bound": ""}
    )


def _modulus(view: View) -> None:
    result: RheologyResult = view.result
    fits = {"direct fit" if result.method == "direct" else "PINN": result}
    plot, side = st.columns([3, 2])
    with side:
        st.altair_chart(schematic(result.material.model.network), width="content")
        if view.bench and result.imposed in (("strain",), ("stress",)):
            name, method = ("PINN", "pinn") if result.method == "direct" else ("direct fit", "direct")
            changes = {"method": method, "model": GEL} | ({} if result.model == GEL else {"fix": None, "bound": None})
            if other := view.bench.also(
                view, f"Overlay the {name}", "Fit the same data by the other method.", **changes
            ):
                fits[name] = other
        measured = _measured_modulus(view)
        if measured:
            errors = {name: predict(fit, measured).relative_error or 0 for name, fit in fits.items()}
            table(
                [
                    {"Against the measured curve": name, "Relative error": f"{100 * error:.2g} %"}
                    for name, error in errors.items()
                ]
            )
    plot.altair_chart(charts.modulus_chart(fits, measured), width="stretch")


def _measured_modulus(view: View) -> Measurement | None:
    files = uploaded(f"{view.key}:measured", "A measured relaxation curve to compare with", "It is not fitted.")
    if files:
        with st.expander("What was read"):
            data = reading_panel(files[0], "rheology", f"{view.key}:measured")[0]
        if isinstance(data, Measurement) and data.test == "relaxation":
            return data
        st.warning("That file was not read as a relaxation curve: see what was read.")
    elif view.truth and "relaxation_file" in view.truth:
        return read_measurement(sample_file(view.truth["relaxation_file"]))
    return None


def _rivals(view: View) -> None:
    result: RheologyResult = view.result
    if not result.ranking:
        st.caption("The model was named, so no others were tried.")
        if view.bench:
            st.button("Rank all models", on_click=view.bench.refit, kwargs={"model": None, "method": "direct"})
        return
    st.caption("A lower score is better, and under 4 is a tie. Each parameter has to earn its place.")
    rows = [
        {
            "Model": rival.model,
            "Parameters": rival.parameters,
            "Misfit": f"{100 * rival.misfit:.3g} %",
            "Score": f"{rival.score:,.1f}",
        }
        for rival in result.ranking
    ]
    if view.bench:
        with st.container(horizontal=True):
            for rival in result.ranking[1:6]:
                _offer(view, rival.model, f"Fit {rival.model}")
    table(rows)


def _predict(view: View) -> None:
    plot, side = st.columns([3, 2])
    form, key = Form(f"{view.key}:predict", {}), f"{view.key}:predict"
    with side:
        sources = {
            **{test: f"a {test} test" for test in CURVE_TESTS},
            "measured": "a measured test, to compare",
            "loading": "the response to a loading",
        }
        test: Any = form.choice(
            "test", "Predict", sources | {"oscillation": "a frequency sweep"}, "From the fitted network."
        )
        if test in ("measured", "loading"):
            files = uploaded(key, "The file", "A loading has a time column, and a strain or a stress.")
            if not files:
                return
            test = read_loading(files[0]) if test == "loading" else reading_panel(files[0], "rheology", key)[0]
            if test is None:
                return
        history = isinstance(test, Measurement) and test.test == "history"
        initial = (
            form.choice("initial", "The first value is", INITIAL_STATES, "If it is far from zero.") if history else None
        )
        try:
            prediction = predict(view.result, test, initial=initial)
        except Ambiguous:
            st.info("The loading starts far from zero: say what its first value is.")
            return
        if prediction.relative_error is not None:
            logarithmic = "" if prediction.log_error is None else f", or {prediction.log_error:.2g} in log₁₀ (RMS)"
            st.markdown(f"The prediction is off by **{100 * prediction.relative_error:.2g} %**{logarithmic}.")
        download("Prediction", _csv(lambda: curve_rows(prediction.curves)), "prediction.csv", f"{key}:csv")
    plot.altair_chart(charts.prediction_chart(prediction, view.result), width="stretch")


def _prony(view: View) -> None:
    result, key = view.result, f"{view.key}:prony"
    plot, side = st.columns([3, 2])
    with side:
        form = Form(key, {})
        window = form.span(
            "window", "Times to cover (s)", "By default, those of the data.", "{:.3g}:{:.3g}".format(*result.covered)
        )
        percent = form.number("tolerance", "Largest error (%)", "Against the fitted modulus.", "1")
        poisson = form.number("poisson", "Poisson's ratio", "Only the material cards need it.", "0.49")
        unit = form.choice("unit", "Unit of stress in the cards", list(STRESS_UNITS), "Time is in s.")
        if form.problems:
            raise FraccoreError(form.problems[0])
        series, spectrum = (
            prony_series(result, window, 0.01 if percent is None else percent / 100),
            relaxation_spectrum(result),
        )
        st.markdown(f"**{len(series.times)} terms** stay within {100 * series.error:.2f} % of the fit.")
        with st.container(horizontal=True):
            download("Terms", _csv(series.rows), "prony.csv", f"{key}:csv")
            download(
                "Spectrum", _csv(lambda: curve_rows({"relaxation_spectrum": spectrum})), "spectrum.csv", f"{key}:H"
            )
            for title, name in (("Abaqus", "material.inp"), ("ANSYS", "material.mac")) if series.unit == "Pa" else ():
                card = material_card(series, title.lower(), 0.49 if poisson is None else poisson, unit)
                download(f"{title} card", card, name, f"{key}:{title}")
    plot.altair_chart(charts.spectrum_chart(spectrum, series), width="stretch")


def _training(view: View) -> None:
    chart_grid(list(trace_charts(view.result.trace).values()), columns=4)
    st.caption(plain(view.result.methods().rpartition(". ")[2]))


def _csv(rows: Callable[[], Any]) -> Callable[[], str]:
    return lambda: to_csv(rows())
