"""What a newcomer meets: the help, the way on after a crash, lamps by name, and names in Chinese."""

import psutil
import pytest
from helpers import labctl, labctl_json, wait_for
from typer.testing import CliRunner

from labctl import connect, metrics
from labctl.cli import app
from labctl.cli.app import show_rows
from labctl.imaging.fonts import east_asian_families
from labctl.report import canvas
from labctl.sources import lights_of


def test_the_help_has_headings_and_cuts_no_line_short():
    text = CliRunner().invoke(app, ["--help"]).output
    assert text.index("Sessions:") < text.index("\n  pause ") < text.index("Results:")
    assert "...\n" not in text.partition("Starting:")[2]


@pytest.mark.thorough
def test_after_a_crash_status_and_check_lead_to_resume(tuned):
    with connect(tuned) as lab:
        run = lab.start("run", observer="A", simulate=True, speed=1)
        next(event for event in lab.events(run) if event["type"] == "scheduled")
        psutil.Process(lab.status()["pid"]).kill()
        wait_for(lambda: lab.status()["state"] == "stopped")
    assert "crashed or was killed: `labctl check`" in labctl(tuned, "status").stdout
    assert labctl_json(tuned, "check")["next"] == f"{run} is unfinished. Run `labctl resume --simulate`."
    labctl_json(tuned, "resume", "--simulate")
    assert "resume" not in labctl_json(tuned, "check")["next"]
    labctl(tuned, "shutdown")
    assert "crashed" not in labctl(tuned, "status").stdout


def test_a_cie_illuminant_stands_for_a_lamp_unless_a_file_has_its_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ((_, batch, values),) = lights_of("f2")
    assert batch.names == ["FL2"]
    assert metrics(batch.wavelength_nm, values[0]).cct_k == pytest.approx(4230, abs=10)  # CIE 15
    (tmp_path / "f2").write_text("nm,ours\n" + "".join(f"{nm},{nm}\n" for nm in range(380, 781, 5)))
    assert lights_of("f2")[0][1].names == ["ours"]


def test_columns_line_up_beside_chinese_names(capsys):
    rows = [{"name": name, "rf": 90, "simulated": False, "note": ""} for name in ("射灯甲", "spot")]
    show_rows(rows, False, {"rf": "d"}, "note")
    assert capsys.readouterr().out.splitlines() == ["name    rf", "射灯甲  90", "spot    90"]


def test_a_figure_draws_chinese_and_not_boxes(caplog):
    if not east_asian_families():
        pytest.skip("no Chinese font is installed")

    def drawn(title):
        with canvas.style():
            figure, (axes,) = canvas.panels(1)
            axes.set_title(title)
            return canvas.rendered(figure, "png", simulated=True)

    assert drawn("山") != drawn("水")
    assert not caplog.records
