"""Tables of samples, and their unit."""

import csv

import numpy as np
import pytest

import labctl
from labctl.errors import InputError
from tests.support.sample_files import LAMP_ROWS, QTX

FLAT = "".join(f"{nm},0.5\n" for nm in range(380, 781, 10))


def test_samples_are_reflectances_in_any_format(saved_table, tmp_path):
    header = ["name", *LAMP_ROWS[0][2:]]
    for grey in ("0.1842", "18.42"):
        assert labctl.read_samples(saved_table([header, ["grey", *[grey] * 16]])).lab[0] == pytest.approx(
            [50, 0, 0], abs=0.005
        )
    with pytest.raises(InputError, match="holds lights"):
        labctl.read_samples(saved_table([header, ["lamp", *["0.5"] * 16]], title=["W/m2/nm"]))
    (tmp_path / "a.qtx").write_text(QTX)
    assert [each.specular for each in labctl.read_samples(tmp_path / "a.qtx").reflectances] == ["SCI", "SCE"]


def test_real_samples_and_ratings(reference_data):
    samples = labctl.read_samples(file := reference_data / "reference/pigment_mockups_45_0.csv")
    with file.open(encoding="utf-8") as stream:
        vendors = [[float(row[key]) for key in "Lab"] for row in csv.DictReader(stream)]
    assert samples.lab == pytest.approx(np.array(vendors), abs=0.011)
    assert labctl.read_samples(reference_data / "ratings/bcp37_means.csv").lab[0].tolist() == [51.573, 62.2338, 32.1979]
    ratings = labctl.read_ratings(reference_data / "ratings/bcp37_per_observer.csv")
    assert (len(ratings.rating), ratings.condition[1], ratings.rating[1]) == (48 * 74, "HS_LR", 35.25)


def test_percent_over_fractions_is_refused_until_the_unit_is_given(tmp_path):
    (file := tmp_path / "grey.csv").write_text(f"nm,Reflectance (%)\n{FLAT}")
    with pytest.raises(InputError, match="Excel formats fractions"):
        labctl.read_samples(file)
    assert labctl.read_samples(file, "fraction").lab[0, 0] == pytest.approx(76.07, abs=0.01)
    file.write_text(f"nm,Transmission (%)\n{FLAT}")
    with pytest.raises(InputError, match="holds Transmission"):
        labctl.read_samples(file)
