"""The pages, and the frame around each of them."""

import streamlit as st

from fraccore._folders import app_folder
from fraccore.data import FraccoreError
from fraccore.jobs import attempt
from fraccore.ui.hosting import start_server_once
from fraccore.ui.text import plain

PAGES = {
    "home": ("Home", ":material/home:"),
    "rheology": ("Rheology", ":material/waves:"),
    "diffusion": ("Diffusion", ":material/blur_on:"),
    "discovery": ("Discovery", ":material/function:"),
    "fits": ("Saved fits", ":material/folder_open:"),
}
# The browser would fetch a Material icon for the tab from Google.
_ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16" fill="none" stroke="#1783C4" stroke-width="1.6">
<path d="M0 8h3l5-5 5 5h3h-3l-5 5-5-5"/></svg>"""
_STYLE = """<style>
.stMainBlockContainer {max-width: 84rem; padding: 4.5rem 4% 4rem}
.katex-display {overflow: auto hidden; padding: 0.3rem 0}
.st-key-outcome {min-height: 60vh}
</style>"""


def page(name: str) -> st.Page:
    title, icon = PAGES[name]
    return st.Page(app_folder() / "pages" / f"{name}.py", title=title, icon=icon, url_path=name, default=name == "home")


def run_page() -> None:
    st.html(_STYLE)
    start_server_once()
    if isinstance(error := attempt(_navigation().run), FraccoreError):
        st.error(plain(error))


def enter() -> None:
    """Call this first in every page. On a server's first visit, Streamlit runs a deep link without app.py."""
    if "navigated" not in st.session_state:
        _navigation()
        st.rerun()


def _navigation() -> st.Page:
    st.session_state["navigated"] = True
    st.set_page_config(page_title="fraccore", page_icon=_ICON, layout="wide")
    return st.navigation([page(name) for name in PAGES], position="top")
