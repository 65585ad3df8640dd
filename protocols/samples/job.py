"""What a tray holds and where it is measured, whether it is new or resumed."""

from collections import Counter
from functools import partial
from pathlib import Path

from labctl.errors import InputError
from labctl.formats.exhibit_table import WHITE_TILE
from labctl.job import Plan, Request
from labctl.records.fullest import read_journal
from labctl.records.inventory import take_inventory
from labctl.records.ledger import Ledger
from labctl.records.samples import latest_samples
from labctl.records.trays import SampleKept, TrayPlanned, settled_names, unfinished_tray
from labctl.samples.conditions import conditions_of
from labctl.samples.names import MOST_NAMES, read_names, series, tidied
from labctl.settings import label_key, validated
from labctl.study.folder import Setup

from ..settings import SamplesOptions
from .cabinet import InCabinet
from .port import OnPort
from .tray import Tray


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    options, run = validated(SamplesOptions, request.options, "samples"), None
    settled, kept = list[str](), list[SampleKept]()
    if options.resume:
        run = _run_to_resume(setup, options)
        with read_journal(run) as journal:
            planned, settled, kept = journal.all(TrayPlanned)[0], settled_names(journal), journal.all(SampleKept)
        options = SamplesOptions.model_validate(planned.options | {"calibrate": options.calibrate})
    else:
        options = _spelt_out(setup, options)
    held = {key: sample.lab for key, sample in latest_samples(ledger).items() if not sample.removed}
    plan = partial(Plan, is_by_hand=options.by_hand, resumes=run)
    if options.cabinet:
        station = InCabinet(setup, calibration := ledger.calibration(), options.cabinet, options)
        tray = Tray(options, station, held, settled, kept, is_new=run is None)
        return plan(tray.run, calibration, {"calibration": calibration.id})
    tray = Tray(options, OnPort(setup, ledger, options), held, settled, kept, is_new=run is None)
    return plan(tray.run, instruments=("spectrophotometer",))


def _run_to_resume(setup: Setup, options: SamplesOptions) -> Path:
    if options.model_dump(exclude_defaults=True, exclude={"resume", "calibrate", "by_hand"}):
        raise InputError("A resumed tray keeps its names and settings. Give --resume alone, or with --calibrate.")
    if (run := unfinished_tray(take_inventory(setup.folder), setup.rig.simulated)) is None:
        raise InputError("No tray is unfinished. Name the samples to measure.")
    return run.folder


def _spelt_out(setup: Setup, options: SamplesOptions) -> SamplesOptions:
    names = options.names + [name for words in options.series for name in series(words)]
    names += read_names(setup.folder / options.file) if options.file else []
    names = [*map(tidied, names)]
    if not (names or (options.calibrate and not options.cabinet)):
        raise InputError("Name the samples to measure, or give --series or --from, or ask for --calibrate alone.")
    if len(names) > MOST_NAMES:
        raise InputError(f"That is {len(names):,} samples, over the limit of {MOST_NAMES:,} for a tray. Split them.")
    counts = Counter(map(label_key, names))
    if twice := [name for name in names if counts[label_key(name)] > 1]:
        raise InputError(f"{twice[0]!r} is named twice. Name it once, and use --spots to average several readings.")
    if WHITE_TILE in counts:
        raise InputError(f"{WHITE_TILE!r} is labctl's name for its checks of the instrument. Choose another.")
    conditions_of({"geometry": options.geometry})
    return validated(SamplesOptions, dict(options) | {"names": names, "series": [], "file": None}, "samples")
