"""The tasks for Hugging Face's `datasets`, and the MuSE metrics for its `evaluate`. Both need the `hf` extra."""

from pathlib import Path
from typing import Any

from isicbench.errors import MissingResource
from isicbench.tasks import TaskArgument, load_task

MUSE_METRICS = str(Path(__file__).with_name("muse_metrics"))  # for `evaluate.load`


def load_dataset(task_name: TaskArgument, *, images: bool = True) -> Any:
    """A `datasets.DatasetDict` with a row per item: its exported inputs, its image and its gold."""
    try:
        import datasets
    except ImportError as error:
        raise MissingResource('This needs the datasets package. In a clone, run `pip install ".[hf]"`.') from error

    task, splits = load_task(task_name), {}
    for name in task.spec.splits:
        split = task.split(name)
        if images:
            task.image_files.require(split.pictures())
        rows = [
            {**inputs, "image_name": inputs["image"], "image": str(task.picture(inputs["image"]).path)}
            | split.answer_key(inputs["id"])
            for inputs in split.export()
        ]
        names = dict.fromkeys(column for row in rows for column in row if images or column != "image")
        table = datasets.Dataset.from_dict({column: [row.get(column) for row in rows] for column in names})
        splits[name] = table.cast_column("image", datasets.Image(mode="RGB")) if images else table
    return datasets.DatasetDict(splits)
