"""A finished job's result in words, the same in the commands and the terminal UI."""

from collections.abc import Iterator
from pathlib import Path

from .replies import Json
from .status_text import sample_text

_ERRORS = {
    "spectrum_percent": "{:.1f}% in spectrum",
    "lux_percent": "{:.1f}% in lux",
    "cct_k": "{:.0f} K",
    "rf": "{:.2f} Rf",
}
_MOST_LINES = 10


def job_text(job: str, result: Json) -> Iterator[str]:
    describe = {"calibrate": _calibration, "design": _design, "tune": _tuning, "sweep": _sweep, "run": _session}
    describe["samples"] = _samples
    if job in describe:
        yield from describe[job](result)
    elif "idle_min" in result:
        yield f"Manual control ended dark after {result['idle_min']} min with no order."


def warnings(result: Json) -> list[str]:
    """What in a job's result must not be missed."""
    failures = result.get("failures", [])
    drift = [f"DRIFT: {each} Run `labctl tune` before the next observer." for each in result.get("drift", [])]
    return drift + [f"{len(failures)} of the lights FAILED tuning."] * bool(failures)


def _calibration(result: Json) -> Iterator[str]:
    yield f"Stored calibration {result['id']}."
    for name, lamp in result["lamps"].items():
        yield f"  {name} lamp: {lamp['full_lux']:.0f} lx at full"
        yield from (f"    {each}" for each in _lamp(lamp, result))


def _lamp(lamp: Json, result: Json) -> Iterator[str]:
    if lamp["imported"]:
        yield f"Imported from {lamp['source']}. Tuning will measure the stray light."
    else:
        leakage = f"leakage {lamp['leakage']:.2%}; " * bool(lamp["leakage"])
        yield f"Room light {lamp['room_lux']:.2f} lx; {leakage}{lamp['outliers']} outlying readings replaced."
    if lamp["warm_up_s"]:
        advice = " Raise warm_up_s in rig.toml to that." * (lamp["warm_up_s"] > result["warm_up_s"] + 240)
        yield f"Steady after {lamp['warm_up_s'] / 60:.0f} min.{advice}"
    for check, title in [("additivity", "Additivity error"), ("held_out", "Held-out error")]:
        if errors := [form.format(lamp[check][key]) for key, form in _ERRORS.items() if key in lamp[check]]:
            yield f"{title}, at most: {', '.join(errors)}."
    if lamp["uniformity"]:
        yield "Uniformity: the least is {least_to_mean:.1%} of the mean lux; u'v' within {largest_uv:.4f}.".format(
            **lamp["uniformity"]
        )
    if lamp["dead_channels"]:
        yield f"NO LIGHT from channel {', '.join(map(str, lamp['dead_channels']))}. Designs will do without."


def _design(result: Json) -> Iterator[str]:
    if not (conditions := [light for light in result["lights"] if light["role"] == "condition"]):
        yield "Stored design {id}, with D65 at {lights[0][lux]:g} lx.".format(**result)
        return
    yield f"Stored design {result['id']}, with {len(conditions)} conditions. Spare freedom went to {result['aim']}."
    for cct_k in dict.fromkeys(light["cct_k"] for light in conditions):
        rf, rg = ([light[name] for light in conditions if light["cct_k"] == cct_k] for name in ("rf", "rg"))
        yield f"  {cct_k:g} K: Rf {min(rf):g}-{max(rf):g}, Rg {min(rg):g}-{max(rg):g}"


def _tuning(result: Json) -> Iterator[str]:
    if not result["conditions"]:
        yield from result["failures"] or ["The D65 that samples are seen under is within tolerance."]
        return
    yield "{passed} of {conditions} conditions passed: {readings} readings, and {confirmations} to confirm.".format(
        **result
    )
    yield "{passed} of {lights} references and other lights passed.".format(**result["supporting"])
    yield from result["failures"]


def _sweep(result: Json) -> Iterator[str]:
    yield "Stored {readings:,} readings of {points:,} points ({kind}).".format(**result)
    yield from (f"  {result[file]}" for file in ("hdf5", "table", "plot") if Path(result[file]).exists())
    if result["too_dark"]:
        yield f"{result['too_dark']} points were TOO DARK for the meter, and are zeros. The table marks them."
    if result["late"]:
        yield f"The meter was too slow for sweep.time.interval_s: {result['late']} points were LATE. Raise it."
    for key, title in [
        ("unreachable", "are UNREACHABLE, and the nearest light was measured, untuned"),
        ("failures", "FAILED tuning"),
    ]:
        if found := result[key]:
            yield f"{len(found)} of the targets {title}:"
            yield from (f"  {each}" for each in found[:_MOST_LINES])
            yield from ["  The table lists the rest."] * (len(found) > _MOST_LINES)


def _samples(result: Json) -> Iterator[str]:
    kept = result["samples"]
    yield f"Samples stored: {len({each['name'] for each in kept})}. The raw readings are in runs/{result['run']}."
    shown = kept if len(kept) <= _MOST_LINES else [each for each in kept if each["warning"]]
    yield from (f"  {sample_text(each)}" for each in shown[:_MOST_LINES])
    yield from [f"  {len(shown) - _MOST_LINES} more have a warning."] * (len(shown) > _MOST_LINES)
    if kept:
        yield "CIELAB is for D65 and the 10-degree observer, and differences are dE00. `labctl samples list` has all."
    if skipped := result["skipped"]:
        yield f"Skipped: {', '.join(skipped)}."
    yield from result["notes"]


def _session(result: Json) -> Iterator[str]:
    missed = "; {missed} trials have none" * bool(result["missed"])
    yield ("Stored {trials:,} ratings in runs/{run}" + missed + ".").format(**result)
    yield from ["It is a pilot, and is left out of the analysis."] * result["pilot"]
    yield from warnings(result)
