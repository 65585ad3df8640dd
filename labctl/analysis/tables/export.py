"""What `labctl export` writes, from a study, a run or other people's files. Nothing is overwritten."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...files import check_new
from ...formats.cxf import write_cxf
from ...formats.reader import on_one_grid, read_batches
from ...formats.sheets import Dialect
from ...formats.spectra import Spectra
from ...formats.spectra_table import write_spectra
from ...formats.tables import log, write_table
from ...formats.tm27 import write_tm27
from ...records.inventory import take_inventory
from ...records.ledger import Ledger
from ...records.revisions import Tuning
from ...records.runfolder import RUNS_FOLDER
from ...records.runs import is_study, read_run, read_runs
from ...spectrum import GRID_NM
from ...study.folder import read_setup
from ...study.paths import study_folder
from ...trials.questions import ADJUST, CHOICE
from . import trial_rows

_TABLES = (".csv", ".xlsx")
_ONE_QUESTION = {"choices": CHOICE, "settings": ADJUST}
_ANSWERS = ("ratings", *_ONE_QUESTION)
SUFFIXES = {
    "ratings": _TABLES,
    "choices": _TABLES,
    "settings": _TABLES,
    "spectra": (*_TABLES, ".spdx", ""),
    "reflectances": (*_TABLES, ".cxf", ".spdx", ""),
}
"""Those that each kind of output may have. With no suffix, the output is a folder of TM-27 files."""
_MOST_TM27_FILES = 10_000
_LONGEST_FILE_NAME = 60
_Writers = dict[Path, Callable[[Path], None]]
"""Each file to be made, and the function that writes it."""


@dataclass(frozen=True)
class ExportSource:
    """A study, a run or some files. Each part is read only if it is asked for."""

    name: str
    spectra: Callable[[], list[Spectra]]
    reflectances: Callable[[], list[Spectra]]
    selection: trial_rows.SelectionTables | None = None


@dataclass(frozen=True)
class ExportOutput:
    """What one option of `labctl export` writes."""

    path: Path
    rows: int
    simulated: bool
    files: _Writers = field(repr=False)


def source_of(study: Path, given: Sequence[Path], unit: str | None, dialect: Dialect) -> ExportSource:
    """Find what to export: the study, if nothing is given. A run may be given by its name."""
    paths = [_file_or_run(study, path) for path in given]
    if not paths:
        return _study_source(study_folder(study))
    if len(paths) == 1 and is_study(paths[0]):
        return _study_source(paths[0])
    if any(path.is_dir() or path.suffix.casefold() == ".h5" for path in paths):
        if len(paths) > 1:
            raise InputError("Export one run at a time, or the whole study, or other files.")
        return _run_source(paths[0])
    read = partial(_read_files, paths, unit, dialect)
    return ExportSource(paths[0].name, partial(read, reflectances=False), partial(read, reflectances=True))


def _file_or_run(study: Path, path: Path) -> Path:
    run = study / RUNS_FOLDER / path
    return run if not path.exists() and run.exists() else path


def _study_source(folder: Path) -> ExportSource:
    inventory = take_inventory(folder)
    selection = trial_rows.of_study(inventory, read_runs(inventory))
    return ExportSource(
        "This study", lambda: selection.conditions() or _tuned_conditions(folder), selection.reflectances, selection
    )


def _run_source(path: Path) -> ExportSource:
    run = read_run(path)
    selection = trial_rows.of_run(run)
    return ExportSource(
        f"Run {run.attrs['run']}", partial(trial_rows.spectra_of, run), selection.reflectances, selection
    )


def _read_files(paths: list[Path], unit: str | None, dialect: Dialect, *, reflectances: bool) -> list[Spectra]:
    batches = []
    for path in paths:
        in_file = read_batches(path, unit, dialect, reflectances=reflectances)
        log.info("%s: read as %s.", path.name, in_file[0].read_as)
        batches += in_file
    return batches


def _tuned_conditions(folder: Path) -> list[Spectra]:
    """Read the conditions as they were last tuned, for a study that has no rating yet."""
    setup = read_setup(folder)
    tuning = Ledger(setup).latest(Tuning)
    if tuning is None:
        return []
    lights = [light for light in tuning.lights if light.role == "condition"]
    if not lights:
        return []
    names = [light.name for light in lights]
    values = np.array([light.irradiance for light in lights])
    return [Spectra(names, GRID_NM, values, kind="irradiance", simulated=setup.rig.simulated)]


def check_targets(targets: dict[str, Path]) -> None:
    """Refuse an output with the wrong suffix, one that exists already, and two that are one file."""
    for what, path in targets.items():
        if path.suffix.casefold() not in SUFFIXES[what]:
            raise InputError(
                f"--{what} {path.name}: end the name with one of {', '.join(filter(None, SUFFIXES[what]))}."
            )
        check_new(path)
    if len({str(path.resolve()).casefold() for path in targets.values()}) < len(targets):
        raise InputError("Two options name one file. Give each its own.")


def export(source: ExportSource, targets: dict[str, Path], *, every_trial: bool = False) -> dict[str, ExportOutput]:
    """Write each output. All are gathered before any is written, and if one fails none is left."""
    outputs = {
        what: _answers_output(source, what, path, every_trial)
        if what in _ANSWERS
        else _spectra_output(source, what, path)
        for what, path in targets.items()
    }
    written = []
    try:
        for output in outputs.values():
            for file, write in output.files.items():
                check_new(file)
                write(file)
                written.append(file)
    except BaseException:
        for file in written:
            file.unlink()
        raise
    return outputs


def _answers_output(source: ExportSource, what: str, path: Path, every_trial: bool) -> ExportOutput:
    """Gather the answers that count, or every trial. `what` is "ratings" for all questions, or else names one kind."""
    selection = source.selection
    if selection is None:
        raise InputError(f"{what.capitalize()} are exported from a study or a run. Leave the files out.")
    rows = selection.trials() if every_trial else selection.ratings()
    advice = "Run `labctl run --observer ID` first." if every_trial else "--all gives the trials that do not count."
    if rows and what in _ONE_QUESTION:
        rows = [row for row in rows if row["scale"] == _ONE_QUESTION[what]]
        advice = "--ratings gives its other answers."
    if not rows:
        raise InputError("\n".join([f"{_has_none(source, what)} {advice}", *selection.notes]))
    write = partial(write_table, titles=list(rows[0]), rows=[list(row.values()) for row in rows])
    return ExportOutput(path, len(rows), selection.simulated, {path: write})


def _has_none(source: ExportSource, what: str) -> str:
    if source.selection is not None:
        what = f"simulated {what}" if source.selection.simulated else f"real {what}"
    return f"{source.name} has no {what} to export."


def _spectra_output(source: ExportSource, what: str, path: Path) -> ExportOutput:
    """Gather the spectra or the reflectances, for the format that the path's suffix names."""
    batches = _gather(source, what)
    count = sum(len(batch.names) for batch in batches)
    suffix = path.suffix.casefold()
    files: _Writers
    if suffix in _TABLES:
        files = {path: partial(write_spectra, batches=on_one_grid(batches))}
    elif suffix == ".cxf":
        files = {path: partial(write_cxf, batches=batches)}
    elif suffix and count == 1:
        files = {path: partial(write_tm27, spectra=batches[0], row=0)}
    else:
        path = path.with_suffix("")
        files = _tm27_folder(path, batches, count)
    return ExportOutput(path, count, batches[0].simulated, files)


def _gather(source: ExportSource, what: str) -> list[Spectra]:
    """Read the spectra or the reflectances. Refuse if there are none, or if only some are simulated."""
    if what == "spectra":
        batches = source.spectra()
        advice = "Tune its lights, or name a sweep's run"
    else:
        batches = source.reflectances()
        advice = "For the library's, use `labctl samples export`"
    if not batches:
        raise InputError(f"{_has_none(source, what)} {advice}, or name files to convert.")
    if len({batch.simulated for batch in batches}) > 1:
        raise InputError("Some of those files are simulated and some are real. Export each kind by itself.")
    return batches


def _tm27_folder(folder: Path, batches: list[Spectra], count: int) -> _Writers:
    """Plan a new folder, with a TM-27 file for each spectrum."""
    if count > _MOST_TM27_FILES:
        raise InputError(f"That would be {count:,} TM-27 files, over {_MOST_TM27_FILES:,}. Name a .csv file.")
    check_new(folder)
    files: _Writers = {}
    for batch in batches:
        for row, name in enumerate(batch.names):
            files[folder / _file_name(len(files) + 1, count, name)] = partial(write_tm27, spectra=batch, row=row)
    return files


def _file_name(number: int, count: int, name: str) -> str:
    """Name a spectrum's file. Its true name is inside the file.

    The number keeps the order, and keeps apart names that Windows would not.
    """
    safe = re.sub(r"[^\w.+=-]+", "_", name)[:_LONGEST_FILE_NAME]
    return f"{number:0{len(str(count))}}-{safe}.spdx"
