"""The small notations that options share. Each option's name is that of a keyword in Python."""

import argparse
import math
from collections.abc import Callable
from typing import Any


def number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number")


def span(text: str) -> tuple[float | None, float | None]:
    """LOW:HIGH, where either end may be empty."""
    low, colon, high = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"write {text!r} as LOW:HIGH")
    return number(low) if low.strip() else None, number(high) if high.strip() else None


def assignments(convert: Callable[[str], Any] = str) -> type[argparse.Action]:
    """The action of a repeatable NAME=VALUE option, which gathers a mapping."""

    class Assign(argparse.Action):
        def __call__(self, parser: Any, namespace: argparse.Namespace, text: Any, option: Any = None) -> None:
            name, equals, value = text.partition("=")
            try:
                if not equals:
                    raise argparse.ArgumentTypeError(f"write {text!r} as {self.metavar}")
                entry = {name.strip(): convert(value)}
            except argparse.ArgumentTypeError as error:
                raise argparse.ArgumentError(self, str(error)) from None
            setattr(namespace, self.dest, getattr(namespace, self.dest, {}) | entry)

    return Assign
