"""`labctl.load`: a run or a whole study as pandas data frames."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..analysis.tables import trial_rows
from ..errors import InputError
from ..formats.spectra import Spectra
from ..instruments import CABINETS
from ..records.inventory import Inventory, take_inventory
from ..records.runs import GROUPS, Run, is_study, read_run, read_runs
from ..settings import name_unknown
from ..trials.questions import ADJUST, CHOICE

_log = logging.getLogger("labctl.analysis")


class Frames(ABC):
    """What a run and a study both offer as data frames. Each is built anew, so it may be changed.

    A frame with no rows is empty.
    """

    @property
    @abstractmethod
    def _selection(self) -> trial_rows.SelectionTables: ...

    @abstractmethod
    def _spectra(self) -> list[Spectra]: ...

    @property
    def notes(self) -> list[str]:
        """What `ratings` leaves out and why, and where the sessions left their plan."""
        return [*self._selection.notes]

    @property
    def ratings(self) -> pd.DataFrame:
        """A row for each answer that counts, with its measured lights: what `labctl export --ratings` writes."""
        return pd.DataFrame(self._selection.ratings(), columns=self._selection.trial_columns[:-1])

    @property
    def trials(self) -> pd.DataFrame:
        """The same with the trials that do not count, each with its reason in `left_out`."""
        return pd.DataFrame(self._selection.trials(), columns=self._selection.trial_columns)

    @property
    def choices(self) -> pd.DataFrame:
        """Those of `ratings` that are choices, null trials included: what `labctl export --choices` writes."""
        answers = self.ratings
        return answers[answers["scale"] == CHOICE].reset_index(drop=True)

    @property
    def settings(self) -> pd.DataFrame:
        """Those of `ratings` that are settings, with a row for each axis: what `labctl export --settings` writes."""
        answers = self.ratings
        return answers[answers["scale"] == ADJUST].reset_index(drop=True)

    @property
    def presentations(self) -> pd.DataFrame:
        """A row for each light or sample of each showing. `run` and `presentation` join it to `responses`."""
        return self._with_observers(self.frame("presentations"))

    @property
    def responses(self) -> pd.DataFrame:
        """A row for each question that was put, with the answer as it was given. `counts` agrees with the fit."""
        responses = self._with_observers(self.frame("responses"))
        if len(responses):
            responses["counts"] &= ~responses["run"].isin(self._selection.left_out)
        return responses

    @property
    def conditions(self) -> pd.DataFrame:
        """A row for each condition of the sessions that count: a light with its factors, or its samples."""
        tables = [run.tables.get("conditions") or run.tables["stimuli"] for run in self._selection.sessions]
        if not tables:
            return pd.DataFrame()
        conditions = pd.concat(map(pd.DataFrame, tables)).rename(columns={"condition": "name"})
        return conditions.drop_duplicates("name", ignore_index=True).assign(simulated=self._selection.simulated)

    def _with_observers(self, frame: pd.DataFrame) -> pd.DataFrame:
        if len(frame):
            frame.insert(1, "observer", frame["run"].map(self._selection.observers()))
        return frame

    @property
    def spectra(self) -> pd.DataFrame:
        """A row for each spectrum, and a column for each wavelength in nm: what `labctl export --spectra` writes."""
        batches = self._spectra()
        if not batches:
            return pd.DataFrame()
        batch = batches[0]
        frame = pd.DataFrame(batch.values, pd.Index(batch.names, name="name"), batch.wavelength_nm, copy=True)
        frame.attrs.update(unit=batch.unit, simulated=batch.simulated)
        return frame.rename_axis(columns="wavelength_nm")

    @property
    def lights(self) -> pd.DataFrame:
        """A row for each tuned light's confirming measurement."""
        by_cabinet = {cabinet: self.frame(f"lights/{cabinet}") for cabinet in CABINETS}
        frames = [frame.assign(cabinet=cabinet) for cabinet, frame in by_cabinet.items() if len(frame)]
        if not frames:
            return pd.DataFrame()
        lights = pd.concat(frames).drop(columns="run").drop_duplicates("measurement_id", ignore_index=True)
        return lights[["cabinet", *lights.columns.drop("cabinet")]]

    @property
    def sweep(self) -> pd.DataFrame:
        return self.frame("sweep")

    @property
    def readings(self) -> pd.DataFrame:
        return self.frame("readings")

    @property
    def samples(self) -> pd.DataFrame:
        return self.frame("samples")

    def frame(self, group: str) -> pd.DataFrame:
        """Give any group of the HDF5 layout, such as "notes" or "phases", with `run` and `simulated` columns."""
        if group not in GROUPS:
            raise InputError(name_unknown("group", group, GROUPS))
        frames = []
        for run in self._selection.runs:
            if group in run.tables:
                about = {"run": run.attrs["run"], "simulated": run.attrs["simulated"]}
                frames.append(pd.DataFrame(about | trial_rows.flattened(run.tables[group])))
        if not frames:
            return pd.DataFrame()
        return pd.concat(frames, ignore_index=True)


class LoadedRun(Run, Frames):
    """One run, as its HDF5 file has it and as data frames."""

    @property
    def _selection(self) -> trial_rows.SelectionTables:
        return trial_rows.of_run(self)

    def _spectra(self) -> list[Spectra]:
        return trial_rows.spectra_of(self)

    def __repr__(self) -> str:
        return f"<labctl run {self.attrs['run']}, with {', '.join(self.tables) or 'no tables'}>"


class LoadedStudy(list[LoadedRun], Frames):
    """A list of every run. Its frames hold the simulated runs if the rig is simulated, and otherwise the real ones."""

    def __init__(self, inventory: Inventory, runs: Sequence[LoadedRun]) -> None:
        super().__init__(runs)
        self.folder = inventory.study
        self._inventory = inventory

    @cached_property
    def _selection(self) -> trial_rows.SelectionTables:
        selection = trial_rows.of_study(self._inventory, self)
        for note in selection.notes:
            _log.warning("%s", note)
        return selection

    def _spectra(self) -> list[Spectra]:
        return self._selection.conditions()

    @property
    def runs(self) -> pd.DataFrame:
        """A row for every run, simulated or not, with its attributes."""
        return pd.DataFrame([run.attrs for run in self])


def load(path: str | os.PathLike[str]) -> LoadedRun | LoadedStudy:
    """Read a run, given its folder or HDF5 file, or a study's folder."""
    source = Path(path).expanduser()
    if is_study(source):
        inventory = take_inventory(source)
        return LoadedStudy(inventory, [LoadedRun(**vars(run)) for run in read_runs(inventory, with_sweeps=True)])
    return LoadedRun(**vars(read_run(source)))
