"""Small studies of samples."""

from labctl.records.samples import Sample
from labctl.study.folder import create
from tests.support.studies import edit, ledger_of, set_keys

# The last is greener than sRGB reaches.
LAB = {
    "grey": (50, 0, 0),
    "red": (53.24, 80.09, 67.2),
    "tan": (70, 8, 25),
    "sky": (75, -10, -20),
    "jade": (55, -90, 10),
}


def add_samples(folder, samples=LAB):
    ledger = ledger_of(folder)
    ledger.add(*(Sample(stamp=ledger.stamp, name=name, lab=lab) for name, lab in samples.items()))


def set_in(folder, table, line):
    edit(folder / "study.toml", f"\n[{table}]\n", f"\n[{table}]\n{line}\n")


def semantic_study(folder, **keys):
    """Six pairs of five samples, and a repeat, on the five scales."""
    create(folder, "semantic")
    add_samples(folder)
    brief = {"adaptation_s": 0, "rest_s": 0.1, "view_s": 0.1, "block_break_s": 0, "block_size": 4}
    set_keys(folder / "study.toml", **brief | {"count": 6, "repeats": 1, "practice_trials": 1} | keys)
    set_in(folder, "session", "voice = false")
    return folder


def own_booth(folder, **keys):
    set_in(semantic_study(folder, shown_as="sample", **keys), "stimuli", 'booth = "D65 booth"')
    return folder
