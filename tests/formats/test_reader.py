"""Reading spectra by a file's name, or an illuminant's."""

import pytest

from labctl import metrics
from labctl.analysis.tables.inputs import lights_of


def test_a_cie_illuminant_stands_for_a_lamp_unless_a_file_has_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ((_, batch, values),) = lights_of("f2")
    assert batch.names == ["FL2"]
    assert metrics(batch.wavelength_nm, values[0]).cct_k == pytest.approx(4230, abs=10)  # CIE 15
    (tmp_path / "f2").write_text("nm,ours\n" + "".join(f"{nm},{nm}\n" for nm in range(380, 781, 5)))
    assert lights_of("f2")[0][1].names == ["ours"]
