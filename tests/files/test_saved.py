import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import fraccore
from fraccore import FraccoreError, Upload
from fraccore.export.figures import figures

RELEASED = sorted((Path(__file__).parent / "saved").glob("*.fraccore"))


def rewritten(result, name, change):
    fraccore.save(result, old := io.BytesIO())
    with zipfile.ZipFile(old) as source, zipfile.ZipFile(new := io.BytesIO(), "w") as target:
        for member in source.namelist():
            target.writestr(member, change(source.read(member)) if member == name else source.read(member))
    return Upload("fit.fraccore", new.getvalue())


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.stem)
def test_files_of_every_released_format_open_whole(path):
    result, expected = fraccore.load(path), json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert result.to_json()["parameters"] == expected["parameters"]
    assert {name: list(array.shape) for name, array in result.weights.items()} == expected["weights"]
    assert figures(result) and result.methods() and result.latex()


def test_a_reopened_fit_holds_its_data_and_predicts_as_before(relaxation_fit, tmp_path):
    fraccore.save(relaxation_fit, tmp_path / "fit.fraccore")
    again = fraccore.load(tmp_path / "fit.fraccore")
    assert again.to_json() == relaxation_fit.to_json()
    np.testing.assert_array_equal(again.data[0].y, relaxation_fit.data[0].y)
    assert fraccore.predict(again, "creep").to_json() == fraccore.predict(relaxation_fit, "creep").to_json()


def pickled(_):
    np.save(content := io.BytesIO(), np.array([{}], object), allow_pickle=True)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("fit.json", lambda text: text.replace(b'"format": 1', b'"format": 99'), "by a newer fraccore"),
        ("fit.json", lambda text: text.replace(b'"Estimate"', b'"Popen"'), "damaged"),
        ("0.npy", pickled, "damaged"),
    ],
)
def test_what_is_not_a_fit_is_refused(name, change, message, relaxation_fit):
    with pytest.raises(FraccoreError, match=message):
        fraccore.load(rewritten(relaxation_fit, name, change))
