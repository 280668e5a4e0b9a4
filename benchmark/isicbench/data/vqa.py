"""The released name of `isicbench.tasks.isic.vqa_files`."""

import importlib
import sys

sys.modules[__name__] = importlib.import_module("isicbench.tasks.isic.vqa_files")
