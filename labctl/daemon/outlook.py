"""What `labctl check` says of a study before it runs: its duration, its dose and its next step."""

from typing import Any

from ..errors import InputError
from ..records.ledger import Ledger
from ..records.revisions import Dose
from ..study.folder import Setup
from ..study.schedule import SCORED, schedule


def outlook(setup: Setup) -> dict[str, Any]:
    study, ledger = setup.study, Ledger(setup)
    if study.lights is None:
        return {"simulated": setup.rig.simulated, "next": "Run `labctl sweep`, or `labctl calibrate` to design lights."}
    steps = schedule(study, [str(number) for number in range(study.lights.count)], observer="", place=0)
    # The last exhibit has a break before it, as all but the first do.
    exposure_s = sum(step.duration_s for step in steps if step.exhibit == steps[-1].exhibit)
    doses = ledger.entries(Dose)
    return {
        "simulated": setup.rig.simulated,
        "conditions": study.lights.count,
        "trials": sum(step.kind in SCORED for step in steps),
        "session_s": sum(step.duration_s for step in steps),
        "warm_up_s": setup.rig.warm_up_s,
        "exhibits": [
            {
                "name": exhibit.name,
                "session_lux_hours": study.lights.lux * exposure_s / 3600,
                "lux_hours_so_far": sum(max(d.lux_hours.values()) for d in doses if d.exhibit == exhibit.name),
                "damage_j_m2_so_far": sum(max(d.damage_j_m2.values()) for d in doses if d.exhibit == exhibit.name),
            }
            for exhibit in study.exhibits
        ],
        "next": _next_step(ledger),
    }


def _next_step(ledger: Ledger) -> str:
    try:
        ledger.tuning(ledger.calibration(), ledger.design())
    except InputError as error:
        return str(error)
    return "The lights are ready. Run `labctl run --observer ID`."
