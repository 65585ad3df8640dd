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
from . import trial_rows

_TABLES = (".csv", ".xlsx")
SUFFIXES = {"ratings": _TABLES, "spectra": (*_TABLES, ".spdx", ""), "reflectances": (*_TABLES, ".cxf", ".spdx", "")}
"""With none, the output is a folder of TM-27 files."""
_MOST_TM27_FILES = 10_000
_LONGEST_FILE_NAME = 60


@dataclass(frozen=True)
class ExportSource:
    """Each part is read only if it is asked for."""

    name: str
    spectra: Callable[[], list[Spectra]]
    reflectances: Callable[[], list[Spectra]]
    selection: trial_rows.Tables | None = None


@dataclass(frozen=True)
class Output:
    path: Path
    rows: int
    simulated: bool
    files: dict[Path, Callable[[Path], None]] = field(repr=False)


def source_of(study: Path, given: Sequence[Path], unit: str | None, dialect: Dialect) -> ExportSource:
    """The study, if nothing is given. A run may be given by its name."""
    runs = study / RUNS_FOLDER
    paths = [runs / path if not path.exists() and (runs / path).exists() else path for path in given]
    if not paths or (len(paths) == 1 and is_study(paths[0])):
        folder = paths[0] if paths else study_folder(study)
        inventory = take_inventory(folder)
        selection = trial_rows.of_study(inventory, read_runs(inventory))
        return ExportSource(
            "This study", lambda: selection.conditions() or _tuned(folder), selection.reflectances, selection
        )
    if any(path.is_dir() or path.suffix.casefold() == ".h5" for path in paths):
        if len(paths) > 1:
            raise InputError("Export one run at a time, or the whole study, or other files.")
        run = read_run(paths[0])
        selection = trial_rows.of_run(run)
        return ExportSource(
            f"Run {run.attrs['run']}", partial(trial_rows.spectra_of, run), selection.reflectances, selection
        )

    def read(*, reflectances: bool) -> list[Spectra]:
        batches = []
        for path in paths:
            batches += (found := read_batches(path, unit, dialect, reflectances=reflectances))
            log.info("%s: read as %s.", path.name, found[0].read_as)
        return batches

    return ExportSource(paths[0].name, partial(read, reflectances=False), partial(read, reflectances=True))


def _tuned(folder: Path) -> list[Spectra]:
    """Before any rating: the conditions as they were last tuned."""
    setup = read_setup(folder)
    tuning = Ledger(setup).latest(Tuning)
    if not (lights := [light for light in (tuning.lights if tuning else []) if light.role == "condition"]):
        return []
    names, values = [light.name for light in lights], np.array([light.irradiance for light in lights])
    return [Spectra(names, GRID_NM, values, kind="irradiance", simulated=setup.rig.simulated)]


def check_targets(targets: dict[str, Path]) -> None:
    for what, path in targets.items():
        if path.suffix.casefold() not in SUFFIXES[what]:
            raise InputError(
                f"--{what} {path.name}: end the name with one of {', '.join(filter(None, SUFFIXES[what]))}."
            )
        check_new(path)
    if len({str(path.resolve()).casefold() for path in targets.values()}) < len(targets):
        raise InputError("Two options name one file. Give each its own.")


def export(source: ExportSource, targets: dict[str, Path], *, every_trial: bool = False) -> dict[str, Output]:
    """All are gathered before any is written, and if one fails none is left."""
    outputs = {
        what: _ratings(source, path, every_trial) if what == "ratings" else _spectra(source, what, path)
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


def _ratings(source: ExportSource, path: Path, every_trial: bool) -> Output:
    if source.selection is None:
        raise InputError("Ratings are exported from a study or a run. Leave the files out.")
    rows = source.selection.trials() if every_trial else source.selection.ratings()
    if not rows:
        advice = "Run `labctl run --observer ID` first." if every_trial else "--all gives the trials that do not count."
        refusal = f"{source.name} has no {_kind(source)}ratings to export. {advice}"
        raise InputError("\n".join([refusal, *source.selection.notes]))
    write = partial(write_table, titles=[*rows[0]], rows=[[*row.values()] for row in rows])
    return Output(path, len(rows), source.selection.simulated, {path: write})


def _kind(source: ExportSource) -> str:
    return "" if source.selection is None else "simulated " if source.selection.simulated else "real "


def _spectra(source: ExportSource, what: str, path: Path) -> Output:
    if not (batches := source.spectra() if what == "spectra" else source.reflectances()):
        step = (
            "Tune its lights, or name a sweep's run"
            if what == "spectra"
            else "For the library's, use `labctl samples export`"
        )
        raise InputError(f"{source.name} has no {_kind(source)}{what} to export. {step}, or name files to convert.")
    if len({each.simulated for each in batches}) > 1:
        raise InputError("Some of those files are simulated and some are real. Export each kind by itself.")
    count, suffix = sum(len(each.names) for each in batches), path.suffix.casefold()
    files: dict[Path, Callable[[Path], None]]
    if suffix in _TABLES:
        files = {path: partial(write_spectra, batches=on_one_grid(batches))}
    elif suffix == ".cxf":
        files = {path: partial(write_cxf, batches=batches)}
    elif suffix and count == 1:
        files = {path: partial(write_tm27, spectra=batches[0], row=0)}
    else:
        if count > _MOST_TM27_FILES:
            raise InputError(f"That would be {count:,} TM-27 files, over {_MOST_TM27_FILES:,}. Name a .csv file.")
        check_new(path := path.with_suffix(""))
        each_row = [(batch, row) for batch in batches for row in range(len(batch.names))]
        files = {
            path / _file_name(number, count, batch.names[row]): partial(write_tm27, spectra=batch, row=row)
            for number, (batch, row) in enumerate(each_row, 1)
        }
    return Output(path, count, batches[0].simulated, files)


def _file_name(number: int, count: int, name: str) -> str:
    """The number keeps the order, and keeps apart names that Windows would not. The name itself is inside the file."""
    safe = re.sub(r"[^\w.+=-]+", "_", name)[:_LONGEST_FILE_NAME]
    return f"{number:0{len(str(count))}}-{safe}.spdx"
