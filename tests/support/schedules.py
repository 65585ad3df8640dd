"""Studies in which each observer rates a part of the lights, and their schedules."""

from labctl.study.conditions import Lights
from labctl.study.config import ExhibitSettings, Study
from labctl.study.schedule import Material, Schedule


def study_of(per_cct, exhibits, **session):
    lights = Lights(cct_k=[2650, 3150, 3650, 4150], per_cct=per_cct, lux=50)
    shown = [ExhibitSettings(name=f"e{number}", max_lux=75) for number in range(exhibits)]
    return Study(format_version=1, name="n", lights=lights, session=session, exhibits=shown)


def schedule(study, names, observer, place):
    """Schedule conditions of these names, with the study's Planckians if it has [lights]."""
    references = Material.before_design(study).references if study.lights else []
    return Schedule(study, Material({name: {} for name in names}, references), observer, place).steps


def schedules(study, observers):
    material = Material.before_design(study)
    return [Schedule(study, material, f"P{place}", place).steps for place in range(observers)]
