"""The reference systems' models. Each system is a folder with a `system.toml` that points in here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
