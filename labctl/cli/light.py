"""Commands for the engineer that need no rig: metrics, design and the reachable region."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..errors import InputError
from .app import AsJson, show_rows, tell
from .best_lights import CctRange, FollowUp, ModelFile, MostDamage, Steps, design_for_model
from .colours import ExhibitFiles, ScaleUnit, Specular, exhibit_given
from .designs import ON_EXHIBIT, WHITE, Plot, Save, check_outputs, put_out
from .reading import Decimal, Separator, Sheet, Unit, dialect_of, expanded

if TYPE_CHECKING:
    pass

Lamp = Annotated[Path | None, typer.Option(metavar="CAL.csv", help="A calibration table, in place of the study's.")]
LampUnit = Annotated[str | None, typer.Option("--unit", help="Of a --lamp that names none. W/m2/nm if not given.")]
Cct = Annotated[float | None, typer.Option("--cct", metavar="K")]
Number = Annotated[float | None, typer.Option(metavar="X")]
Bands = Annotated[list[str] | None, typer.Option("--tolerance", metavar="KEY=X", help="Like cct_k=25. Repeatable.")]

_LAB = dict.fromkeys(["L*", "a*", "b*"], "z.2f")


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
    import numpy as np

    from ..api.file_metrics import rows_of
    from ..formats.reader import read_batches
    from ..formats.tables import naming
    from ..spectrum import FINE_STEP_NM

    rows: list[dict[str, Any]] = []
    colours = exhibit_given(exhibit, exhibit_unit, specular)
    for file in expanded(files):
        batches = read_batches(file, unit, dialect_of(separator, decimal, sheet))
        with naming(file):
            for batch in batches:
                found = rows_of(batch, material, illuminant, observer_deg, colours)
                rows += [row | {"file": str(file)} for row in found]
        for read_as in dict.fromkeys(batch.read_as for batch in batches if not as_json):
            tell(f"{file.name}: read as {read_as}.")
        steps_nm = [np.median(np.diff(each.wavelength_nm)) for each in batches if each.kind != "reflectance"]
        if (step_nm := max(steps_nm, default=0)) > FINE_STEP_NM:
            tell(
                f"Warning: {file.name} has steps of {step_nm:g} nm. TM-30 asks for 5 or less, or narrow peaks go wrong."
            )
    if as_json:
        return show_rows(rows, True, {}, "")
    columns = {"lux": ".4g", "luminance_cd_m2": ".4g", "x": ".4f", "y": ".4f"} | WHITE
    columns |= (ON_EXHIBIT if colours else {}) | {"ra": ".1f", "r9": "z.0f"}
    columns |= {"efficacy_lm_w": ".0f", "melanopic_edi_lux": ".4g", "damage_mw_lm": ".3g"}
    for row in rows:
        row |= dict(zip(_LAB, row["lab"] or [None] * 3, strict=True)) | {"specular": row.get("specular") or None}
    show_rows(rows, False, columns | _LAB | {"viewing": "", "specular": ""}, "undefined")
    if any(row["damage_is_lower_bound"] for row in rows):
        tell("Damage is a lower bound where a spectrum does not reach down to 300 nm.")
    if any(row["rf"] is not None for row in rows):
        tell("--json gives the hue bins and samples too.")
    if any(row["kind"] == "relative" for row in rows):
        tell("With no unit, a spectrum is a relative light. Give --unit: like mW/m2/nm, or percent or fraction.")
    return None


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
    cct_range: CctRange = None,
    most_damage: MostDamage = None,
    steps: Steps = None,
    follow_up: FollowUp = None,
    tolerance: Bands = None,
    save: Save = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Design lights to targets, or for a model's best score. Given neither, design the study's own lights."""
    given = {"cct_k": cct_k, "duv": duv, "x": x, "y": y, "match": match, "lux": lux, "rf": rf, "rg": rg}
    target = {key: value for key, value in given.items() if value is not None}
    target |= {f"rcs_h{hue}": shift for hue, shift in _pairs(shifts, "--shift").items()}
    colours = exhibit_given(exhibit, exhibit_unit, specular)
    if model:
        if targets or aim or colours or target.keys() - {"cct_k", "lux"} or (cct_k and cct_range):
            raise InputError("--model chooses the lights. Limit it with --cct or --cct-range, and --max-damage.")
        limits = {"cct_k": cct_range or cct_k, "lux": lux, "most_damage_mw_lm": most_damage, "steps": steps}
        outputs, bands = (save, plot, as_json), _pairs(tolerance, "--tolerance")
        return design_for_model(context.obj, lamp, unit, follow_up, outputs, model=model, tolerance=bands, **limits)
    if (cct_range, most_damage, steps, follow_up) != (None,) * 4:
        raise InputError("--cct-range, --max-damage, --steps and --follow-up need a model. Give --model.")
    if not (targets or target or lamp or unit or aim or colours or tolerance or save or plot):
        from .lamp_jobs import design_study

        return design_study(context, as_json)
    if bool(targets) == bool(target):
        raise InputError("Give either --targets FILE, or one target like --cct 3000 --lux 50 --rf 90.")
    check_outputs(save, plot)
    from ..api import design
    from .follow import progress_bars

    source = design.read_lamp(lamp or context.obj, unit=unit)
    with progress_bars(transient=True) as bars:
        task = bars.add_task("design", total=None, label="")
        lights = design.design(
            source,
            targets.expanduser() if targets else target,
            aim=aim,
            exhibit=colours,
            tolerance=_pairs(tolerance, "--tolerance"),
            progress=lambda done, total: bars.update(task, completed=done, total=total),
        )
    put_out(lights, save, plot, as_json, is_region=False)
    if missed := sum(not light.reachable for light in lights):
        tell(f"Warning: {missed} of {len(lights)} targets are UNREACHABLE. Their drives give only the nearest light.")
    return None


def region(
    context: typer.Context,
    cct_k: Annotated[float, typer.Option("--cct", metavar="K")],
    lux: Annotated[float, typer.Option(metavar="X")],
    duv: Annotated[float, typer.Option(metavar="X")] = 0,
    lamp: Lamp = None,
    unit: LampUnit = None,
    lowest_rf: Annotated[float, typer.Option(metavar="X")] = 50,
    tolerance: Bands = None,
    save: Save = None,
    plot: Plot = None,
    as_json: AsJson = False,
) -> None:
    """Map the Rf and Rg that a lamp reaches at one white, as lights around the edge."""
    check_outputs(save, plot)
    from ..api import design

    source, bands = design.read_lamp(lamp or context.obj, unit=unit), _pairs(tolerance, "--tolerance")
    lights = design.region(source, cct_k=cct_k, duv=duv, lux=lux, lowest_rf=lowest_rf, tolerance=bands)
    put_out(lights, save, plot, as_json, is_region=True)


def _pairs(texts: list[str] | None, option: str) -> dict[str, float]:
    try:
        return {key.strip(): float(value) for key, _, value in (text.partition("=") for text in texts or [])}
    except ValueError:
        raise InputError(f"{option} takes a name, = and a number with a decimal point. See --help.") from None
