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
from ..study.folder import RIG_FILE, STUDY_FILE, read_setup
from ..study.paths import study_folder
from .design import CalibratedLamp, DesignedLight, Source, described, opened
from .models import read_model

MOST_STEPS = 30


@dataclass(frozen=True)
class ScoredLight(DesignedLight):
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
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> list[ScoredLight]:
    """The light that the model scores highest, and then the best at each of several lower allowances of damage."""
    model, (lamp, bands) = read_model(model), opened(lamp, tolerance)
    if not 1 <= steps <= MOST_STEPS or not (most_damage_mw_lm is None or most_damage_mw_lm > 0):
        raise InputError(f"Give 1 to {MOST_STEPS} steps, and a limit on damage above 0.")
    if not (at_lux := model.lux if lux is None else lux) or not 0 < at_lux < 1e6:
        raise InputError("Give the illuminance at which the model's lights were rated, as --lux.")
    model.check_knows(at_lux)
    with threadpool_limits(1):
        search = OptimumSearch(lamp.model, model, at_lux, _cct_range_k(model, cct_k), bands)
        curve = search.curve(most_damage_mw_lm or np.inf, steps, progress)
    lights = []
    for number, each in enumerate(curve):
        light = described(lamp, f"gentler {number}" if number else "best", each.target, Solution(each.drives))
        found = model.estimate(light.spectrum[None])
        score, low, high = np.ravel(found[:3]).tolist()
        about: dict[str, Any] = vars(light) | {"simulated": lamp.simulated or model.simulated}
        lights.append(ScoredLight(**about, score=score, low=low, high=high, level=model.levels(found.score)[0]))
    return lights


def _cct_range_k(model: Model, wanted: float | tuple[float, float] | None) -> tuple[float, float]:
    least_k, most_k = (round(each, -1) for each in model.ranges["cct_k"])
    low_k, high_k = (least_k, most_k) if wanted is None else np.resize(np.array(wanted, float), 2).tolist()
    margin_k = MARGINS["cct_k"] / 2
    if not (low_k <= high_k and low_k <= most_k + margin_k and high_k >= least_k - margin_k):
        raise InputError(f"The model knows lights of {least_k:g}-{most_k:g} K. Give a CCT, or a rising range, in that.")
    return round(min(max(low_k, least_k), high_k)), round(max(min(high_k, most_k), low_k))


def check_follow_up(folder: Path) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is taken, and labctl overwrites nothing. Name a new folder.")


def follow_up(study: Source, lights: Sequence[DesignedLight], folder: Source) -> None:
    """Start a study like this one, on its rig and calibration, whose conditions are these lights."""
    setup, new = read_setup(study_folder(Path(study).expanduser())), Path(folder).expanduser()
    setup.study.require_lights()
    check_follow_up(new)
    if not lights or not all(light.target.cct_k and light.reachable for light in lights):
        raise InputError("A study needs reachable lights, each designed to a CCT.")
    if len({(light.target.lux, light.target.duv) for light in lights}) > 1:
        raise InputError("A study's lights share one illuminance and one Duv. Design them so.")
    if not setup.rig.simulated and any(light.simulated for light in lights):
        raise InputError("These lights come from a simulated model or lamp, and this rig is real. Use real ones.")
    calibration, text = Ledger(setup).calibration(), _study_of(setup.study_text, lights)
    new.mkdir(parents=True, exist_ok=True)
    try:
        (new / STUDY_FILE).write_text(text, encoding="utf-8", newline="")
        for part in setup.folder.iterdir():  # only what the rig needs, since anything else may hold ratings
            if part.name in (RIG_FILE, "voice") or re.search(
                rf"""["'](\./)?{re.escape(part.name)}["'/\\]""", setup.rig_text
            ):
                (shutil.copytree if part.is_dir() else shutil.copyfile)(part, new / part.name)
        # Under an ID that no run there can take.
        Ledger(read_setup(new)).add(calibration.model_copy(update={"id": f"{setup.folder.name}/{calibration.id}"}))
        doses = [dose.model_copy(update={"shining": {}}) for dose in Ledger(setup).entries(Dose)]
        Ledger(read_setup(new)).add(*doses)  # they are the same exhibits
    except BaseException:
        shutil.rmtree(new)
        raise


def _study_of(study_text: str, lights: Sequence[DesignedLight]) -> str:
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
