"""The check that labctl and the observer mean the same cabinet by "left". If not, each choice is turned round."""

from labctl.errors import LabError
from labctl.instruments import OTHER_CABINET
from labctl.job import Job
from labctl.records.events import Prompt
from labctl.study.config import Study
from labctl.trials.questions import Scale

from .lighting import Lighting


def do_sides_matter(study: Study) -> bool:
    """Say whether any answer names one of two cabinets."""
    is_only_turned_round = study.lights and "" in study.questions  # which works whichever cabinet is on the left
    if len(study.cabinets) < 2 or is_only_turned_round:
        return False
    if study.analysis.sided:
        return True
    return bool(study.choice) or any(
        scale.names_sides for scale in study.questions.values() if isinstance(scale, Scale)
    )


async def check_sides(job: Job, lighting: Lighting) -> None:
    """Light the left cabinet alone, and have the operator confirm that it is the left one."""
    left = job.setup.rig.left_cabinet
    await job.show(lighting.drives([light for light in lighting.standby if light.cabinet == left]))
    prompt = Prompt(
        text="Look from the observer's seat. Only the LEFT cabinet should be lit.",
        choices={"right": "say that the right one is lit"},
    )
    if await job.operator.ask(prompt):
        raise LabError(
            f'The {left} cabinet is on the right. Set left_cabinet = "{OTHER_CABINET[left]}" at the top of rig.toml, '
            "and start the session again. No calibration or tuning is lost."
        )
