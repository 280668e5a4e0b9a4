"""The released name of `isicbench.metrics.selftest`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.metrics.selftest")
