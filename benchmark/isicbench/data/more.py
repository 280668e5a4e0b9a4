"""The released name of `isicbench.tasks.muse.more_files`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.tasks.muse.more_files")
