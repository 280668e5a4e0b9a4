import tempfile
from pathlib import Path

from isicbench.submissions.submission import Header, Submission
from perf.measure import command, ready_task, report


def main():
    split = ready_task("isic-cub").split()
    # Human captions, another for each item of an image: more varied than any speaker's, and so slower.
    texts = {
        item: captions[number % len(captions)]
        for image, ids in split.units.items()
        if (captions := split.captions(image))
        for number, item in enumerate(ids)
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "varied.jsonl")
        Submission(split, "varied", Header("isic-cub", "test"), texts).write(path)
        seconds = command("score", path).seconds
    report(f"isicbench score, {len(texts):,} items, {len(set(texts.values())):,} distinct", seconds, "s", under=10)
