import dataclasses
import errno
import os
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import fraccore
from fraccore import FraccoreError
from fraccore.data import Origin
from fraccore.data.findings import Remark
from fraccore.export import bundle, exports
from fraccore.export.figures import drawn, figures


def test_writers_that_share_a_folder_keep_their_own_files(tmp_path):
    together = threading.Barrier(6)

    def write(number):
        def make():
            together.wait(30)  # Each has chosen its name before any has written a file.
            return b"%d" % number

        return [path.read_bytes() for path in bundle.write_new(tmp_path, "fit", {".a": make, ".b": make})]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(write, range(6))) == [[b"%d" % number] * 2 for number in range(6)]
    assert len(list(tmp_path.iterdir())) == 12


def test_a_full_disk_leaves_the_saved_fit_and_no_part_of_a_file(released, tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setattr(bundle, "report_with", lambda *_: "x" * 10**6)
    fit, limits = released("rheology"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**5, limits[1]))
    try:
        with pytest.raises(FraccoreError, match=rf"Only \S+\.fraccore.*{os.strerror(errno.EFBIG)}"):
            fraccore.write_exports(fit, tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.suffix for path in tmp_path.iterdir()} == {".fraccore", ".csv", ".json"}
    assert fraccore.load(next(tmp_path.glob("*.fraccore"))).parameters == fit.parameters


@pytest.mark.parametrize("name", ["diffusion-anomalous", "discovery-wave"])
def test_no_unit_or_file_name_stops_an_export(name, released, tmp_path, monkeypatch):
    fit, text = released(name), 'm\\" + datum.x(\nM\r\x07\udce9\\'
    curves = {key: dataclasses.replace(one, x_unit=text, unit=text) for key, one in fit.curves.items()}
    parameters = {key: dataclasses.replace(one, unit=text) for key, one in fit.parameters.items()}
    data = dataclasses.replace(fit.data, units=dict.fromkeys(("t", "x", "value"), text))
    origins = (Origin(f"{text}.csv", {"unit": {"x": text}}),)
    fit = dataclasses.replace(
        fit, data=data, curves=curves, parameters=parameters, origins=origins, notes=(Remark(text),)
    )
    monkeypatch.setattr(bundle, "FORMATS", ("pdf",))  # It is made from the SVG, as the PNG is.
    saved, table, *_, pictures = fraccore.write_exports(fit, tmp_path)
    assert fraccore.load(saved).file == fit.file and len(pd.read_csv(table)) == len(parameters)
    assert len(zipfile.ZipFile(pictures).namelist()) == 2 * len(figures(fit))


def test_a_rejected_fit_marks_each_of_its_exports(released):
    fit = released("rheology-inadequate")
    for ending in ("-parameters.csv", "-curves.csv"):
        rows = exports(fit)[ending]().splitlines()[1:]
        assert all(row.endswith((b"unreliable", b"held")) for row in rows)
    assert "Unreliable: " in fraccore.report(fit)
    assert all("Unreliable" in drawn(chart) for chart in figures(fit).values())
