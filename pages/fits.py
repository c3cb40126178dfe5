import datetime
import importlib

import streamlit as st

from fraccore.data import FraccoreError, Result
from fraccore.files.cache import DiskCache
from fraccore.files.saved import load
from fraccore.jobs import JOBS, attempt
from fraccore.ui.hosting import is_private
from fraccore.ui.inputs import uploaded
from fraccore.ui.navigation import enter
from fraccore.ui.results import one_of
from fraccore.ui.text import plain
from fraccore.ui.workbench import View, show_view

enter()
st.title("Saved fits", anchor=False)
st.markdown("Reopen fits without running them again, and compare them side by side.")
sources: list = list(uploaded("saved", "Saved fits (.fraccore)", "Every result has a Saved fit button that makes one."))
if is_private() and (entries := DiskCache().entries()):
    titles = {
        entry.path: f"{entry.file} · {JOBS[entry.job].name}, {entry.method} · "
        f"{datetime.datetime.fromtimestamp(entry.used):%d %b %H:%M} · {entry.finding}"
        for entry in entries
    }
    sources += st.multiselect(
        "Earlier fits on this machine", list(titles), format_func=titles.__getitem__, key="earlier"
    )
    with st.popover("Forget them all"):
        st.button("Delete all earlier fits from this machine", on_click=DiskCache().clear)

known = st.session_state.get("opened", {})
st.session_state["opened"] = opened = {source: known.get(source) or attempt(load, source) for source in sources}
for source, outcome in opened.items():
    if isinstance(outcome, FraccoreError):
        st.error(plain(f"{source.name}: {outcome}"))
if results := [outcome for outcome in opened.values() if isinstance(outcome, Result)]:
    result = one_of(results, "saved")
    show_view(View(result, "saved"), importlib.import_module(f"fraccore.ui.{JOBS[result.job].name}").show)
