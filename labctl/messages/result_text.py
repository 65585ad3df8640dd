"""A finished job's result in words, the same in the commands and the terminal UI."""

from collections.abc import Iterator
from pathlib import Path

from .replies import Json
from .status_text import counted, sample_text

_ERROR_FORMATS = {
    "spectrum_percent": "{:.1f}% in spectrum",
    "lux_percent": "{:.1f}% in lux",
    "cct_k": "{:.0f} K",
    "rf": "{:.2f} Rf",
}
_MOST_LINES = 10
_WARM_UP_SLACK_S = 240


def job_text(job: str, result: Json) -> Iterator[str]:
    """Yield the lines that tell of a job's result. A plug-in's job has none."""
    lines_by_job = {
        "calibrate": _calibration_lines,
        "design": _design_lines,
        "tune": _tuning_lines,
        "sweep": _sweep_lines,
        "run": _session_lines,
        "samples": _samples_lines,
    }
    if job in lines_by_job:
        yield from lines_by_job[job](result)
    elif "idle_min" in result:
        yield f"Manual control ended dark after {result['idle_min']} min with no order."


def warnings(result: Json) -> list[str]:
    """List what in a job's result must not be missed."""
    lines = [f"DRIFT: {drift} Run `labctl tune` before the next observer." for drift in result.get("drift", [])]
    if failures := result.get("failures", []):
        lines.append(f"{len(failures)} of the lights FAILED tuning.")
    return lines


def _calibration_lines(result: Json) -> Iterator[str]:
    yield f"Stored calibration {result['id']}."
    for name, lamp in result["lamps"].items():
        yield f"  {name} lamp: {lamp['full_lux']:.0f} lx at full"
        for line in _lamp_lines(lamp, result):
            yield f"    {line}"


def _lamp_lines(lamp: Json, result: Json) -> Iterator[str]:
    """Tell of one lamp's calibration."""
    if lamp["imported"]:
        yield f"Imported from {lamp['source']}. Tuning will measure the stray light."
    else:
        leakage = f"leakage {lamp['leakage']:.2%}; " if lamp["leakage"] else ""
        yield f"Room light {lamp['room_lux']:.2f} lx; {leakage}{lamp['outliers']} outlying readings replaced."
    if lamp["warm_up_s"]:
        line = f"Steady after {lamp['warm_up_s'] / 60:.0f} min."
        if lamp["warm_up_s"] > result["warm_up_s"] + _WARM_UP_SLACK_S:
            line += " Raise warm_up_s in rig.toml to that."
        yield line
    yield from _error_lines("Additivity error", lamp["additivity"])
    yield from _error_lines("Held-out error", lamp["held_out"])
    if uniformity := lamp["uniformity"]:
        yield (
            f"Uniformity: the least is {uniformity['least_to_mean']:.1%} of the mean lux; "
            f"u'v' within {uniformity['largest_uv']:.4f}."
        )
    if lamp["dead_channels"]:
        channels = ", ".join(str(channel) for channel in lamp["dead_channels"])
        yield f"NO LIGHT from channel {channels}. Designs will do without."


def _error_lines(title: str, errors: Json) -> Iterator[str]:
    texts = [template.format(errors[key]) for key, template in _ERROR_FORMATS.items() if key in errors]
    if texts:
        yield f"{title}, at most: {', '.join(texts)}."


def _design_lines(result: Json) -> Iterator[str]:
    """Tell of a design, with the range of Rf and Rg at each CCT where its targets set those."""
    conditions = [light for light in result["lights"] if light["role"] == "condition"]
    if not conditions:
        yield f"Stored design {result['id']}, with D65 at {result['lights'][0]['lux']:g} lx."
        return
    count = counted(len(conditions), "condition")
    yield f"Stored design {result['id']}, with {count}. Spare freedom went to {result['aim']}."
    if result.get("predicted"):
        yield from _predicted_lines(result["predicted"])
        return
    lights_by_cct: dict[float, list[Json]] = {}
    for light in conditions:
        if None not in (light["cct_k"], light["rf"], light["rg"]):
            lights_by_cct.setdefault(light["cct_k"], []).append(light)
    for cct_k, lights in lights_by_cct.items():
        rf = [light["rf"] for light in lights]
        rg = [light["rg"] for light in lights]
        yield f"  {cct_k:g} K: Rf {min(rf):g}-{max(rf):g}, Rg {min(rg):g}-{max(rg):g}"


def _predicted_lines(predicted: Json) -> Iterator[str]:
    """Write a line for each condition. Coloured light has only its illuminance."""
    forms = {
        "cct_k": "{:.0f} K",
        "duv": "Duv {:z.4f}",
        "lux": "{:.4g} lx",
        "rf": "Rf {:.0f}",
        "rg": "Rg {:.0f}",
        "rcs_h1": "red chroma {:+z.0%}",
    }
    for name, values in predicted.items():
        figures = [form.format(values[key]) for key, form in forms.items() if values[key] is not None]
        yield f"  {name}: {', '.join(figures)}"


def _tuning_lines(result: Json) -> Iterator[str]:
    """Tell how many lights passed tuning, and which failed."""
    if result["conditions"]:
        supporting = result["supporting"]
        yield (
            f"{result['passed']} of {result['conditions']} conditions passed: "
            f"{result['readings']} readings, and {result['confirmations']} to confirm."
        )
        yield f"{supporting['passed']} of {supporting['lights']} references and other lights passed."
    elif not result["failures"]:
        yield "The D65 that samples are seen under is within tolerance."
    for ladder in result.get("ladders", []):
        levels = ladder["levels"]
        yield (
            f"{ladder['condition']}: {ladder['passed']} of {len(levels)} steps in {ladder['axis']} passed. "
            f"They measure {levels[0]:.4g} to {levels[-1]:.4g}, and neighbours differ by up to "
            f"{ladder['largest_spectral_change']:.1%} in spectrum."
        )
    yield from result["failures"]


def _sweep_lines(result: Json) -> Iterator[str]:
    """Tell of a sweep's files, and of the points that went wrong."""
    yield f"Stored {result['readings']:,} readings of {result['points']:,} points ({result['kind']})."
    for key in ("hdf5", "table", "plot"):
        if Path(result[key]).exists():
            yield f"  {result[key]}"
    if result["too_dark"]:
        yield f"{result['too_dark']} points were TOO DARK for the meter, and are zeros. The table marks them."
    if result["late"]:
        yield f"The meter was too slow for sweep.time.interval_s: {result['late']} points were LATE. Raise it."
    yield from _target_lines(result["unreachable"], "are UNREACHABLE, and the nearest light was measured, untuned")
    yield from _target_lines(result["failures"], "FAILED tuning")


def _target_lines(targets: list[str], problem: str) -> Iterator[str]:
    if not targets:
        return
    yield f"{len(targets)} of the targets {problem}:"
    for target in targets[:_MOST_LINES]:
        yield f"  {target}"
    if len(targets) > _MOST_LINES:
        yield "  The table lists the rest."


def _samples_lines(result: Json) -> Iterator[str]:
    """Tell of the samples that were measured: all of a few, or else those with a warning."""
    samples = result["samples"]
    names = {sample["name"] for sample in samples}
    yield f"Samples stored: {len(names)}. The raw readings are in runs/{result['run']}."
    shown = samples
    if len(samples) > _MOST_LINES:
        shown = [sample for sample in samples if sample["warning"]]
    for sample in shown[:_MOST_LINES]:
        yield f"  {sample_text(sample)}"
    if len(shown) > _MOST_LINES:
        yield f"  {len(shown) - _MOST_LINES} more have a warning."
    if samples:
        yield "CIELAB is for D65 and the 10-degree observer, and differences are dE00. `labctl samples list` has all."
    if skipped := result["skipped"]:
        yield f"Skipped: {', '.join(skipped)}."
    yield from result["notes"]


def _session_lines(result: Json) -> Iterator[str]:
    missed = f"; no answer in {counted(result['missed'], 'trial')}" if result["missed"] else ""
    yield f"Stored {counted(result['trials'], 'answer')} in runs/{result['run']}{missed}."
    if result["pilot"]:
        yield "It is a pilot, and is left out of the analysis."
    yield from warnings(result)
