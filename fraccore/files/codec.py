"""Trees of records as JSON and a list of arrays. Only fraccore's own records can be rebuilt, and no code is run."""

import dataclasses
import math
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np


def encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """Every container becomes a JSON object with one key, which says what it is. Arrays are appended to `arrays`."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, tuple | list):
        return {"tuple": [encode(item, arrays) for item in value]}
    if isinstance(value, Mapping):
        return {"mapping": {name: encode(item, arrays) for name, item in value.items()}}
    fields = {field.name: encode(getattr(value, field.name), arrays) for field in dataclasses.fields(value)}
    return {type(value).__name__: fields}


def decode(tree: Any, array: Callable[[int], np.ndarray], records: Mapping[str, type]) -> Any:
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    if tag == "float":
        return float(content)
    if tag == "array":
        return array(content)
    if tag == "tuple":
        return tuple(decode(item, array, records) for item in content)
    items = {name: decode(item, array, records) for name, item in content.items()}
    if tag == "mapping":
        return items
    record: Any = object.__new__(records[tag])
    for field in dataclasses.fields(record):
        # A field that is newer than the file keeps its default.
        if field.name in items or field.default is field.default_factory is dataclasses.MISSING:
            object.__setattr__(record, field.name, items[field.name])
        elif field.default_factory is not dataclasses.MISSING:
            object.__setattr__(record, field.name, field.default_factory())
    return record


def records_of(*packages: str) -> dict[str, type]:
    """The dataclasses of packages that are already imported, by name, so that one can move between modules."""
    modules = [module for name, module in list(sys.modules.items()) if name.startswith(packages)]
    kinds = [kind for module in modules for kind in vars(module).values() if isinstance(kind, type)]
    return {
        kind.__name__: kind for kind in kinds if dataclasses.is_dataclass(kind) and kind.__module__.startswith(packages)
    }
