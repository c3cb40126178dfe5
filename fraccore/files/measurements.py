"""Files to measurements."""

import re
from typing import Any

import numpy as np

from fraccore.data import Measurement
from fraccore.files.upload import Source, Upload


def read_measurement(source: Source, **hints: Any) -> Measurement:
    header, *lines = Upload.of(source).content.decode().splitlines()
    separator = "\t" if "\t" in header else ","
    names = [re.sub(r" *\(.*", "", name).lower().replace(" ", "_") for name in header.split(separator)]
    return Measurement.of(dict(zip(names, np.loadtxt(lines, delimiter=separator).T, strict=True)))


def read_measurements(source: Source, **hints: Any) -> tuple[Measurement, ...]:
    return (read_measurement(source, **hints),)
