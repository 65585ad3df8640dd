"""`labctl.best_lights` and `labctl.follow_up`: from a model to lights, and from those to a study of them."""

import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tomlkit
from threadpoolctl import threadpool_limits

from ..analysis.model import MARGINS, Model
from ..analysis.optimum import OptimumSearch
from ..errors import InputError
from ..light.reach import Solution
from ..records.ledger import Ledger
from ..records.revisions import Dose
from ..study.folder import RIG_FILE, STUDY_FILE, Setup, read_setup
from ..study.paths import study_folder
from .design import CalibratedLamp, DesignedLight, Source, designed_light, lamp_and_tolerance
from .models import read_model

MOST_STEPS = 30


@dataclass(frozen=True)
class ScoredLight(DesignedLight):
    """A designed light with a model's score for it, and that score's 95% interval."""

    score: float
    low: float
    high: float
    level: str


def best_lights(
    model: Model | Source,
    lamp: CalibratedLamp | Source,
    *,
    cct_k: float | tuple[float, float] | None = None,
    most_damage_mw_lm: float | None = None,
    lux: float | None = None,
    steps: int = 7,
    tolerance: Mapping[str, float] | None = None,
    scale: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[ScoredLight]:
    """Design the light that the model scores highest, and then the best at each of several lower limits of damage."""
    model = read_model(model, scale)
    lamp, bands = lamp_and_tolerance(lamp, tolerance)
    is_damage_valid = most_damage_mw_lm is None or most_damage_mw_lm > 0
    if not (1 <= steps <= MOST_STEPS and is_damage_valid):
        raise InputError(f"Give 1 to {MOST_STEPS} steps, and a limit on damage above 0.")
    at_lux = model.lux if lux is None else lux
    if at_lux is None or not 0 < at_lux < 1e6:
        raise InputError("Give the illuminance at which the model's lights were rated, as --lux.")
    model.check_knows(at_lux)
    with threadpool_limits(1):
        search = OptimumSearch(lamp.model, model, at_lux, _cct_range_k(model, cct_k), bands)
        curve = search.curve(most_damage_mw_lm or np.inf, steps, progress)
    lights = []
    for number, optimum in enumerate(curve):
        name = f"gentler {number}" if number else "best"
        light = designed_light(lamp, name, optimum.target, Solution(optimum.drives))
        lights.append(_with_score(light, model))
    return lights


def _with_score(light: DesignedLight, model: Model) -> ScoredLight:
    estimate = model.estimate(light.spectrum[None])
    score, low, high = np.ravel(estimate[:3]).tolist()
    fields: dict[str, Any] = vars(light) | {"simulated": light.simulated or model.simulated}
    return ScoredLight(**fields, score=score, low=low, high=high, level=model.levels(estimate.score)[0])


def _cct_range_k(model: Model, wanted: float | tuple[float, float] | None) -> tuple[float, float]:
    """Give the CCTs to search: those wanted, cut to what the model knows. One just outside is kept as it is."""
    least_k, most_k = (round(each, -1) for each in model.ranges["cct_k"])
    if wanted is None:
        wanted = (least_k, most_k)
    low_k, high_k = np.resize(np.array(wanted, float), 2).tolist()
    margin_k = MARGINS["cct_k"] / 2
    if not (low_k <= high_k and low_k <= most_k + margin_k and high_k >= least_k - margin_k):
        raise InputError(f"The model knows lights of {least_k:g}-{most_k:g} K. Give a CCT, or a rising range, in that.")
    from_k = min(max(low_k, least_k), high_k)
    to_k = max(min(high_k, most_k), low_k)
    return round(from_k), round(to_k)


def check_follow_up(folder: Path) -> None:
    """Refuse a folder for a follow-up study unless it is new or empty."""
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is taken, and labctl overwrites nothing. Name a new folder.")


def follow_up(study: Source, lights: Sequence[DesignedLight], folder: Source) -> None:
    """Start a study like this one, on its rig and calibration, whose conditions are these lights."""
    setup = read_setup(study_folder(Path(study).expanduser()))
    new = Path(folder).expanduser()
    setup.study.require_lights()
    check_follow_up(new)
    _check_can_be_conditions(lights, setup)
    calibration = Ledger(setup).calibration()
    study_text = _follow_up_toml(setup.study_text, lights)
    new.mkdir(parents=True, exist_ok=True)
    try:
        (new / STUDY_FILE).write_text(study_text, encoding="utf-8", newline="")
        _copy_rig(setup, new)
        ledger = Ledger(read_setup(new))
        calibration_id = f"{setup.folder.name}/{calibration.id}"  # no run in the new study can take it
        ledger.add(calibration.model_copy(update={"id": calibration_id}))
        doses = [dose.model_copy(update={"shining": {}}) for dose in Ledger(setup).entries(Dose)]
        ledger.add(*doses)  # they are the same exhibits
    except BaseException:
        shutil.rmtree(new)
        raise


def _check_can_be_conditions(lights: Sequence[DesignedLight], setup: Setup) -> None:
    if not lights or not all(light.target.cct_k and light.reachable for light in lights):
        raise InputError("A study needs reachable lights, each designed to a CCT.")
    if len({(light.target.lux, light.target.duv) for light in lights}) > 1:
        raise InputError("A study's lights share one illuminance and one Duv. Design them so.")
    if not setup.rig.simulated and any(light.simulated for light in lights):
        raise InputError("These lights come from a simulated model or lamp, and this rig is real. Use real ones.")


def _copy_rig(setup: Setup, new: Path) -> None:
    """Copy rig.toml, the files that it names and the voice. Anything else may hold ratings."""
    for part in setup.folder.iterdir():
        is_named = re.search(rf"""["'](\./)?{re.escape(part.name)}["'/\\]""", setup.rig_text)
        if not (is_named or part.name in (RIG_FILE, "voice")):
            continue
        if part.is_dir():
            shutil.copytree(part, new / part.name)
        else:
            shutil.copyfile(part, new / part.name)


def _follow_up_toml(study_text: str, lights: Sequence[DesignedLight]) -> str:
    """Rewrite a study.toml so that it lists these lights, and designs none of its own."""
    study: Any = tomlkit.parse(study_text)
    study["name"] = f"{study['name'][:88]}: follow-up"
    whites_k = [round(light.target.cct_k or 0) for light in lights]
    study["lights"].update(cct_k=sorted({*whites_k}), per_cct=0, lux=lights[0].target.lux, duv=lights[0].target.duv)
    study["lights"].update(observer_deg=2)
    study["lights"].pop("listed", None)
    session = study.setdefault("session", {})
    session["repeats"] = min(session.get("repeats", 4), len(lights))
    for key in ("conditions_each", "anchors"):  # a few lights need no sharing out
        session.pop(key, None)
    study.get("analysis", {}).pop("exclude", None)
    listed = [
        {"name": light.name, "cct_k": cct_k, "spectrum": (light.spectrum / light.spectrum.max()).round(4).tolist()}
        for light, cct_k in zip(lights, whites_k, strict=True)
    ]
    heading = "\n# The test lights, each with its relative spectrum on 380-780 nm.\n"
    return tomlkit.dumps(study) + heading + tomlkit.dumps({"lights": {"listed": listed}})
