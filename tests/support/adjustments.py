"""Studies of adjustment: scripted ones in virtual time, and small ones on the simulated bench."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from labctl.errors import InputError
from labctl.records.grids import Grid, GridLamp
from labctl.study.folder import create
from labctl.study.trial_settings import ProcedureSettings
from labctl.trials.questions import Adjustment
from labctl_protocols.session.lighting import Lighting
from labctl_protocols.session.presenters.cabinets import LightsSideBySide
from tests.support.experiments import write_study
from tests.support.lab import do_jobs
from tests.support.scripted_sessions import ScriptedSession, steps_of

LEVELS = list(range(250, 360, 10))
"""The scripted lamp's drives along its one axis. It gives 0.1 lx for each."""
START = 2
ONE_LIGHT = "[conditions]\ncct_k = 4000\nlux = 100\n"
ADJUST = '[procedure]\nkind = "adjust"\n'
BRIEF = (
    "[session]\nadaptation_s = 0\ntop_up_s = 0\npractice_trials = 0\nrest_s = 0.2\nview_s = 0.1\n"
    "measured_check = false\nvoice = false\n"
)


def brief_adjustment(folder, procedure):
    """A tuned study of one light on one lamp, which a person adjusts with next to no waiting."""
    create(folder, "adjust", warm_up_s=0, warm_up_loss=0)
    do_jobs(write_study(folder, ONE_LIGHT + BRIEF + ADJUST + procedure), "calibrate", "design", "tune")
    return folder


def _grid(lux_per_drive):
    lux = lux_per_drive * np.array(LEVELS)
    fixed = np.full(len(LEVELS), 20.0)
    lamps = {
        "test": GridLamp(drives=[(level,) * 14 for level in LEVELS], lux=lux, damage_w_m2=lux / 1000),
        "reference": GridLamp(drives=[(200,) * 14] * len(LEVELS), lux=fixed, damage_w_m2=fixed / 1000),
    }
    return Grid(
        condition="a", cabinet="test", shape=(len(LEVELS),), lamps=lamps, values={"lux": lux}, standard={"lux": 20}
    )


class ScriptedAdjustment(ScriptedSession):
    """Unless a test says otherwise, the observer steps up three times, a second apart, and accepts the light."""

    def __init__(self, folder, words, lux_per_drive=0.102, **settings):
        """`lux_per_drive` is what the grid predicts."""
        asked = {"scale": "adjust", "start": (START,)}
        steps = tuple(step.model_copy(update=asked) if step.trial else step for step in steps_of(words))
        super().__init__(folder, steps, self_paced=True, **settings)
        question = Adjustment(question="Match them.", directions={"lux": ["dimmer", "brighter"]})
        procedure = ProcedureSettings(kind="adjust", vary={"lux": [0.8, 1.2]}, steps=len(LEVELS))
        study = self._setup.study.model_copy(update={"adjustment": question, "procedure": procedure})
        self._setup = replace(self._setup, study=study)
        self._grid = _grid(lux_per_drive)

    def adjust(self, trial, *steps):
        return self.job.responses.adjust(trial, steps)

    def positions(self, trial):
        return [event["setting"]["position"][0] for event in self.events(f"adjusted {trial}")]

    def _session(self, is_resumed):
        session = super()._session(is_resumed)
        tuning = SimpleNamespace(id="tune", design_id="design", lights=session.lighting.lights, grids=[self._grid])
        return replace(session, presenter=LightsSideBySide(Lighting(tuning), has_exhibits=True, left_cabinet="test"))

    async def _rate(self, trial):
        with suppress(InputError):
            for step in (1, 1, 1, 0):
                await self.adjust(trial, step)
                await asyncio.sleep(1)
