"""One file that holds a whole fit: a zip of `fit.json` and NumPy arrays."""

import functools
import importlib
import io
import json
import os
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np

from fraccore import __version__
from fraccore.data import FraccoreError, Result
from fraccore.files.codec import decode, encode, records_of
from fraccore.files.limits import MAX_SAVED, require_at_most
from fraccore.files.upload import Upload

FORMAT = 1
SUFFIX = ".fraccore"
_PACKAGES = {"rheology": "fraccore.rheology", "diffusion": "fraccore.diffusion", "discover": "fraccore.discovery"}


def save(result: Result, target: str | os.PathLike[str] | IO[bytes]) -> None:
    """Write the data, settings, answer and network weights of a fit. `load` opens it without fitting again."""
    arrays: list[np.ndarray] = []
    header = {"format": FORMAT, "fraccore": __version__, "job": result.job, "file": result.file}
    summary = {"method": result.method, "finding": next(iter(result.findings()), "")}
    manifest = json.dumps(header | summary | {"result": encode(result, arrays)}, allow_nan=False)
    with zipfile.ZipFile(target, "w") as archive:
        archive.writestr("fit.json", manifest, zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)


def load(source: str | os.PathLike[str] | Upload) -> Result:
    """The fit in a file that `save` wrote, with this or any earlier version."""
    try:
        with zipfile.ZipFile(io.BytesIO(source.content) if isinstance(source, Upload) else Path(source)) as archive:
            manifest = read_manifest(archive)

            @functools.cache
            def array(number: int) -> np.ndarray:
                return np.load(io.BytesIO(archive.read(f"{number}.npy")), allow_pickle=False)

            package = importlib.import_module(_PACKAGES[manifest["job"]]).__name__
            result = decode(manifest["result"], array, records_of("fraccore.data", package))
            json.dumps(result.to_json())  # A fit that cannot be reported is refused here, not in a chart.
            return result
    except FraccoreError:
        raise
    except FileNotFoundError:
        raise FraccoreError("The saved fit does not exist: check its path.") from None
    except Exception as error:  # Damage can surface as nearly any exception of zipfile, json or NumPy.
        raise FraccoreError(f"This is not a saved fit, or it is damaged: choose a whole {SUFFIX} file.") from error


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    require_at_most(sum(member.file_size for member in archive.infolist()), MAX_SAVED, "bytes once unpacked")
    manifest = json.loads(archive.read("fit.json"))
    if manifest["format"] > FORMAT:
        raise FraccoreError(
            f"The fit was saved in format {manifest['format']}, by a newer fraccore: upgrade to open it."
        )
    return manifest
