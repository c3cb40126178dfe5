"""A file to a loading: a strain or a stress in time, whose response is to be predicted."""

from collections.abc import Mapping

import numpy as np

from fraccore.data import FraccoreError, Measurement
from fraccore.files import blocks
from fraccore.files.casting import Cast
from fraccore.files.contents import Source, open_file
from fraccore.files.hints import texts
from fraccore.files.names import MECHANICAL

_CHANNELS = ("stress", "strain")


def read_loading(
    source: Source,
    *,
    column: Mapping[str, str | int] | None = None,
    unit: Mapping[str, str] | None = None,
    block: str | None = None,
    decimal: str | None = None,
) -> Measurement:
    """A history in which one channel may be missing, for `predict`. The keywords are those of `read_measurement`."""
    tables = blocks.by_name(open_file(source, decimal).tables)
    picks, units = (
        {MECHANICAL.role(role): text for role, text in texts(setting, given).items()}
        for setting, given in (("column", column), ("unit", unit))
    )
    names = list(tables) if block is None else [blocks.pick_block(list(tables), str(block))]
    casts = {name: Cast(tables[name], MECHANICAL, picks, units) for name in names}
    loadings = [name for name, cast in casts.items() if cast.optional("time") and any(map(cast.optional, _CHANNELS))]
    if not loadings:
        raise FraccoreError("A loading needs a column named time, and one named strain or stress: check the headings.")
    if len(loadings) > 1:
        raise blocks.ask_block(f"The file has {len(loadings)} loadings", loadings)
    cast = casts[loadings[0]]

    def values(role: str) -> np.ndarray:
        found = cast.candidates(role)
        return cast.in_si(role, cast.single(role, found)) if found else np.full(len(cast.table), np.nan)

    return Measurement("history", values("time"), np.column_stack([values(role) for role in _CHANNELS]))
