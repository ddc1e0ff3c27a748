"""A benchmark for recovering speech from video that has no sound.

`__init__.pyi` lists the whole public interface. Its names load on first use, so that a command pays
only for the libraries that it needs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
