"""What the daemon hands to worker processes. Each imports its libraries there, never on the loop."""

from pathlib import Path
from typing import Any


def export_run(run: Path) -> None:
    from ..records.runfolder import BEHIND_MARK, is_sweep
    from ..records.runs import export

    export(run)
    if is_sweep(run):
        from ..report.sweep import write_views

        write_views(run)
    (run / BEHIND_MARK).unlink(missing_ok=True)


def refit(study: Path) -> dict[str, Any]:
    from ..analysis.study import fit_study
    from ..study.folder import read_setup

    return fit_study(read_setup(study)).summary()
