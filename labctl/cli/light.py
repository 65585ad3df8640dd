"""Commands for the engineer that need no rig: metrics, design and the reachable region."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .best_lights import CctRange, FollowUp, ModelFile, ModelScale, MostDamage, Steps, design_for_model
from .colours import ExhibitFiles, ScaleUnit, Specular, read_exhibit_option
from .designed_lights import EXHIBIT_COLUMNS, WHITE_COLUMNS, LightOutputs, Plot, Save
from .lamp_jobs import design_study
from .output import AsJson, progress_bar, show_json, show_rows, tell
from .reading import Decimal, Separator, Sheet, Unit, dialect_of, expand_paths

if TYPE_CHECKING:
    from ..light.exhibit import Exhibit
    from ..spectrum import Floats

Lamp = Annotated[Path | None, typer.Option(metavar="CAL.csv", help="A calibration table, in place of the study's.")]
LampUnit = Annotated[str | None, typer.Option("--unit", help="Of a --lamp that names none. W/m2/nm if not given.")]
Cct = Annotated[float | None, typer.Option("--cct", metavar="K")]
Number = Annotated[float | None, typer.Option(metavar="X")]
Tolerances = Annotated[
    list[str] | None, typer.Option("--tolerance", metavar="KEY=X", help="Like cct_k=25. Repeatable.")
]

_LAB_COLUMNS = dict.fromkeys(["L*", "a*", "b*"], "z.2f")


def metrics(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Tables, exchange files or meters' exports.")],
    unit: Unit = None,
    material: Annotated[str, typer.Option(help="For damage: paint, textile, rag-paper or low-grade-paper.")] = "paint",
    illuminant: Annotated[str, typer.Option(metavar="NAME", help="For a reflectance's colour.")] = "D65",
    observer_deg: Annotated[int, typer.Option("--observer", metavar="2|10", help="Likewise, in degrees.")] = 10,
    exhibit: ExhibitFiles = None,
    exhibit_unit: ScaleUnit = None,
    specular: Specular = None,
    separator: Separator = None,
    decimal: Decimal = None,
    sheet: Sheet = None,
    as_json: AsJson = False,
) -> None:
    """Compute the colorimetry of lights and reflectances."""
    from ..api.file_metrics import rows_of
    from ..formats.reader import read_batches
    from ..formats.tables import naming_file

    rows: list[dict[str, Any]] = []
    colours = read_exhibit_option(exhibit, exhibit_unit, specular)
    for file in expand_paths(files):
        batches = read_batches(file, unit, dialect_of(separator, decimal, sheet))
        with naming_file(file):
            for batch in batches:
                found = rows_of(batch, material, illuminant, observer_deg, colours)
                rows += [row | {"file": str(file)} for row in found]
        if not as_json:
            for read_as in dict.fromkeys(batch.read_as for batch in batches):
                tell(f"{file.name}: read as {read_as}.")
        _warn_of_coarse_steps(file, [batch.wavelength_nm for batch in batches if batch.kind != "reflectance"])
    if as_json:
        show_json(rows)
    else:
        _show_metrics(rows, has_exhibit=bool(colours))
        _tell_metrics_hints(rows)


def _warn_of_coarse_steps(file: Path, grids_nm: Sequence["Floats"]) -> None:
    import numpy as np

    from ..spectrum import FINE_STEP_NM

    step_nm = max((np.median(np.diff(grid_nm)) for grid_nm in grids_nm), default=0)
    if step_nm > FINE_STEP_NM:
        tell(f"Warning: {file.name} has steps of {step_nm:g} nm. TM-30 asks for 5 or less, or narrow peaks go wrong.")


def _show_metrics(rows: list[dict[str, Any]], has_exhibit: bool) -> None:
    """Print lights and reflectances in one table."""
    columns = {"lux": ".4g", "luminance_cd_m2": ".4g", "x": ".4f", "y": ".4f"} | WHITE_COLUMNS
    if has_exhibit:
        columns |= EXHIBIT_COLUMNS
    columns |= {"ra": ".1f", "r9": "z.0f", "efficacy_lm_w": ".0f", "melanopic_edi_lux": ".4g", "damage_mw_lm": ".3g"}
    columns |= _LAB_COLUMNS | {"viewing": "", "specular": ""}
    for row in rows:
        row.update(zip(_LAB_COLUMNS, row["lab"] or [None] * 3, strict=True))
        row["specular"] = row.get("specular") or None
    show_rows(rows, columns, note_key="undefined")


def _tell_metrics_hints(rows: list[dict[str, Any]]) -> None:
    if any(row["damage_is_lower_bound"] for row in rows):
        tell("Damage is a lower bound where a spectrum does not reach down to 300 nm.")
    if any(row["rf"] is not None for row in rows):
        tell("--json gives the hue bins and samples too.")
    if any(row["kind"] == "relative" for row in rows):
        tell("With no unit, a spectrum is a relative light. Give --unit: like mW/m2/nm, or percent or fraction.")


def design(
    context: typer.Context,
    lamp: Lamp = None,
    unit: LampUnit = None,
    targets: Annotated[Path | None, typer.Option(metavar="T.csv", help="A table of targets.")] = None,
    cct_k: Cct = None,
    duv: Number = None,
    x: Number = None,
    y: Number = None,
    match: Annotated[str | None, typer.Option(metavar="NAME|FILE", help="A CIE illuminant, or a spectrum.")] = None,
    lux: Number = None,
    rf: Number = None,
    rg: Number = None,
    shifts: Annotated[
        list[str] | None, typer.Option("--shift", metavar="BIN=X", help="A chroma shift, like 1=0.08. Repeatable.")
    ] = None,
    aim: Annotated[
        str | None, typer.Option(help="smoothness (the default), damage, efficacy, fidelity, or exhibit (with one).")
    ] = None,
    exhibit: ExhibitFiles = None,
    exhibit_unit: ScaleUnit = None,
    specular: Specular = None,
    model: ModelFile = None,
    scale: ModelScale = None,
    cct_range: CctRange = None,
    most_damage: MostDamage = None,
    steps: Steps = None,
    follow_up: FollowUp = None,
    tolerance: Tolerances = None,
    save: Save = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Design lights to targets, or for a model's best score. Given neither, design the study's own lights."""
    target = _target_of(shifts, cct_k=cct_k, duv=duv, x=x, y=y, match=match, lux=lux, rf=rf, rg=rg)
    colours = read_exhibit_option(exhibit, exhibit_unit, specular)
    outputs = LightOutputs(save, plot, as_json)
    if model:
        has_other_targets = target.keys() - {"cct_k", "duv", "lux"}
        if any([targets, aim, colours, has_other_targets]) or (cct_k and cct_range):
            raise InputError("--model chooses the lights. Limit it with --cct or --cct-range, and --max-damage.")
        limits = {
            "cct_k": cct_range or cct_k,
            "duv": duv,
            "lux": lux,
            "most_damage_mw_lm": most_damage,
            "steps": steps,
            "scale": scale,
        }
        tolerances = _parse_pairs(tolerance, "--tolerance")
        design_for_model(context.obj, lamp, unit, follow_up, outputs, model=model, tolerance=tolerances, **limits)
    elif any(option is not None for option in (cct_range, most_damage, steps, follow_up, scale)):
        raise InputError("--cct-range, --max-damage, --steps, --scale and --follow-up need a model. Give --model.")
    elif not any([targets, target, lamp, unit, aim, colours, tolerance, save, plot]):
        design_study(context, as_json)
    elif bool(targets) == bool(target):
        raise InputError("Give either --targets FILE, or one target like --cct 3000 --lux 50 --rf 90.")
    else:
        wanted = targets.expanduser() if targets else target
        _design_to_targets(lamp or context.obj, unit, wanted, aim, colours, tolerance, outputs)


def _target_of(shifts: list[str] | None, **options: float | str | None) -> dict[str, Any]:
    """Gather the options that were given into one target."""
    target = {key: value for key, value in options.items() if value is not None}
    for hue_bin, shift in _parse_pairs(shifts, "--shift").items():
        target[f"rcs_h{hue_bin}"] = shift
    return target


def _design_to_targets(
    lamp: Path,
    unit: str | None,
    targets: Path | dict[str, Any],
    aim: str | None,
    exhibit: "Exhibit | None",
    tolerance: list[str] | None,
    outputs: LightOutputs,
) -> None:
    """Design a light for each target, and warn of those that the lamp cannot reach."""
    outputs.check()
    from ..api import design

    source = design.read_lamp(lamp, unit=unit)
    with progress_bar("design") as progress:
        tolerances = _parse_pairs(tolerance, "--tolerance")
        lights = design.design(source, targets, aim=aim, exhibit=exhibit, tolerance=tolerances, progress=progress)
    outputs.write(lights, is_region=False)
    if missed := sum(not light.reachable for light in lights):
        tell(f"Warning: {missed} of {len(lights)} targets are UNREACHABLE. Their drives give only the nearest light.")


def region(
    context: typer.Context,
    cct_k: Annotated[float, typer.Option("--cct", metavar="K")],
    lux: Annotated[float, typer.Option(metavar="X")],
    duv: Annotated[float, typer.Option(metavar="X")] = 0,
    lamp: Lamp = None,
    unit: LampUnit = None,
    lowest_rf: Annotated[float, typer.Option(metavar="X")] = 50,
    tolerance: Tolerances = None,
    save: Save = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Map the Rf and Rg that a lamp reaches at one white, as lights around the edge."""
    outputs = LightOutputs(save, plot, as_json)
    outputs.check()
    from ..api import design

    source = design.read_lamp(lamp or context.obj, unit=unit)
    tolerances = _parse_pairs(tolerance, "--tolerance")
    lights = design.region(source, cct_k=cct_k, duv=duv, lux=lux, lowest_rf=lowest_rf, tolerance=tolerances)
    outputs.write(lights, is_region=True)


def _parse_pairs(texts: list[str] | None, option: str) -> dict[str, float]:
    """Read the values of a repeatable option that takes KEY=NUMBER."""
    pairs = {}
    for text in texts or []:
        key, _, value = text.partition("=")
        try:
            pairs[key.strip()] = float(value)
        except ValueError:
            raise InputError(f"{option} takes a name, = and a number with a decimal point. See --help.") from None
    return pairs
