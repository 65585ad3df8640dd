"""labctl runs a colour-science lab. See `connect`, `metrics`, `design`, `read_spectra`, `load`, `fit` and `predict`."""

from importlib import import_module
from typing import TYPE_CHECKING

from .version import __version__ as __version__

if TYPE_CHECKING:
    from .attribution import attribute as attribute
    from .attribution import read_attribution as read_attribution
    from .attribution import train_attribution as train_attribution
    from .better_lights import best_lights as best_lights
    from .better_lights import follow_up as follow_up
    from .client import connect as connect
    from .client.aio import connect_async as connect_async
    from .exhibit_colours import colours as colours
    from .exhibit_colours import exhibit_fidelity as exhibit_fidelity
    from .formats.ratings_table import read_ratings as read_ratings
    from .formats.reader import read_spectra as read_spectra
    from .formats.samples_table import read_samples as read_samples
    from .frames import load as load
    from .light.metrics import metrics as metrics
    from .modelling import fit as fit
    from .modelling import predict as predict
    from .modelling import published as published
    from .modelling import read_model as read_model
    from .modelling import reliability as reliability
    from .modelling import write_report as write_report
    from .offline import design as design
    from .offline import read_exhibit as read_exhibit
    from .offline import read_lamp as read_lamp
    from .offline import region as region
    from .palettes import expert_panel as expert_panel
    from .palettes import palette as palette
    from .planning import plan as plan
    from .samples.keeping import import_samples as import_samples
    from .samples.keeping import remove_samples as remove_samples
    from .samples.keeping import restore_samples as restore_samples
    from .samples.keeping import use_samples as use_samples
    from .samples.library import library as library
    from .semantics import draw_suggestions as draw_suggestions
    from .semantics import fit_semantic as fit_semantic
    from .semantics import read_semantic_model as read_semantic_model
    from .semantics import suggest as suggest

_HOMES = {
    name: module
    for module, names in {
        ".attribution": ["attribute", "read_attribution", "train_attribution"],
        ".better_lights": ["best_lights", "follow_up"],
        ".client": ["connect"],
        ".client.aio": ["connect_async"],
        ".exhibit_colours": ["colours", "exhibit_fidelity"],
        ".formats.ratings_table": ["read_ratings"],
        ".formats.reader": ["read_spectra"],
        ".formats.samples_table": ["read_samples"],
        ".frames": ["load"],
        ".light.metrics": ["metrics"],
        ".modelling": ["fit", "predict", "published", "read_model", "reliability", "write_report"],
        ".offline": ["design", "read_exhibit", "read_lamp", "region"],
        ".palettes": ["expert_panel", "palette"],
        ".planning": ["plan"],
        ".samples.keeping": ["import_samples", "remove_samples", "restore_samples", "use_samples"],
        ".samples.library": ["library"],
        ".semantics": ["draw_suggestions", "fit_semantic", "read_semantic_model", "suggest"],
    }.items()
    for name in names
}


def __dir__() -> list[str]:
    return ["__version__", *_HOMES]


if not TYPE_CHECKING:  # or a misspelt name would pass a user's type check

    def __getattr__(name: str) -> object:
        # Imported on first use, so that `labctl --help` does not wait for numpy.
        if name not in _HOMES:
            raise AttributeError(f"module 'labctl' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)
