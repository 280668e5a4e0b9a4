"""Benchmarks for issue-sensitive image captioning (ISIC) and multimodal sarcasm explanation (MuSE).

`__init__.pyi` lists the public names. Each is imported on first use, so that the command line starts at once.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
