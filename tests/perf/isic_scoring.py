import random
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

    split = ready_task("isic-cub50").split()
    words = [word for image in split.images for word in split.captions(image)[0].split()]
    longest = {item: " ".join(random.Random(item).choices(words, k=2_500))[:10_000] for item in split.ids}
    with tempfile.TemporaryDirectory() as folder:
        Submission(split, "long", Header("isic-cub50", "test"), longest).write(path := Path(folder, "long.jsonl"))
        gigabytes = command("score", path, "--metrics", "cider").gigabytes
    report(f"peak memory of CIDEr, {len(longest):,} texts of 10,000 characters", gigabytes, "GB", under=1)
