"""The jobs that a study is made of, the procedures of its sessions, and the study templates."""

from pathlib import Path

from labctl.plugins import Plugin

from .settings import (
    CalibrateOptions,
    CalibrateSettings,
    ManualOptions,
    QuestSettings,
    SamplesOptions,
    SessionOptions,
    StaircaseSettings,
    SweepOptions,
    SweepSettings,
    TuneSettings,
)

CALIBRATE = Plugin(f"{__name__}.calibration.job:prepare", CalibrateSettings, CalibrateOptions)
DESIGN = Plugin(f"{__name__}.design.job:prepare")
TUNE = Plugin(f"{__name__}.tuning.job:prepare", TuneSettings)
SWEEP = Plugin(f"{__name__}.sweep.job:prepare", SweepSettings, SweepOptions)
SESSION = Plugin(f"{__name__}.session.job:prepare", options=SessionOptions)
SAMPLES = Plugin(f"{__name__}.samples.job:prepare", options=SamplesOptions)
MANUAL = Plugin(f"{__name__}.manual:prepare", options=ManualOptions)
FIXED = Plugin(f"{__name__}.procedures.fixed:Fixed")
ACTIVE = Plugin(f"{__name__}.procedures.active:Active")
STAIRCASE = Plugin(f"{__name__}.procedures.staircase:Staircase", StaircaseSettings)
QUEST = Plugin(f"{__name__}.procedures.quest:Quest", QuestSettings)
ADJUST = Plugin(f"{__name__}.procedures.adjust:Adjust")
TASTER_TEMPLATE = Path(__file__).parent / "templates" / "taster"
FIDELITY_TEMPLATE = Path(__file__).parent / "templates" / "fidelity"
RATINGS_TEMPLATE = Path(__file__).parent / "templates" / "ratings"
PAIRS_TEMPLATE = Path(__file__).parent / "templates" / "pairs"
SEMANTIC_TEMPLATE = Path(__file__).parent / "templates" / "semantic"
ADJUST_TEMPLATE = Path(__file__).parent / "templates" / "adjust"
THRESHOLD_TEMPLATE = Path(__file__).parent / "templates" / "threshold"
SWEEP_TEMPLATE = Path(__file__).parent / "templates" / "sweep"
