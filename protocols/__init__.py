"""The jobs that a study is made of, and the study templates."""

from pathlib import Path

from labctl.plugins import Plugin

from .settings import CalibrateSettings, TuneSettings

CALIBRATE = Plugin(f"{__name__}.calibrate:prepare", CalibrateSettings)
DESIGN = Plugin(f"{__name__}.design:prepare")
TUNE = Plugin(f"{__name__}.tune:prepare", TuneSettings)
SESSION = Plugin(f"{__name__}.session:prepare")
FIDELITY_TEMPLATE = Path(__file__).parent / "templates" / "fidelity"
