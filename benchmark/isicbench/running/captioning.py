"""The released name of `isicbench.captioning`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.captioning")
