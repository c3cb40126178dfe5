"""Small pieces of display."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from fraccore.data import FraccoreError
from fraccore.jobs import attempt
from fraccore.ui.text import plain


def table(rows: Sequence[Mapping[str, Any]]) -> None:
    """A short table in which every cell stays text."""
    if rows:
        st.table(
            pd.DataFrame([{plain(name): plain(cell) for name, cell in row.items()} for row in rows]),
            border="horizontal",
            hide_index=True,
        )


def chart_grid(charts: Sequence[Any], columns: int = 2) -> None:
    """Charts side by side, which stack in a narrow window."""
    for first in range(0, len(charts), columns):
        for place, chart in zip(st.columns(columns), charts[first : first + columns], strict=False):
            place.altair_chart(chart, width="stretch")


def download(label: str, content: Any, name: str, key: str, help: str | None = None) -> None:
    """`content` may be a function, which is called only on a click."""
    st.download_button(label, content, name, key=key, help=help, on_click="ignore", icon=":material/download:")


def tool_tabs(tools: Mapping[str, Callable[[Any], None]], argument: Any, key: str) -> None:
    """Tabs of which only the open one does its work, and whose errors stay inside them."""
    for tab, tool in zip(st.tabs(list(tools), key=key, on_change="rerun"), tools.values(), strict=True):
        if tab.open:
            with tab:
                if isinstance(error := attempt(tool, argument), FraccoreError):
                    st.error(plain(error))
