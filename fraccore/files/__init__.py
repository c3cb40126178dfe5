"""Bytes to measurements and fields."""

from fraccore.files.fields import read_field
from fraccore.files.measurements import read_measurement, read_measurements
from fraccore.files.upload import Upload

__all__ = ["Upload", "read_field", "read_measurement", "read_measurements"]
