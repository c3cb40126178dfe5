"""The frame of a job's page: data, model, result."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import streamlit as st

from fraccore._runtime import device_kinds, on_device
from fraccore.data import FraccoreError, Monitor, Result, portion
from fraccore.jobs import Outcome, attempt, fit_data
from fraccore.ui import session
from fraccore.ui.form import Form, from_link, to_link
from fraccore.ui.hosting import require_affordable
from fraccore.ui.inputs import Input, choose_data
from fraccore.ui.navigation import enter
from fraccore.ui.results import one_of, summary, take_away
from fraccore.ui.text import plain

Work = Callable[[Sequence[Input], Mapping[str, Any], Monitor], list[Outcome]]

_SCROLL = """<script>/* {} */
setTimeout(() => document.getElementById("result")?.scrollIntoView({{behavior: "smooth"}}), 600)
</script>"""


@dataclass(frozen=True)
class View:
    """A result as a page shows it. A saved fit has one too."""

    result: Any
    key: str  # a prefix for widgets
    truth: Mapping[str, Any] | None = None  # of a sample
    bench: "Workbench | None" = None  # while the result is that of the page's present data and settings


class Workbench:
    """Draws the title and the data. The page then draws its settings with `form` inside `model`, and calls `fit`."""

    def __init__(self, job: str, title: str, introduction: str) -> None:
        enter()
        st.title(title, anchor=False)
        st.markdown(introduction)
        data, self.model = st.columns([3, 2], border=True)
        with data:
            st.subheader("1. Data", anchor=False)
            self.inputs, self.sample, self._link = choose_data(job)
        self.model.subheader("2. Model", anchor=False)
        self.job, self.cache, source = (
            job,
            session.cache_for(self.sample is not None),
            self._link.get("sample", "upload"),
        )
        # A link counts once, on arrival: after that the address follows the page, not the other way round.
        if f"{job}:arrival" not in st.session_state:
            linked = from_link(st.query_params.get("fit")) if st.query_params.get("sample") == source else None
            st.session_state[f"{job}:arrival"], st.session_state[f"{job}:refit"] = {source: linked}, linked is not None
        preset = st.session_state[f"{job}:arrival"].get(source)
        self.form = Form(f"{job}:{source}", (self.sample.settings if self.sample else {}) if preset is None else preset)

    @property
    def data(self) -> list[Any]:
        """What has been read."""
        return [one.data for one in self.inputs if one.data is not None]

    def fit(self, show: Callable[[View], None], *, blocked: str = "", work: Work | None = None) -> None:
        """Draw the Fit button, and then the progress or the result, whose own charts `show` draws.

        `blocked` says why these settings cannot be fitted. `work` replaces fitting each file on its own.
        """
        inputs, settings = [one for one in self.inputs if one.data is not None], dict(self.form.values)
        state = [(one.upload, one.reading) for one in inputs], settings, self.sample
        problems = [*self.form.problems, *filter(None, [blocked])]
        with self.model:
            device = st.selectbox("Device", device_kinds(), key="device") if len(device_kinds()) > 1 else None
            for problem in problems:
                st.warning(plain(problem))
            ready = bool(inputs) and not problems
            clicked = st.button("Fit", key=f"{self.job}:fit", type="primary", width="stretch", disabled=not ready)
        st.subheader("3. Result", anchor="result")
        scroller = st.empty()
        if (st.session_state.pop(f"{self.job}:refit", False) or clicked) and ready:
            # The number makes each script a new element, so that the browser runs it.
            scroller.html(_SCROLL.format(time.monotonic()), unsafe_allow_javascript=True)
            for one in inputs:
                require_affordable(one.data)
            task = on_device(device)(work or self.fit_each)
            session.start(self.job, lambda monitor: task(inputs, settings, monitor), state)
        run = session.desk().runs.get(self.job)
        current = run is not None and run.inputs == state
        link = self._link | ({"fit": to_link(settings)} if self.sample and current else {})
        if link != st.query_params.to_dict():
            st.query_params.from_dict(link)
        if run is None:
            st.caption(
                "Press Fit. No starting guess is needed." if ready else "Settle the question above, then press Fit."
            )
            return
        with st.container(key="outcome"):
            if session.watch(self.job):
                self._show(run.outcome, run.inputs, current, show)

    def refit(self, **settings: Any) -> None:
        """A callback that moves the widgets of `settings` and presses Fit."""
        for name, value in settings.items():
            self.form.set(name, value)
        st.session_state[f"{self.job}:refit"] = True

    def also(self, view: View, button: str, help: str, **changes: Any) -> Any:
        """A button that fits the data of `view` again with other settings, to overlay. None removes a setting."""
        (shown,) = [one for one in self.inputs if one.origin in view.result.origins][:1]
        settings = {name: value for name, value in {**view.result.settings, **changes}.items() if value is not None}

        def work(monitor: Monitor) -> Result:
            return fit_data(self.job, shown.data, settings, [shown.origin], self.cache, monitor)

        return session.on_request(f"{self.job}:also", button, work, (shown.upload, shown.reading, settings), help)

    def fit_each(self, inputs: Sequence[Input], settings: Mapping[str, Any], monitor: Monitor) -> list[Outcome]:
        shares = [portion(monitor, index / len(inputs), (index + 1) / len(inputs)) for index in range(len(inputs))]
        pairs = zip(inputs, shares, strict=True)
        return [
            attempt(fit_data, self.job, one.data, settings, [one.origin], self.cache, share) for one, share in pairs
        ]

    def _show(self, outcomes: Sequence[Outcome], state: Any, current: bool, show: Callable[[View], None]) -> None:
        files, _, sample = state
        if not current:
            st.warning(
                "This result is stale: the data or the settings have changed. Press Fit.", icon=":material/history:"
            )
        for (upload, _), outcome in zip(files, outcomes, strict=False):
            if isinstance(outcome, FraccoreError):
                st.error(plain(f"{upload.name}: {outcome}"))
        if results := [outcome for outcome in outcomes if isinstance(outcome, Result)]:
            view = View(one_of(results, self.job), self.job, sample and sample.truth, self if current else None)
            show_view(view, show)
            if sample and current:
                st.caption("The address of this page is a link to this sample, with these settings.")


def show_view(view: View, show: Callable[[View], None]) -> None:
    summary(view.result, view.truth)
    show(view)
    take_away(view.result, view.key)
