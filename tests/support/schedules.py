"""Studies in which each observer rates a part of the lights, and their schedules."""

from labctl.study.config import ExhibitSettings, Lights, Study
from labctl.study.schedule import schedule
from labctl.study.session_settings import SessionSettings


def study_of(per_cct, exhibits, **session):
    lights = Lights(cct_k=[2650, 3150, 3650, 4150], per_cct=per_cct, lux=50)
    shown = [ExhibitSettings(name=f"e{number}", max_lux=75) for number in range(exhibits)]
    return Study(format_version=1, name="n", lights=lights, session=SessionSettings(**session), exhibits=shown)


def schedules(study, observers):
    names = [*map(str, range(study.lights.count))]
    return [schedule(study, names, f"P{place}", place) for place in range(observers)]
