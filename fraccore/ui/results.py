"""The parts of a result that every job shows in the same way."""

from collections.abc import Mapping, Sequence

import streamlit as st

from fraccore.data import Result
from fraccore.export import command_line, compare, exports, python_lines, to_csv
from fraccore.export.bundle import file_stem
from fraccore.export.tables import readable_parameters
from fraccore.ui.text import plain
from fraccore.ui.widgets import download, table

_DOWNLOADS = {
    "-report.html": ("Report", "One HTML file with the figures and a methods paragraph. It works offline."),
    ".fraccore": ("Saved fit", "The data, settings and result, to reopen under Saved fits or with fraccore.load."),
    "-parameters.csv": ("Parameters", "CSV"),
    "-curves.csv": ("Curves", "CSV, with their bands"),
    ".json": ("JSON", "The parameters and curves, as the command line prints them"),
    "-figures.zip": ("Figures", "SVG, PDF and 300 dpi PNG"),
}


def summary(result: Result, truth: Mapping[str, float] | None = None) -> None:
    """The verdict, the equation, the parameters and the notes."""
    verdict = "  \n".join(map(plain, result.findings()))
    if result.adequate:
        st.success(verdict, icon=":material/check_circle:")
    else:
        st.warning(verdict, icon=":material/warning:")
    st.latex(result.latex())
    table(readable_parameters(result, truth))
    for warning in result.warnings:
        st.caption(f":material/info: {plain(warning)}")
    timing = "From the cache" if result.cached else f"Fitted in {float(f'{result.seconds:.2g}'):g} s"
    st.caption(plain(f"{timing} · {result.method} method · {result.device} · {result.file}"))


def take_away(result: Result, key: str) -> None:
    st.subheader("Take it with you", anchor=False)
    with st.container(horizontal=True):
        for ending, make in exports(result).items():
            title, help = _DOWNLOADS[ending]
            download(title, make, file_stem(result) + ending, f"{key}:{ending}", help)
    with st.expander("Methods, and the lines that reproduce this fit"):
        st.markdown(plain(result.methods()))
        st.code(command_line(result), "bash", wrap_lines=True)
        st.code(python_lines(result), "python", wrap_lines=True)


def one_of(results: Sequence[Result], key: str) -> Result:
    """Compare several fits in one table, and let the user pick the one to look into."""
    if len(results) == 1:
        return results[0]
    rows = compare(results, readable=True)
    st.dataframe(rows, hide_index=True)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        titles = [f"{number}. {row['file']}" for number, row in enumerate(rows, 1)]
        chosen = st.selectbox("Show the fit of", titles, key=f"{key}:shown", persist_state="session")
        download("Comparison", lambda: to_csv(compare(results)).encode("utf-8-sig"), "comparison.csv", f"{key}:table")
    return results[titles.index(chosen)]
