import numpy as np
import pytest

from fraccore import FraccoreError, Upload
from fraccore.files.contents import open_file

ROWS = 30_000  # enough for several stretches that are parsed in bulk


def lines(separator, decimal):
    values = np.c_[np.arange(ROWS) / 8, np.random.default_rng(0).standard_normal((ROWS, 2))]
    return values, [separator.join(map(repr, row)).replace(".", decimal) for row in values.tolist()]


@pytest.mark.parametrize(
    ("separator", "decimal", "end", "encoding"), [(",", ".", "\n", "utf-8"), (";", ",", "\r\n", "utf-16")]
)
def test_a_long_file_gives_every_number_exactly_whatever_interrupts_it(separator, decimal, end, encoding, monkeypatch):
    monkeypatch.setattr("fraccore.files.formats.text._STRETCH", 5000)  # so that there are enough for the threads
    values, rows = lines(separator, decimal)
    for row, cell in ((5000, ""), (20_000, "n/a")):
        rows[row], values[row, 2] = rows[row].rpartition(separator)[0] + separator + cell, np.nan
    rows[12_000:12_000] = [separator * 2, "Pause"]
    text = end.join(["Specimen at 20 °C", separator.join(["time", "stress", "strain"]), *rows, "End of export"])
    (table,) = open_file(Upload("long.csv", text.encode(encoding))).tables
    np.testing.assert_array_equal(np.transpose([column.values for column in table.columns]), values)
    assert table.captions == {12_000: "Pause"}


def test_a_fault_far_down_a_long_file_is_given_its_line():
    rows = lines(",", ".")[1]
    rows[25_000] += ",5"
    with pytest.raises(FraccoreError, match="Line 25002 "):
        open_file(Upload("long.csv", "\n".join(["time,stress,strain", *rows]).encode()))
