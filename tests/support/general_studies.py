"""Small studies of [conditions], run on a rig that is calibrated already."""

import shutil

from tests.support.lab import do_jobs

CROSSED = """
[conditions]
cct_k = [3000, 4000]
lux = [50, 200]
[[scales]]
low_label = "cool"
high_label = "warm"
[[scales]]
low_label = "dim"
high_label = "bright"
"""
PAIRS = """
[conditions]
cct_k = [2800, 3400, 4200]
lux = 50
[choice]
question = "Which is warmer?"
[[scales]]
low_label = "left much warmer"
high_label = "right much warmer"
name = "warmer"
"""


def run_study(calibrated, folder, tables, observers="AB"):
    """Run a study of these tables on a rig that is calibrated already."""
    shutil.copytree(calibrated, folder)
    head = 'format_version = 1\nname = "general"\n[session]\nvoice = false\nmeasured_check = false\n'
    (folder / "study.toml").write_text(head + tables, encoding="utf-8")
    do_jobs(folder, "design", "tune")
    for observer in observers:
        do_jobs(folder, "run", observer=observer, simulate=True)
    return folder
