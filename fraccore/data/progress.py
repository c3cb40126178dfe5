"""How a running fit talks to whoever started it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from fraccore.data.estimate import Curve


@dataclass(frozen=True)
class Progress:
    """A solver's state between two chunks of work."""

    fraction: float
    stage: str
    values: Mapping[str, float] = field(default_factory=dict)  # the loss and the parameters, for live charts
    curves: Mapping[str, Curve] = field(default_factory=dict)


Monitor = Callable[[Progress], None]
"""Called between chunks. It may raise `Cancelled` to stop the fit."""


def silent(progress: Progress) -> None:
    """The monitor of a fit that nobody watches."""


def portion(monitor: Monitor, start: float, end: float) -> Monitor:
    """A monitor for one stage of a fit, whose own 0 to 1 is `start` to `end` of the whole."""
    return lambda progress: monitor(replace(progress, fraction=start + (end - start) * progress.fraction))
