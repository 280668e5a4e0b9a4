import random
import tempfile
import tomllib
from pathlib import Path

from isicbench.submissions.submission import Header, Submission
from isicbench.tasks.isic.readers import bird_language
from perf.measure import command, ready_task, report, timed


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
        report(f"isicbench score, {len(texts):,} items, {len(set(texts.values())):,} distinct", seconds, "s")

    split = ready_task("isic-cub50").split()
    words = [word for image in split.images for word in split.captions(image)[0].split()]
    longest = {item: " ".join(random.Random(item).choices(words, k=2_500))[:10_000] for item in split.ids}
    with tempfile.TemporaryDirectory() as folder:
        Submission(split, "long", Header("isic-cub50", "test"), longest).write(path := Path(folder, "long.jsonl"))
        gigabytes = command("score", path, "--metrics", "cider").gigabytes
    report(f"peak memory of CIDEr, {len(longest):,} texts of 10,000 characters", gigabytes, "GB", under=1)

    # The worst case for a reader that looks back from each word: one listed word, over and over.
    claims = tomllib.loads(Path(bird_language.__file__).with_name("bird_words.toml").read_text("utf-8"))["claims"]
    words = [
        listed[0]
        for group in (claims["parts"], claims["roles"], *claims["values"].values())
        for listed in group.values()
    ]
    short, long = (
        timed(list, map(split.task.language.claims, ((f"{word} " * size)[:size] for word in words)))[0]
        for size in (10_000, 100_000)
    )
    report("the claim reader's time on texts ten times as long", long / short, "×", under=15)
