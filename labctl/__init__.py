"""labctl runs a colour-science lab. See `connect`, `metrics`, `design`, `read_spectra`, `load`, `fit` and `predict`."""

import lazy_loader

# Each name in __init__.pyi is imported on first use, so that `labctl --help` does not wait for numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
