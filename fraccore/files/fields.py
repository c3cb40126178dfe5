"""Files to fields."""

import io
from typing import Any

import numpy as np

from fraccore.data import Field
from fraccore.files.upload import Source, Upload


def read_field(source: Source, *, axis: Any = None, column: Any = None, **hints: Any) -> Field:
    upload = Upload.of(source)
    if upload.name.endswith(".mat"):
        from scipy.io import loadmat

        arrays = loadmat(io.BytesIO(upload.content))
        return Field(arrays["t"].real, (arrays["x"].real,), arrays["usol"].real.T)
    if upload.name.endswith(".dat"):
        u = np.loadtxt(io.BytesIO(upload.content))
        return Field(np.linspace(*axis["t"], len(u)), (np.linspace(*axis["x"], u.shape[1]),), u)
    return Field.of(dict(np.load(io.BytesIO(upload.content))))
