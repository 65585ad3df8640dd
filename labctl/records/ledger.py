"""The ledger: what outlives a run, and which of it holds for the study and rig as they are now."""

from collections.abc import Callable
from pathlib import Path

from ..errors import InputError
from ..instruments import CABINETS, CabinetName
from ..study.folder import Setup
from .ledger_file import EntryT, LedgerFile
from .revisions import Calibration, Design, Dose, Filled, LedgerEntry, PlaceTaken, RunNumbered, StimulusSet, Tuning
from .showing import pairs_side_by_side

POOLING_LIMIT = 0.05
"""The relative RMS difference up to which two measured spectra count as one light."""


class Ledger:
    """The ledger as one rig sees it. A real rig never sees simulated entries, nor a simulated rig real ones."""

    def __init__(self, setup: Setup) -> None:
        self.file = LedgerFile(setup.folder)
        self.stamp = setup.rig.stamp
        self._study = setup.study
        self._warm_up_s = setup.rig.warm_up_s
        self._cabinets = setup.rig.cabinets

    def add(self, *entries: LedgerEntry) -> None:
        self.file.add(*entries)

    def entries(self, kind: type[EntryT]) -> list[EntryT]:
        return [entry for entry in self.file.all(kind) if entry.stamp.simulated == self.stamp.simulated]

    def latest(self, kind: type[EntryT], where: Callable[[EntryT], bool] = lambda _: True) -> EntryT | None:
        """Find the newest entry of a kind that meets a condition."""
        for _, entry in self.file.timed(kind, newest_first=True):
            if entry.stamp.simulated == self.stamp.simulated and where(entry):
                return entry
        return None

    def take_run_number(self, at_least: int) -> int:
        """Reserve the next run's number. Real and simulated runs share one series."""
        last = next((entry.run_number for _, entry in self.file.timed(RunNumbered, newest_first=True)), 0)
        number = max(last + 1, at_least)
        self.add(RunNumbered(stamp=self.stamp, run_number=number))
        return number

    def exhibit_in_cabinets(self) -> str | None:
        filled = self.latest(Filled)
        return filled.exhibit if filled else None

    def places(self, design: Design | StimulusSet) -> list[PlaceTaken]:
        """List the places in the Latin square that observers of this design have taken."""
        return [place for place in self.entries(PlaceTaken) if design.id in (place.design_id, place.stimuli_id)]

    def frozen_tuning(self, design: Design) -> Tuning | None:
        """Find the tuned lights that the design's first observer saw. None until someone has rated."""
        places = self.places(design)
        if not places:
            return None
        return self.latest(Tuning, lambda tuning: tuning.id == places[0].tuning_id)

    def calibration(self, *cabinets: CabinetName) -> Calibration:
        """Give the latest calibration, if it is this rig's and holds these cabinets' lamps.

        If no cabinet is named, it must hold all of the rig's.
        """
        for name in cabinets or ("test",):
            _ = self._cabinets[name]  # raises an error that names a lamp which the rig lacks
        calibration = self.latest(Calibration)
        if calibration is None:
            rig = "simulated rig" if self.stamp.simulated else "real rig"
            raise InputError(f"The {rig} has no calibration yet. Run `labctl calibrate`.")
        if calibration.stamp != self.stamp:
            raise InputError(
                f"The rig has changed since calibration {calibration.id}: rig.toml, or a file that it names, differs. "
                "Undo that change, or run `labctl calibrate`."
            )
        for name in cabinets or self._cabinets.names:
            if name not in calibration.lamps:
                raise InputError(f"The {name} lamp has no calibration yet. Run `labctl calibrate --cabinet {name}`.")
        return calibration

    def design(self) -> Design:
        """Give the latest design. Refuse one that no longer fits study.toml or the rig."""
        plan = self._study.require_lighting()
        design = self.latest(Design)
        if design is None:
            raise InputError("No lights are designed yet. Run `labctl design`.")
        is_frozen = bool(self.places(design))
        can_redo = self.stamp.simulated or not is_frozen
        advice = "Run `labctl design`." if can_redo else "Undo that change: observers have rated those lights."
        if design.plan != plan:
            table, keys = plan.change_since(design.plan)
            raise InputError(f"{table} in study.toml has changed since design {design.id} ({keys}). {advice}")
        if self._lacks_twins(design):
            raise InputError(f"swap_sides or catch_trials needs lights that design {design.id} lacks. {advice}")
        if design.stamp != self.stamp and not is_frozen:
            raise InputError(f"Design {design.id} was made for another rig. Run `labctl design`.")
        return design

    def _lacks_twins(self, design: Design) -> bool:
        """Say whether a light that the session shows on both lamps was designed for only one."""
        designed = {(light.cabinet, light.name) for light in design.lights}
        pairs = pairs_side_by_side(self._study, design.lights)
        return not all(designed.issuperset(zip(CABINETS, pair, strict=True)) for pair in pairs)

    def tuning(self, calibration: Calibration, design: Design) -> Tuning:
        """Give the latest tuning. Refuse one that is out of date, or in which a light failed."""
        tuning = self.latest(Tuning)
        if tuning is None:
            raise InputError("The lights are not tuned yet. Run `labctl tune`.")
        if (tuning.calibration_id, tuning.design_id) != (calibration.id, design.id):
            raise InputError(f"Tuning {tuning.id} is older than the calibration or design. Run `labctl tune`.")
        if tuning.tolerance != self._study.tolerance:
            raise InputError(f"[tolerance] in study.toml has changed since {tuning.id}. Run `labctl tune`.")
        if self._warm_up_s < tuning.warm_up_s and not self.stamp.simulated:
            raise InputError(
                f"The lights were tuned after a warm-up of {tuning.warm_up_s:g} s, and a cooler lamp gives other "
                "light. Restore warm_up_s in rig.toml, or run `labctl tune`."
            )
        if failed := [light.name for light in tuning.lights if light.problem]:
            raise InputError(
                f"{len(failed)} lights failed tuning {tuning.id}, {failed[0]} first. Run `labctl tune` again."
            )
        return tuning


def count_time_left_lit(study: Path, job_began_unix_s: float, dark_unix_s: float) -> None:
    """Add the dose from real lamps that a crash left on. It is an upper bound, as the power may have failed."""
    ledger = LedgerFile(study)
    real_doses = ((time_s, dose) for time_s, dose in ledger.timed(Dose, newest_first=True) if not dose.stamp.simulated)
    since_s, last = next(real_doses, (0, None))
    real_doses.close()  # and with it the file, which is about to be written
    if last is None or not last.shining or since_s < job_began_unix_s:
        return
    lit_s = max(dark_unix_s - since_s, 0)
    estimate = {
        "lux_hours": {name: each.lux * lit_s / 3600 for name, each in last.shining.items()},
        "damage_j_m2": {name: each.damage_w_m2 * lit_s for name, each in last.shining.items()},
        "shining": {},
        "is_estimate": True,
    }
    ledger.add(last.model_copy(update=estimate))
