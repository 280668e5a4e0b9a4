"""Preparing made-up files of the size and shape of VQA's whole val set, and tables that could take quadratic time."""

import json
import random

from PIL import Image

from perf.measure import cold_home, command, report

QUESTIONS, IMAGES = 214_354, 40_504


def main():
    generator, questions, annotations = random.Random(0), [], []
    for number in range(QUESTIONS):
        # As in VQA, a few strings are asked of many images, and most of a few.
        text, answer = f"What is thing {int(80_000 ** generator.random())}?", f"answer {int(20 ** generator.random())}"
        ids = {"image_id": number % IMAGES, "question_id": number}
        people = [{"answer": answer, "answer_confidence": "yes", "answer_id": person} for person in range(1, 11)]
        questions.append({**ids, "question": text})
        kinds = {"question_type": "what is", "answer_type": "other"}
        annotations.append({**ids, **kinds, "multiple_choice_answer": answer, "answers": people})
    with cold_home() as home:
        (home / "vqa").mkdir()
        (home / "vqa/v2_OpenEnded_mscoco_val2014_questions.json").write_text(json.dumps({"questions": questions}))
        (home / "vqa/v2_mscoco_val2014_annotations.json").write_text(json.dumps({"annotations": annotations}))
        finished = command("data", "prepare", "isic-vqa", "--from", home / "vqa", "--no-images")
    report(f"{QUESTIONS:,} questions, giving {finished.output.split()[2]} items", finished.seconds, "s")
    report("its peak memory", finished.gigabytes, "GB", under=2)
    small, large = map(table_seconds, (2_000, 8_000))
    report(f"a table of 8,000 rows ({large:.1f} s) over one of 2,000", large / small, "×", under=5)


def table_seconds(rows):
    """Every four rows have a value of their own, and all images have one file name."""
    with cold_home() as home:
        for row in range(rows):
            (home / f"table/{row}").mkdir(parents=True)
            Image.new("RGB", (4, 4)).save(home / f"table/{row}/rgb.png")
        lines = ["image,issue,value", *(f"{row}/rgb.png,Who?,p{row // 4}" for row in range(rows))]
        (home / "table/table.csv").write_text("\n".join(lines))
        return command("data", "prepare", "isic-vqa", "--set", f"table={home / 'table/table.csv'}").seconds
