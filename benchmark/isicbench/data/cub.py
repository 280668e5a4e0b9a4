"""The released name of `isicbench.tasks.isic.cub_files`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.tasks.isic.cub_files")
