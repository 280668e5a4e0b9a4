"""What the MuSE tasks share."""

from isicbench.tasks.base import Task
from isicbench.tasks.muse.controls import CONTROLS
from isicbench.tasks.muse.split import MuseSplit


class MuseTask(Task[MuseSplit]):
    inputs = ("caption", "image", "ocr")  # `ocr` is the text in the image, which a system reads for itself
    controls = CONTROLS
