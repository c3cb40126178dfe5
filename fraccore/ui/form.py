"""A page's settings. Each widget is one keyword of the job's verb, and survives a visit to another page."""

import contextlib
import json
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from fraccore.ui.text import plain


class Form:
    """Widgets start from `preset`. `values` gathers those that differ from the verb's default.

    A setting whose widget is not drawn is not passed, and one that cannot be read goes in `problems`.
    """

    def __init__(self, key: str, preset: Mapping[str, Any]) -> None:
        self._key, self._preset = key, preset
        self.values: dict[str, Any] = {}
        self.problems: list[str] = []

    def choice(
        self, name: str, label: str, options: Sequence[Any] | Mapping[Any, str], help: str, *, inline: bool = False
    ) -> Any:
        """One of `options`, the first being the default. A mapping gives each a label. `inline` shows them all."""
        titles = options if isinstance(options, Mapping) else {option: str(option) for option in options}
        values, preset = list(titles), self._preset.get(name)
        index = values.index(preset) if preset in values else 0
        if inline:
            value = st.radio(
                label, values, index, lambda one: plain(titles[one]), horizontal=True, **self._bind(name, help)
            )
        else:
            value = st.selectbox(label, values, index, titles.__getitem__, **self._bind(name, help))
        return self._keep(name, value, values[0])

    def choices(self, name: str, label: str, options: Sequence[str], help: str, *, free: bool = False) -> list[str]:
        """Any number of `options`, and with `free` any that the user types."""
        given = self._preset.get(name)
        preset = [str(one) for one in given if free or one in options] if isinstance(given, list | tuple) else []
        known = list(dict.fromkeys([*options, *preset]))
        return self._keep(
            name, st.multiselect(label, known, preset, accept_new_options=free, **self._bind(name, help)), []
        )

    def flag(self, name: str, label: str, help: str) -> bool:
        return self._keep(name, st.toggle(label, self._preset.get(name) is True, **self._bind(name, help)), False)

    def text(self, name: str, label: str, help: str, example: str = "") -> str | None:
        return self._typed(name, label, help, example, str)

    def number(self, name: str, label: str, help: str, example: str = "", *, whole: bool = False) -> Any:
        return self._typed(name, label, help, example, int if whole else _number)

    def span(self, name: str, label: str, help: str, example: str = "low:high") -> Any:
        return self._typed(name, label, help, example, _span)

    def assignments(self, name: str, label: str, help: str, example: str, *, spans: bool = False) -> Any:
        """Such as "alpha=1, rate=0.1", or with `spans` "alpha=0.5:1"."""

        def read(text: str) -> dict[str, Any]:
            pairs = [part.split("=") for part in text.replace(";", ",").split(",") if part.strip()]
            return {key.strip(): (_span if spans else _number)(value) for key, value in pairs}

        return self._typed(name, label, help, example, read)

    def set(self, name: str, value: Any) -> None:
        """Move a widget. Call it from a callback, before the widget is drawn."""
        st.session_state[f"{self._key}:{name}"] = value

    def _typed(self, name: str, label: str, help: str, example: str, read: Callable[[str], Any]) -> Any:
        text = st.text_input(label, _written(self._preset.get(name)), placeholder=example, **self._bind(name, help))
        try:
            return self._keep(name, read(text.strip()) if text.strip() else None, None)
        except ValueError:
            self.problems.append(f"{label}: {text!r} cannot be read. Write it like {example or '1.5'}.")
            return None

    def _bind(self, name: str, help: str) -> dict[str, Any]:
        return {"key": f"{self._key}:{name}", "help": help, "persist_state": "session"}

    def _keep(self, name: str, value: Any, default: Any) -> Any:
        if value != default:
            self.values[name] = value
        return value


def to_link(settings: Mapping[str, Any]) -> str:
    return json.dumps(settings, separators=(",", ":"))


def from_link(text: str | None) -> dict[str, Any] | None:
    with contextlib.suppress(ValueError, RecursionError):
        if isinstance(settings := json.loads(text or ""), dict):
            return settings
    return None


def _number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError
    return value


def _span(text: str) -> tuple[float | None, float | None]:
    low, high = (_number(end) if end.strip() else None for end in text.replace(" to ", ":").split(":"))
    return low, high


def _written(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{name}={_written(entry)}" for name, entry in value.items())
    if isinstance(value, list | tuple):
        return ":".join(map(_written, value))
    return "" if value is None else str(value)
