"""Write a release's stored formats and public interface as fixtures. All the data is made up.

Run it once per release, with that release installed: python tests/released/freeze.py tests/released/COMMIT
"""

import csv
import dataclasses
import inspect
import json
import os
import pkgutil
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

import click
import numpy as np
from click.testing import CliRunner
from PIL import Image

import isicbench
from isicbench import paths
from isicbench.cli import main

# What the docs name, and the classes of the objects that those give.
PUBLIC = {
    "isicbench": " ".join(isicbench.__all__),
    "isicbench.hf": "load_dataset MUSE_METRICS",
    "isicbench.workers": "rank count",
    "isicbench.devices": "resolve_device",
    "isicbench.data.pictures": "Picture",
    "isicbench.metrics": "FAMILIES",
    "isicbench.metrics.base": "Metric",
    "isicbench.running.system": "StreamingSystem",
    "isicbench.running.tracing": "Candidate Trace",
    "isicbench.scoring.comparison": "Difference Gap",
    "isicbench.scoring.results": "Estimate SubsetResult",
    "isicbench.submissions.records": "Problem SubmissionError",
    "isicbench.submissions.submission": "Header Submission",
    "isicbench.tasks": "Item Split Task",
    "isicbench.tasks.isic.split": "IsicItem IsicSplit Pool",
    "isicbench.tasks.isic.task": "IsicTask",
    "isicbench.tasks.muse.split": "MuseItem MuseSplit",
    "isicbench.tasks.muse.task": "MuseTask",
}
TINY = {
    "s0": ("isic-shapes", {"epochs": 2, "width": 8, "word_width": 8, "batch_size": 256}),
    "transformer": ("muse-mini", {"epochs": 4, "width": 8, "layers": 1, "heads": 2}),
}
BIRDS = [f"001.Wren/Wren_{number}.jpg" for number in range(4)]
POSTS = {"train": ["1", "2"], "val": ["3"], "test": ["4_1", "5"]}


def parameters(function):
    """Each parameter's name, kind and default."""
    return [
        [one.name, one.kind.name, None if one.default is one.empty else repr(one.default)]
        for one in inspect.signature(function).parameters.values()
    ]


def python_interface():
    found = {}
    for place in (f"{module}:{name}" for module, names in PUBLIC.items() for name in names.split()):
        value = pkgutil.resolve_name(place)
        found[place] = parameters(value) if inspect.isfunction(value) else None
        for owner in (owner for owner in getattr(value, "__mro__", ()) if owner.__module__.startswith("isicbench")):
            for name in (name for name in vars(owner) if not name.startswith("_") or name == "__init__"):
                member = getattr(value, name)
                callable_ = inspect.isfunction(member) or inspect.ismethod(member)
                found[f"{place}.{name}"] = parameters(member) if callable_ else None
    return found


def commands(command=main, name="isicbench"):
    found = {name: {}}
    for one in command.params:
        facts = {
            "required": one.required,
            "flag": getattr(one, "is_flag", False),
            "many": one.multiple or one.nargs < 0,
            "choices": list(getattr(one.type, "choices", ())),
            "default": one.default if isinstance(one.default, str | int) else None,
        }
        position = sum(key.isdigit() for key in found[name])
        found[name] |= dict.fromkeys([str(position)] if isinstance(one, click.Argument) else one.opts, facts)
    for word, subcommand in getattr(command, "commands", {}).items():
        found |= commands(subcommand, f"{name} {word}")
    return found


def systems():
    from isicbench.running.launch import launch

    found = {}
    for path in sorted(paths.shipped("reference_systems").glob("*/system.toml")):
        manifest = tomllib.loads(path.read_text())
        settings = launch(path.parent, manifest["tasks"][-1], "cpu", "cpu", 0, {}).system.settings
        names = [field.name for field in dataclasses.fields(settings)]
        found[path.parent.name] = {"entry": manifest["entry"], "tasks": manifest["tasks"], "settings": names}
    return found


def cli(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def write_systems_and_results():
    for kind in ("python", "command", "chat"):
        cli("new-system", f"systems/{kind}", "--kind", kind)
    run = ["run", "--metrics", "lexical", "--json", "--system"]
    write("run.json", cli(*run, "systems/python", "--task", "muse-mini", "--out", "board/submissions/muse.jsonl"))
    cli(*run, "systems/python", "--task", "isic-shapes", "--out", "board/submissions/shapes.jsonl.gz")
    write("result.json", cli("score", "board/submissions/shapes.jsonl.gz", "--json"))
    cli("leaderboard", "build", "--root", "board")
    shutil.rmtree("board/leaderboard/site")


def write_studies():
    designs = {
        "muse": ["board/submissions/muse.jsonl", "--control", "copy", "--units", 2],
        "isic": ["board/submissions/shapes.jsonl.gz", "--control", "oracle", "--per-rater", 4],
    }
    for name, options in designs.items():
        cli("study", "design", *options, "--raters", 2, "--out", "forms", "--key", f"studies/{name}.key.json")
        rows = list(csv.DictReader(Path("forms/crowd.csv").read_text("utf-8-sig").splitlines()))
        shutil.rmtree("forms")
        answers = []
        for number, row in enumerate(rows):
            choices = row["choices"].split("|")
            choice = choices[-number % len(choices)]
            rating = {"answer": choice} if name == "isic" else {"adequacy": choice, "fluency": number / 10}
            answers.append({"trial": row["trial"], **rating})
        # The first rater's answers as a form saves them, and the second's as a crowd platform's table.
        study, half = rows[0]["study"], len(rows) // 2
        saved = {"isicbench_answers": 1, "study": study, "rater": "r001", "answers": answers[:half]}
        write(f"studies/{name}/r001.json", json.dumps(saved))
        lines = [["study", *answers[0]], *([study, *answer.values()] for answer in answers[half:])]
        write(f"studies/{name}/r002.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
        analyse = ["study", "analyse", f"studies/{name}.key.json", f"studies/{name}", "--metrics", "lexical", "--json"]
        write(f"studies/{name}.analysis.json", cli(*analyse))


def write_sources(folder):
    """Made-up copies of CUB and MORE, and a table of issues."""
    labels = [(image, value, int((image + value) % 2 == 0)) for image in range(1, 5) for value in (1, 2)]
    texts = {
        "attributes.txt": "1 has_wing_color::red\n2 has_wing_color::blue\n",
        "images.txt": "".join(f"{number} {name}\n" for number, name in enumerate(BIRDS, 1)),
        "image_attribute_labels.txt": "".join("{} {} {} 3 1.5\n".format(*label) for label in labels),
        "issue_vocab.json": '["has_wing_color"]',
        "mat_idx_to_imgid.json": json.dumps(BIRDS),
        "train_noCub.txt": BIRDS[0],
        "val.txt": BIRDS[1],
        "test.txt": "\n".join(BIRDS[2:]),
        **{f"text/{name[:-4]}.txt": f"a wren with a red wing, number {name[-5]}\n" for name in BIRDS},
        "table.csv": "image,issue,value\n" + "".join(f"{n}.png,Which pet?,{['cat', 'dog'][n % 2]}\n" for n in range(4)),
    }
    for name, posts in {**POSTS, "test_ocr": ["5"], "test_non_ocr": ["4_1"]}.items():
        texts[f"{name}_df.tsv"] = "".join(f"{post}\t'what a day {post}'\tday {post} is bad.\n" for post in posts)
    for name, text in texts.items():
        write(folder / name, text)
    np.savez(folder / "strict_cap_issue_matrix.npz", data=np.ones((4, 1)))
    for number in range(4):
        Image.new("RGB", (4, 4), (60 * number, 0, 0)).save(folder / f"{number}.png")


def write_prepared_data(home):
    from unittest import mock

    write_sources(sources := home / "sources")
    digests = {}
    with mock.patch.object(isicbench.tasks.Task, "_verify"):  # made-up data does not fit the pins
        for name in ("isic-cub50", "muse"):
            isicbench.load_task(name).prepare(sources, images=False)
        cli("data", "prepare", "isic-vqa", "--set", f"table={sources / 'table.csv'}", "--set", "min_cell=2")
        for task in map(isicbench.load_task, ("isic-cub50", "muse", "isic-vqa")):
            digests[task.name] = {split: task.split(split).digest for split in task.spec.splits}
    for name in ("cub", "more", "vqa"):
        shutil.copytree(home / "data" / name, f"home/data/{name}")
    labels = Path("home/data/vqa/labels.json")
    labels.write_text(labels.read_text().replace(f"{sources}/", ""))
    return digests


def write_weights(home):
    """Finished weights with their predictions, and a training that was killed."""
    from unittest import mock

    from isicbench_systems import training

    texts = {}
    for system, (task, settings) in TINY.items():
        out = isicbench.run(system, task, limit=8, settings=settings, metrics=None, out=home / f"{system}.jsonl").out
        texts[system] = {"task": task, "settings": settings, "texts": isicbench.validate(out, partial=True).texts}
    dying = mock.Mock(side_effect=[1.0] * 4 + [KeyboardInterrupt])
    with mock.patch.multiple(training, SECONDS_BETWEEN_SAVES=0, _rate_factor=dying):
        try:
            isicbench.train("transformer", "muse-mini", seed=2, settings=TINY["transformer"][1])
        except KeyboardInterrupt:
            shutil.copytree(home / "checkpoints", "home/checkpoints", ignore=shutil.ignore_patterns("*.lock"))
    return texts


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ISICBENCH_HOME"] = scratch
        interface = {"python": python_interface(), "commands": commands(), "systems": systems()}
        write_systems_and_results()
        write_studies()
        expected = {"digests": write_prepared_data(Path(scratch)), "weights": write_weights(Path(scratch))}
    shutil.copy(paths.shipped("leaderboard/published.toml"), "published.toml")
    write("expected.json", json.dumps(expected, indent=1) + "\n")
    lines = [[part, name, facts] for part, entries in interface.items() for name, facts in entries.items()]
    write("interface.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
