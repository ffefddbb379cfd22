"""Find the objects that stand out in a hyperspectral image."""

import lazy_loader

__version__ = "0.2.0"
# The names of `__init__.pyi` are imported on first use, so that reading a file does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
