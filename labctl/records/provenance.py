"""Whether a study's sessions are real, where the rig does not decide it.

Samples on the pad, or in the lab's own booth, need no instrument. A person's ratings of real samples are then real,
even if rig.toml is still the simulated one that `labctl init` wrote.
"""

from contextlib import suppress

from ..errors import InputError
from ..study.folder import Setup
from .inventory import Inventory
from .ledger import Ledger
from .samples import current_samples


def _ignores_a_simulated_rig(setup: Setup) -> bool:
    return setup.rig.simulated and bool(setup.study.stimuli) and not setup.study.lighting


def setup_for_person(setup: Setup) -> Setup:
    """Give the setup under which a person's session runs."""
    if _ignores_a_simulated_rig(setup):
        with suppress(InputError):  # there are no samples yet
            samples = current_samples(Ledger(setup))
            if not samples[0].stamp.simulated:
                return setup.without_instruments()
    return setup


def setup_for_results(setup: Setup, inventory: Inventory) -> Setup:
    """Give the setup whose sessions are analysed: the real one, once a person has rated in earnest."""
    if _ignores_a_simulated_rig(setup) and any(run.has_scored_visit() for run in inventory.of_kind(simulated=False)):
        return setup.without_instruments()
    return setup


def kinds_in_use(setup: Setup) -> tuple[bool, ...]:
    """Give the values of `simulated` that this study's new runs can have."""
    if _ignores_a_simulated_rig(setup):
        return (True, False)
    return (setup.rig.simulated,)
