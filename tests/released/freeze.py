"""Write a release's stored formats and documented names as fixtures. All the data is made up.

Run it once per release, with that release installed: python tests/released/freeze.py tests/released/COMMIT
"""

import csv
import dataclasses
import inspect
import json
import os
import pkgutil
import re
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
import isicbench_systems
from isicbench.cli import main
from isicbench.support import paths

ROOT = Path(__file__).resolve().parents[2]
# What the user docs import, by the path that they show.
IMPORTED = {
    "isicbench": " ".join(isicbench.__all__),
    "isicbench_systems": " ".join(isicbench_systems.__all__),
    "isicbench.hf": "load_dataset MUSE_METRICS",
    "isicbench.workers": "rank count",
    "isicbench.running.chat": "Chat",
    "isicbench.tasks.folder": "FolderTask",
    "isicbench.tasks.isic.language": "Language",
    "isicbench.tasks.isic.table": "TableTask LabelledData",
    "isicbench.tasks.muse.table": "ExplanationTable MuseSplit TablePost",
    "isicbench_systems.isic.rsa_speaker": "RsaSpeaker",
    "isicbench_systems.isic.speakers": "Settings Speaker",
    "isicbench_systems.vocabulary": "SpecialTokens",
}
# Words of the docs that are also the names of members which the docs do not show.
NAMESAKES = re.compile(
    r".*:.*\.(answers|captions|control|controls|data|examples|export|file|folder|gold|images|key|of"
    r"|picture|pictures|question|shots|table|true_values|usage)"
)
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


def documented_words():
    """Every word in the code spans and code blocks of the user docs."""
    pages = [page for page in (ROOT / "docs").glob("*.md") if page.stem not in ("architecture", "development")]
    text = "".join(page.read_text() for page in [ROOT / "README.md", *pages])
    code = " ".join(re.findall(r"```.*?```|`[^`\n]+`", text, re.DOTALL))
    return {*re.findall(r"\w+", code), *re.findall(r"--[\w-]+", code)}


def reachable():
    """What a user imports, and the objects that the API hands out, wherever their classes live."""
    found = {
        f"{module}:{name}": pkgutil.resolve_name(f"{module}:{name}")
        for module, names in IMPORTED.items()
        for name in names.split()
    }
    for name in ("muse-mini", "isic-shapes"):
        task = isicbench.load_task(name)
        item = task.split("test").items(task.inputs)[0]
        found |= {f"{name}:task": task, f"{name}:split": task.split("test"), f"{name}:item": item}
    submission = isicbench.validate(ROOT / "examples/muse-mini.jsonl")
    return found | {"item:image": item.image, "item:value": item.value, "validate:submission": submission}


def python_interface():
    found = {}
    for place, value in reachable().items():
        found[place] = parameters(value) if inspect.isfunction(value) else None
        if inspect.isfunction(value) or isinstance(value, str):
            continue
        for name in {*dir(value), *getattr(value, "__dataclass_fields__", ())}:
            member = inspect.getattr_static(value, name, None)
            found[f"{place}.{name}"] = parameters(member) if inspect.isfunction(member) else None
    return found


def documented_interface():
    """Without the members, flags and settings that the user docs never show."""
    words = documented_words()
    python = {name: facts for name, facts in python_interface().items() if re.split("[.:]", name)[-1] in words}
    python = {name: facts for name, facts in python.items() if not NAMESAKES.fullmatch(name)}
    flags = {
        command: {name: facts for name, facts in own.items() if name.isdigit() or name in words}
        for command, own in commands().items()
    }
    shipped = {
        name: facts | {"settings": [setting for setting in facts["settings"] if setting in words]}
        for name, facts in systems().items()
    }
    return {"python": dict(sorted(python.items())), "commands": flags, "systems": shipped}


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
        needed = {"url": "http://127.0.0.1:9", "model": "any"} if "named_by" in manifest else {}
        settings = launch(path.parent, manifest["tasks"][-1], "cpu", "cpu", 0, needed).system.settings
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


def write_seeds_and_comparison():
    for seed in (1, 2):
        isicbench.run("systems/python", "muse-mini", seed=seed, out=f"seeds/submissions/{seed}.jsonl", metrics=None)
    cli("leaderboard", "build", "--root", "seeds")
    shutil.rmtree("seeds/leaderboard/site")
    pair = ["board/submissions/muse.jsonl", ROOT / "examples/muse-mini.jsonl"]
    write("comparison.json", cli("compare", *pair, "--metrics", "lexical", "--json"))


def write_tasks():
    """The starters' task.toml and tables with their pins. Their images are left out."""
    digests = {}
    for kind in ("isic", "explanation"):
        cli("new-task", f"tasks/{kind}", "--kind", kind)
        cli("data", "prepare", f"tasks/{kind}", "--pin", "--metrics", "none")
        task = isicbench.load_task(f"tasks/{kind}")
        digests[kind] = {split: task.split(split).digest for split in task.spec.splits}
        shutil.rmtree(f"tasks/{kind}/images")
    return digests


def write_chat_replies(home):
    """A chat system's cached replies. They are keyed by the server's address, so that is recorded."""
    sys.path.insert(0, str(ROOT / "tests"))
    from chat_server import Handler
    from helpers import listening

    with listening(Handler) as address:
        settings = {"url": f"{address}/v1", "model": "frozen"}
        toml = Path("systems/chat/system.toml").read_text()
        write(home / "chat/system.toml", re.sub(r"uses = .*", 'uses = ["caption"]', toml))
        out = isicbench.run(home / "chat", "muse-mini", settings=settings, metrics=None, out=home / "chat.jsonl").out
    for stored in home.glob("*/chat*.sqlite"):
        (folder := Path("home", stored.parent.name)).mkdir(parents=True, exist_ok=True)
        shutil.copy(stored, folder)
    return {"settings": settings, "uses": ["caption"], "texts": isicbench.validate(out).texts}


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

    from isicbench_systems.training import loop

    texts = {}
    for system, (task, settings) in TINY.items():
        out = isicbench.run(system, task, limit=8, settings=settings, metrics=None, out=home / f"{system}.jsonl").out
        texts[system] = {"task": task, "settings": settings, "texts": isicbench.validate(out, partial=True).texts}
    dying = mock.Mock(side_effect=[1.0] * 4 + [KeyboardInterrupt])
    with mock.patch.multiple(loop, SECONDS_BETWEEN_SAVES=0, _rate_factor=dying):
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
        interface = documented_interface()
        write_systems_and_results()
        write_seeds_and_comparison()
        write_studies()
        expected = {"digests": write_prepared_data(Path(scratch)), "weights": write_weights(Path(scratch))}
        expected |= {"tasks": write_tasks(), "chat": write_chat_replies(Path(scratch))}
    shutil.copy(paths.shipped("leaderboard/published.toml"), "published.toml")
    write("expected.json", json.dumps(expected, indent=1) + "\n")
    lines = [[part, name, facts] for part, entries in interface.items() for name, facts in entries.items()]
    write("interface.jsonl", "".join(json.dumps(line) + "\n" for line in lines))
