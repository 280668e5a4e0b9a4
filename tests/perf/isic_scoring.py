import tempfile
from pathlib import Path

from isicbench.submissions.submission import Header, Submission
from perf.measure import command, ready_task, report


def main():
    split = ready_task("isic-cub").split()
    # The readers' time goes by distinct texts. Three captions an image repeat about as often as s1_c's; ten hardly do.
    for per_image in (3, 10):
        texts = {
            item: captions[number % len(captions)]
            for image, ids in split.units.items()
            if (captions := split.captions(image)[:per_image])
            for number, item in enumerate(ids)
        }
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "human.jsonl")
            Submission(split, "human", Header("isic-cub", "test"), texts).write(path)
            seconds = command("score", path).seconds
        report(f"isicbench score, {len(texts):,} items, {len(set(texts.values())):,} distinct", seconds, "s", under=10)
