"""What the daemon hands to worker processes. Each imports its libraries there, never on the loop."""

from contextlib import suppress
from pathlib import Path
from typing import Any


def export_run(run: Path) -> None:
    """Write a run's HDF5 file from its journal, and a sweep's table and plot too."""
    from ..records.inventory import stored_run
    from ..records.runfolder import BEHIND_MARK
    from ..records.runs import export

    export(run)
    stored = stored_run(run)
    if stored and stored.start.job == "sweep":
        from ..report.sweep import write_views

        write_views(run)
    (run / BEHIND_MARK).unlink(missing_ok=True)


def mend_run(folder: Path) -> list[str]:
    """Bring both of a run's files up to its fullest record, and say which was damaged or lost."""
    from ..records.fullest import mend_journal
    from ..records.inventory import stored_run

    reports = []
    run = stored_run(folder)
    assert run is not None
    if run.journal_problem:
        mend_journal(folder)
        reports.append(f"The journal of runs/{folder.name} was {run.journal_problem}, and has been restored.")
    if run.is_hdf5_damaged:
        reports.append(f"runs/{folder.name}/run.h5 was damaged, and has been written again.")
    export_run(folder)
    return reports


def check_feasible(study: Path, simulated_ramps: dict[Any, Any]) -> None:
    """Try a study's lights on its calibration or, before there is one, on the simulated lamps if it has those."""
    from ..errors import InputError
    from ..light.lamp import Lamp
    from ..records.ledger import Ledger
    from ..study import feasibility
    from ..study.folder import read_setup

    setup = read_setup(study)
    ledger = Ledger(setup)
    feasibility.check_rig_suffices(setup.study, setup.rig)
    with suppress(InputError):
        ledger.design()
        return  # a design has found them all
    try:
        lamps = {cabinet: each.lamp() for cabinet, each in ledger.calibration(*setup.study.cabinets).lamps.items()}
    except InputError:
        lamps = {
            cabinet: Lamp.fit(drives, spectra).with_stray(room)
            for cabinet, (drives, spectra, room) in simulated_ramps.items()
        }
    if lamps:
        feasibility.check_lamps_reach(feasibility.wanted_lights(setup.study), lamps, setup.study.tolerance)
        feasibility.check_ranges_reach(setup.study, lamps)
        feasibility.check_ladders_resolved(setup.study, lamps)


def refit(study: Path) -> dict[str, Any]:
    """Analyse the study's answers so far, and return the summary."""
    from ..study.folder import read_setup

    setup = read_setup(study)
    if setup.study.is_semantic:
        from ..analysis.semantic import study as semantic_analysis

        return semantic_analysis.fit_study(setup).summary()
    from ..analysis import study as rating_analysis

    return rating_analysis.fit_study(setup).brief()
