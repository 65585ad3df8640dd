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
from labctl.samples.names import MOST_NAMES, read_names, series, tidy_name
from labctl.settings import label_key, validated
from labctl.study.folder import Setup

from ..settings import SamplesOptions
from .cabinet import prepare_cabinet_station
from .port import prepare_port_station
from .tray import TrayHistory, measure_tray


def prepare(setup: Setup, ledger: Ledger, request: Request) -> Plan:
    """Plan a new tray or the rest of an unfinished one, in a cabinet or on the spectrophotometer."""
    options = validated(SamplesOptions, request.options, "samples")
    run = None
    history = None
    if options.resume:
        run = _run_to_resume(setup, options)
        with read_journal(run) as journal:
            planned = journal.all(TrayPlanned)[0]
            history = TrayHistory(settled_names(journal), journal.all(SampleKept))
        options = SamplesOptions.model_validate(planned.options | {"calibrate": options.calibrate})
    else:
        options = _expand_names(setup, options)
    library_labs = {key: sample.lab for key, sample in latest_samples(ledger).items() if not sample.removed}

    if options.cabinet:
        calibration = ledger.calibration()
        open_station = prepare_cabinet_station(setup, calibration, options.cabinet, options)
        measure = partial(measure_tray, options, open_station, library_labs, history)
        return Plan(measure, calibration, {"calibration": calibration.id}, is_by_hand=options.by_hand, resumes=run)
    open_station = prepare_port_station(setup, ledger, options)
    measure = partial(measure_tray, options, open_station, library_labs, history)
    return Plan(measure, instruments=("spectrophotometer",), is_by_hand=options.by_hand, resumes=run)


def _run_to_resume(setup: Setup, options: SamplesOptions) -> Path:
    if options.model_dump(exclude_defaults=True, exclude={"resume", "calibrate", "by_hand"}):
        raise InputError("A resumed tray keeps its names and settings. Give --resume alone, or with --calibrate.")
    run = unfinished_tray(take_inventory(setup.folder), setup.rig.simulated)
    if run is None:
        raise InputError("No tray is unfinished. Name the samples to measure.")
    return run.folder


def _expand_names(setup: Setup, options: SamplesOptions) -> SamplesOptions:
    """Return the options with every sample listed by name, in place of any series and file."""
    names = list(options.names)
    for words in options.series:
        names += series(words)
    if options.file:
        names += read_names(setup.folder / options.file)
    names = [tidy_name(name) for name in names]
    is_calibration_alone = options.calibrate and not options.cabinet
    if not names and not is_calibration_alone:
        raise InputError("Name the samples to measure, or give --series or --from, or ask for --calibrate alone.")
    _check_names(names)
    conditions_of({"geometry": options.geometry})  # refuses one that is not valid
    return validated(SamplesOptions, dict(options) | {"names": names, "series": [], "file": None}, "samples")


def _check_names(names: list[str]) -> None:
    if len(names) > MOST_NAMES:
        raise InputError(f"That is {len(names):,} samples, over the limit of {MOST_NAMES:,} for a tray. Split them.")
    counts = Counter(label_key(name) for name in names)
    for name in names:
        if counts[label_key(name)] > 1:
            raise InputError(f"{name!r} is named twice. Name it once, and use --spots to average several readings.")
    if WHITE_TILE in counts:
        raise InputError(f"{WHITE_TILE!r} is labctl's name for its checks of the instrument. Choose another.")
