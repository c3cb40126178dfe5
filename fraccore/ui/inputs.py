"""The data of a page: a sample, or the visitor's own files."""

from dataclasses import dataclass
from typing import Any

import streamlit as st

from fraccore.data import Origin
from fraccore.files import Upload
from fraccore.samples import Sample, samples
from fraccore.ui.hosting import is_private
from fraccore.ui.reading import reading_panel, template_button
from fraccore.ui.text import plain
from fraccore.ui.widgets import download

_MOST_HOSTED_FILES = 6


@dataclass(frozen=True)
class Input:
    upload: Upload
    reading: dict[str, Any]
    data: Any  # None while the file cannot be read

    @property
    def origin(self) -> Origin:
        return Origin(self.upload.name, self.reading)


def choose_data(job: str) -> tuple[list[Input], Sample | None, dict[str, str]]:
    """Returns the inputs, the sample if that is what they are, and the part of a link that selects it."""
    uploads = uploaded(job, "Your files", "An instrument's export, a table or an array, as it was saved.")
    sample, link = None, dict[str, str]()
    if not uploads:
        sample, upload, link = _sample(job)
        uploads = [upload]
    places = st.tabs([plain(upload.name) for upload in uploads]) if len(uploads) > 1 else [st.container()]
    inputs = []
    for number, (place, upload) in enumerate(zip(places, uploads, strict=True)):
        with place:
            data, reading = reading_panel(upload, job, f"{job}:file{number}")
        inputs.append(Input(upload, reading, data))
    with st.container(horizontal=True):
        template_button(job, f"{job}:template")
        if sample:
            download("This sample", uploads[0].content, uploads[0].name, f"{job}:sample-file")
    return inputs, sample, link


def uploaded(key: str, label: str, help: str) -> list[Upload]:
    """An uploader whose files outlive a visit to another page, which Streamlit's own do not."""
    state = st.session_state
    widget = f"{key}:uploader{state.get(f'{key}:removals', 0)}"

    def take() -> None:
        known = {(old.name, old.content): old for old in state.get(f"{key}:uploads", [])}
        files = [(file.name, file.getvalue()) for file in state[widget]]
        state[f"{key}:uploads"] = [known.get(file) or Upload(*file) for file in files]

    in_widget = st.file_uploader(label, accept_multiple_files=True, key=widget, on_change=take, help=help)
    uploads = state.get(f"{key}:uploads", [])
    if uploads and not in_widget:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text("Using " + ", ".join(upload.name for upload in uploads))
            st.button("Remove", key=f"{key}:remove", on_click=replace_uploads, args=(key, []))
    if not is_private() and len(uploads) > _MOST_HOSTED_FILES:
        st.warning(f"This shared server takes {_MOST_HOSTED_FILES} files at a time, so the later ones are not used.")
        return uploads[:_MOST_HOSTED_FILES]
    return uploads


def replace_uploads(key: str, uploads: list[Upload]) -> None:
    """A callback. The only way to empty an uploader is to give it a new key."""
    st.session_state[f"{key}:uploads"] = uploads
    st.session_state[f"{key}:removals"] = st.session_state.get(f"{key}:removals", 0) + 1


def _sample(job: str) -> tuple[Sample, Upload, dict[str, str]]:
    known, asked = {sample.file: sample for sample in samples(job)}, st.query_params
    index = list(known).index(asked["sample"]) if asked.get("sample") in known else 0
    file = st.selectbox(
        "Or try a sample (synthetic)", list(known), index, lambda file: known[file].title,
        key=f"{job}:sample", persist_state="session",
    )  # fmt: skip
    sample, link = known[file], {"sample": file}
    st.caption(plain(sample.description))
    if sample.noise is None:
        return sample, sample.upload(), link
    linked = asked.get("noise", "") if asked.get("sample") == file else ""
    level = min(int(linked), 100) if linked.isdecimal() and len(linked) < 4 else round(100 * sample.noise["level"])
    percent = st.slider(
        f"Noise on the {'source' if sample.noise['on'] == 'source' else 'field'}", 0, 100, level, format="%d %%",
        help="Gaussian, as a share of the standard deviation.", key=f"{job}:{file}:noise", persist_state="session",
    )  # fmt: skip
    return sample, sample.upload(percent), link | {"noise": str(percent)}
