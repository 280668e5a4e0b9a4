"""The released name of `isicbench.study.forms`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.study.forms")
