"""General studies, written as a user would write them."""

from labctl.study.folder import create, read_setup
from labctl.study.schedule import Material, Schedule

HEAD = 'format_version = 1\nname = "test"\n'
GRID = "[conditions]\ncct_k = [2850, 4000, 6500]\nlux = [50, 200]\nrf = 90\n"
CHOICE = '[choice]\nquestion = "Which do you prefer?"\n'
SCALES = '[[scales]]\nlow_label = "cold"\nhigh_label = "warm"\n[[scales]]\nlabels = ["bad", "fair", "good"]\n'


def write_study(folder, text):
    """Write study.toml. A folder that has no rig gets the two simulated lamps."""
    if not (folder / "rig.toml").exists():
        create(folder, "fidelity")
    (folder / "study.toml").write_text(HEAD + text, encoding="utf-8")
    return folder


def study_from(folder, text):
    return read_setup(write_study(folder, text)).study


def steps_for_each(study, observers):
    material = Material.before_design(study)
    return [Schedule(study, material, f"P{place}", place).steps for place in range(observers)]
