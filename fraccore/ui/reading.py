"""What was read from a file, and the widgets that change how it is read."""

import copy
import re
from collections.abc import Callable, Sequence
from typing import Any

import altair as alt
import streamlit as st

from fraccore.charts.preview import preview
from fraccore.data import Ambiguous, Field, FraccoreError, Measurement, Scattered
from fraccore.data.measurement import ROLES
from fraccore.files import Contents, Upload, open_file, template
from fraccore.files.casting import spoken
from fraccore.files.cells import parse
from fraccore.files.fields import field_outline, field_reading
from fraccore.files.hints import Outline, Part, Reading
from fraccore.files.layouts import USUAL_ROLES
from fraccore.files.measurements import measurement_outline, measurement_reading
from fraccore.files.misleading import REASONS
from fraccore.files.names import FIELD, MECHANICAL
from fraccore.files.specimen import DIMENSIONS
from fraccore.files.units import usual_units
from fraccore.ui.text import plain

Data = Measurement | Field | Scattered


def reading_panel(upload: Upload, job: str, key: str) -> tuple[Data | None, dict[str, Any]]:
    """Draw the panel. Returns the data, or None while they cannot be read, and the keywords that gave them."""
    reader = st.session_state.get(f"{key}:reader")
    if reader is None or reader.upload != upload:
        reader = st.session_state[f"{key}:reader"] = _Reader(upload, job, key)
    reader.refresh()
    # Fixed containers keep the widgets in their places, and so in focus, while questions come and go.
    with st.container():
        if len(reader.outline.blocks) > 1 and (reader.reading or "block" in reader.hints):
            reader.choose("Block", "block", "", reader.outline.blocks, reader.data.name if reader.data else None)
    with st.container():
        if reader.reading:
            _show(reader, reader.reading)
        elif isinstance(reader.error, Ambiguous):
            _ask(reader, reader.error)
        else:
            st.error(plain(str(reader.error)))
    if reader.contents:
        asks_block = isinstance(reader.error, Ambiguous) and reader.error.setting == "block"
        with st.expander("Columns and units", expanded=reader.data is None and not asks_block):
            _settings(reader)
    return reader.data, copy.deepcopy(reader.hints)


def template_button(job: str, key: str) -> None:
    """Offer the job's template files."""
    with st.popover("Template", icon=":material/download:", help="A CSV file to copy your own numbers into"):
        for test in ROLES if job == "rheology" else ("relaxation",):
            file = template(job, test)
            st.download_button(
                plain(file.name), file.content, file.name, "text/csv", f"{key}:{test}", on_click="ignore"
            )


class _Reader:
    """One visitor's file: parsed once, and read again only when they change a keyword."""

    def __init__(self, upload: Upload, job: str, key: str) -> None:
        self.upload, self.mechanical, self.key = upload, job == "rheology", key
        self.hints: dict[str, Any] = {}
        self.contents: Contents | None = None
        self.reading: Reading | None = None
        self.error: FraccoreError | None = None
        self.outline, self.stale = Outline((), ()), True
        self.charts: Sequence[alt.Chart | alt.LayerChart] = ()

    @property
    def data(self) -> Any:
        return self.reading and self.reading.data

    def refresh(self) -> None:
        if not self.stale:
            return
        keywords = {name: value for name, value in self.hints.items() if name != "decimal"}
        self.reading = self.error = None
        try:
            with st.spinner("Reading the file"):
                self.contents = self.contents or open_file(self.upload, self.hints.get("decimal"))
                self.outline = (measurement_outline if self.mechanical else field_outline)(self.contents, **keywords)
                self.reading = (measurement_reading if self.mechanical else field_reading)(self.contents, **keywords)
                self.charts = preview(self.data)
        except FraccoreError as error:
            self.error = error.with_traceback(None)
        self.stale = False

    def get(self, setting: str, entry: str = "") -> Any:
        return self.hints.get(setting, {}).get(entry) if entry else self.hints.get(setting)

    def set(self, setting: str, entry: str, value: Any) -> None:
        """Set a keyword, or one entry of it. An empty value hands it back to the file."""
        if entry:
            value = {name: given for name, given in (self.hints.get(setting, {}) | {entry: value}).items() if given}
        self.hints = {name: given for name, given in (self.hints | {setting: value}).items() if given}
        self.stale = True

    def reset(self) -> None:
        self.contents = None if "decimal" in self.hints else self.contents
        self.hints, self.stale = {}, True

    def bind(
        self, label: str, setting: str, entry: str, shown: object, convert: Callable = lambda value: value
    ) -> dict:
        """The arguments that tie a widget to a keyword. It starts afresh whenever what it shows changes."""
        key = f"{self.key}:{label}:{setting}:{entry}:{shown}"
        return {"key": key, "on_change": lambda: self.set(setting, entry, convert(st.session_state[key]))}

    def choose(
        self, label: str, setting: str, entry: str, options: Sequence[str], found: str | None = None, free: bool = False
    ) -> None:
        shown = self.get(setting, entry) or found or None
        options = list(dict.fromkeys([*options, *filter(None, [shown])]))
        index = options.index(shown) if shown else None
        st.selectbox(label, options, index, accept_new_options=free, **self.bind(label, setting, entry, shown))

    def write(self, label: str, setting: str, entry: str, example: str) -> None:
        given, ranged = self.get(setting, entry) or "", setting in ("axis", "crop")
        shown = given if isinstance(given, str) else ":".join("" if end is None else f"{end:.12g}" for end in given)
        st.text_input(
            label, shown, placeholder=example, **self.bind(label, setting, entry, shown, _span if ranged else str)
        )


def _span(text: str) -> Any:
    """ "0:280" or "0 to 280" as a pair. Anything else stays text, for the reader to refuse."""
    ends = [parse(end, ".,") for end in re.split(":| to ", text)]
    valid = len(ends) == 2 and all(end == "" or isinstance(end, float) for end in ends)
    return [None if end == "" else float(end) for end in ends] if valid else text


def _show(reader: _Reader, reading: Reading) -> None:
    for place, chart in zip(st.columns(len(reader.charts)), reader.charts, strict=True):
        place.altair_chart(chart, width="stretch")
    data, parts = reading.data, (_described(role, part) for role, part in reading.parts.items())
    size = f"{data.used.sum():,} rows, {data.test}" if reader.mechanical else " × ".join(map(str, data.values.shape))
    st.caption(plain(" · ".join([size, *parts])))
    if reader.mechanical:
        _left_out(reader, data)
    for note in data.notes:
        st.caption(plain(note))


def _described(role: str, part: Part) -> str:
    label = f"column {part.label}" if part.label.isdigit() else part.label or "as given"
    named = label if label.casefold() == spoken(role) else f"{spoken(role)}: {label}"
    return named + (f" [{part.unit}]" if part.unit not in ("", "1") else "")


def _left_out(reader: _Reader, data: Measurement) -> None:
    counts, kept = data.omissions(), reader.get("keep") or []
    for name, reason in REASONS.items():
        if reason in counts or name in kept:
            label = f"Leave out each row where {reason}" + (f" ({counts.pop(reason):,})" if reason in counts else "")
            toggled = [other for other in REASONS if (other in kept) != (other == name)]
            st.checkbox(label, name not in kept, **reader.bind(name, "keep", "", kept, lambda _, to=toggled: to))
    for reason, count in counts.items():
        st.caption(f"{count:,} {'row is' if count == 1 else 'rows are'} left out, since {reason}.")


def _ask(reader: _Reader, question: Ambiguous) -> None:
    cause = str(question).rpartition(": give ")[0] or str(question).rpartition(": ")[0]
    st.info(plain(f"{cause}."), icon=":material/help:")
    setting, entry = question.setting, question.key
    if setting in ("column", "unit"):
        entry = (MECHANICAL if reader.mechanical else FIELD).role(entry)
        label = f"Which {'one holds' if setting == 'column' else 'is the unit of'} the {spoken(entry)}?"
        reader.choose(label, setting, entry, question.choices, free=setting == "unit")
    elif setting == "axis":
        reader.write(f"What are the first and last {entry}?", setting, entry, "0 to 280")
    elif setting == "block":
        reader.choose("Which one is to be fitted?", setting, "", question.choices)
    elif question.choices:
        reader.choose(
            f"Which {'order of axes' if setting == 'layout' else setting} is it?", setting, "", question.choices
        )
    else:
        st.caption(f"Enter the {setting} below.")


def _settings(reader: _Reader) -> None:
    parts = dict(reader.reading.parts) if reader.reading else {}
    if reader.mechanical:
        test = reader.get("test") or (reader.data.test if reader.data else "")
        left, right = st.columns(2)
        with left:
            reader.choose("Test", "test", "", tuple(ROLES), test)
        with right:
            reader.choose(
                "Deformation", "deformation", "", ("shear", "tension"), reader.data and reader.data.deformation
            )
        usual = USUAL_ROLES.get(test, ())
    else:
        usual = ("t", "x", "value")
    for role in dict.fromkeys([*(parts or usual), *reader.hints.get("column", ()), *reader.hints.get("unit", ())]):
        _role(reader, role, parts.get(role, Part("", "")))
    if reader.mechanical:
        _specimen(reader, parts)
    else:
        _axes(reader, [name for name in "txyz" if name in (parts or usual)])
    st.button("Start over", key=f"{reader.key}:reset", on_click=reader.reset, disabled=not reader.hints)


def _role(reader: _Reader, role: str, part: Part) -> None:
    dimensions = (MECHANICAL if reader.mechanical else FIELD).dimensions[role]
    left, right = st.columns([3, 2])
    with left:
        found = part.label if part.label in reader.outline.labels else None
        reader.choose(spoken(role).capitalize(), "column", role, reader.outline.labels, found)
    with right:
        options = usual_units(dimensions[0]) if dimensions else ()
        reader.choose(f"Unit of {spoken(role)}", "unit", role, options, part.unit, free=True)


def _specimen(reader: _Reader, parts: dict[str, Part]) -> None:
    asked = reader.error.setting if isinstance(reader.error, Ambiguous) else ""
    if asked == "step" or reader.get("step"):
        reader.write("The strain or stress that was held", "step", "", "2 % or 50 Pa")
    raw = reader.data and reader.data.units
    if raw or asked == "specimen" or reader.get("specimen") or {"force", "displacement", "length"} & set(parts):
        st.caption("The specimen's length and section turn forces and displacements into stresses and strains.")
        for place, (name, dimension) in zip(st.columns(len(DIMENSIONS)), DIMENSIONS.items(), strict=True):
            with place:
                reader.write(name.capitalize(), "specimen", name, "mm²" if dimension == "area" else "mm")


def _axes(reader: _Reader, names: Sequence[str]) -> None:
    for setting, label, example in (("axis", "{} runs from", "first to last"), ("crop", "Crop {}", "low to high")):
        for place, name in zip(st.columns(len(names)), names, strict=True):
            with place:
                reader.write(label.format(name), setting, name, example)
    reader.write("Order in which the axes are stored", "layout", "", ",".join(names))
