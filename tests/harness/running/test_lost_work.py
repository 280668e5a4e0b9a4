"""No run mixes two systems, ends without a file, or replaces what is not its own."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import isicbench
from helpers import CASES, EXAMPLE, cli, example_texts, write_jsonl

SYSTEM = """
import isicbench, os, sys

class System(isicbench.System):
    batch_items = 4

    def predict(self, items):
        if items[0].id.endswith("09"):
            {trouble}
        return [{text}] * len(items)
"""
CRASH = "assert not os.environ.get('CRASH')"


def write_system(folder="mine", text="'old'", trouble=CRASH, manifest=""):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "system.py").write_text(SYSTEM.format(text=text, trouble=trouble))
    Path(folder, "system.toml").write_text(
        f'format = 1\nentry = "system:System"\ntasks = ["muse-mini"]\nuses = []\n{manifest}'
    )


def run(*options, system="mine", out="out.jsonl", status=0):
    return cli(
        "run", "--system", system, "--no-score", *(["--out", out] if out else []), *options, status=status
    ).stderr


def written():
    return list(isicbench.validate("out.jsonl").texts.values())


@pytest.fixture
def crash(monkeypatch):
    def after_eight_items(**options):
        monkeypatch.setenv("CRASH", "1")
        run(status=1, **options)
        monkeypatch.delenv("CRASH")

    return after_eight_items


def test_two_systems_of_one_name_share_no_work(crash):
    write_system("v1/model")
    write_system("v2/model", "'newer'")
    crash(system="v1/model")
    assert "Resuming" not in run(system="v2/model")
    assert written() == ["newer"] * 12
    assert "Resuming: 8 of 12" in run("--force", system="v1/model")


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("system.py", None),
        ("words.py", "__import__('words').WORD"),
        ("prompts/a.md", "open('mine/prompts/a.md').read()"),
    ],
)
@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.slow
def test_an_edited_system_starts_afresh_unless_asked(crash, file, text, resume):
    def say(word):
        write_system(text=text or repr(word))
        if text:
            Path("mine", file).parent.mkdir(exist_ok=True)
            Path("mine", file).write_text(f"WORD = {word!r}" if file.endswith(".py") else word)

    say("old")
    crash()
    say("newer")
    if resume:
        run("--resume")
        assert written() == ["old"] * 8 + ["newer"] * 4
        assert isicbench.validate("out.jsonl").header.run["items_from_before_an_edit"] == 8
    else:
        assert f"mine has changed ({file}) since it finished 8 items" in run()
        assert written() == ["newer"] * 12


def test_logs_new_files_and_a_longer_timeout_are_no_edit(crash):
    write_system()
    Path("mine/log.txt").write_text("started")
    crash()
    write_system(manifest="timeout = 100")
    Path("mine/log.txt").write_text("crashed")
    Path("mine/notes.txt").write_text("new")
    assert "Resuming: 8 of 12" in run()


@pytest.mark.parametrize("change", ["a newer checkpoint", "a link to other weights", "weights that a setting names"])
def test_other_weights_start_afresh(crash, change):
    write_system(manifest="settings.weights = 'old/best.pt'")
    for folder in ("old", "new"):
        Path(folder).mkdir()
        Path(folder, "best.pt").write_text(folder)
    Path("mine/weights").symlink_to(Path("new").absolute())
    crash()
    if change == "a link to other weights":
        Path("mine/weights").unlink()
        Path("mine/weights").symlink_to(Path("old").absolute())
    else:
        Path("mine/epoch2.pt" if change == "a newer checkpoint" else "old/best.pt").write_text("better")
    assert "mine has changed" in run()


@pytest.mark.slow
def test_a_sweep_from_the_systems_own_folder_runs_each_edit(monkeypatch):
    write_system(text="WORD")
    Path("mine/system.py").write_text("from swept import WORD\n" + Path("mine/system.py").read_text())
    monkeypatch.syspath_prepend(Path("mine").resolve())
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    for word in "abc":
        Path("mine/swept.py").write_text(f"WORD = {word!r}")
        run("--force")
        assert written() == [word] * 12


def test_a_long_text_in_a_setting_is_no_path():
    write_system(manifest=f"settings.prompt = '~{'word' * 2000}'")
    assert "nothing to resume" in run("--resume")


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_other_settings_start_afresh_even_where_the_configuration_leaves_them_out(crash, options):
    write_system(text="self.context.settings['word']", manifest="settings.word = 'old'")
    with Path("mine/system.py").open("a") as file:
        file.write("System.configuration = lambda self: {}\n")
    crash()
    assert "Resuming" not in run("--set", "word=newer", *options)
    assert written() == ["newer"] * 12


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ("sys.exit(0)", "it called exit(0)"),
        ("raise __import__('asyncio').CancelledError", "CancelledError"),
        ("return 'text'", "a value of type str"),  # as long as the batch
        ("return {item.id: 'text' for item in items}", "a value of type dict"),
        ("return", "a value of type NoneType"),
        ("bytearray(1 << 60)", "ran out of memory"),
        ("__import__('torch').empty(1 << 58)", "ran out of memory"),
    ],
)
def test_however_a_system_ends_early_it_is_a_failure_and_its_work_is_kept(trouble, cause):
    write_system(trouble=f"if os.path.exists('trouble'): {trouble}")
    Path("trouble").touch()
    assert cause in run(status=1)
    assert not Path("out.jsonl").exists()
    Path("trouble").unlink()
    assert "Resuming: 8 of 12" in run()


def test_sigterm_is_no_failure_of_the_system():
    write_system(trouble=f"os.kill(os.getpid(), {signal.SIGTERM:d})")
    assert (
        subprocess.run([sys.executable, "-m", "isicbench", "run", "--system", "mine", "--no-score"]).returncode == 143
    )


def test_a_system_that_changes_the_working_directory_moves_no_output(tmp_path):
    write_system(trouble="os.chdir('mine')")
    assert isicbench.run("mine", out="out.jsonl", metrics="rouge").out == tmp_path / "out.jsonl"


def test_dates_are_settings_like_any_other_and_what_cannot_be_recorded_is_named():
    write_system(manifest="[settings]\nday = 2024-01-01\nhours = [07:30:00]")
    run()
    assert isicbench.validate("out.jsonl").header.run["configuration"] == {"day": "2024-01-01", "hours": ["07:30:00"]}
    with pytest.raises(isicbench.InputError, match="is a set, which cannot be recorded"):
        isicbench.run("mine", settings={"day": {1}}, metrics=None)


@pytest.mark.parametrize("kind", ["python", "command"])
def test_a_setting_that_an_own_system_does_not_know_is_named(kind):
    cli("new-system", "mine", "--kind", kind)
    assert "Did you mean opening?" in run("--set", "openign=b", status=2)
    assert "does not name the setting mood" in run("--set", "mood=b")
    with Path("mine/system.toml").open("a") as file:
        file.write("mood = 'a'\nopenings = 'a'\n")
    assert "warning" not in run("--set", "mood=b", "--set", "openings=b", "--force")


def test_a_read_only_cache_is_named_also_inside_a_system(home):
    write_system(trouble=f"raise OSError({errno.EROFS}, {os.strerror(errno.EROFS)!r}, {str(home / 'weights')!r})")
    assert "ISICBENCH_HOME" in run(status=2)


WRITERS = {
    "run": ["run", "--system", "mine", "--no-score"],
    "control": ["control", "copy", "--task", "muse-mini", "--no-score"],
    "export": ["data", "export", "muse-mini"],
    "explain": ["explain", "--task", "isic-shapes", "--seed", 1],
}


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_only_an_empty_file_or_an_earlier_output_is_replaced(command, shapes_drawn):
    write_system()
    Path("thesis.tex").write_bytes(b"\\chapter{Caf\xe9s}")
    Path("cut.jsonl.gz").write_bytes(b"\x1f\x8b\x08")
    exported = '{"id": "a", "caption": "a", "image": "a.jpg"'
    Path("answered.jsonl").write_text(f'{exported}}}\n{exported}, "response": "b"}}')
    write_jsonl("plain.jsonl", example_texts())
    write_jsonl("theirs.jsonl", example_texts(), task="muse-mini", split="test", system="theirs")
    for name in ("mine/system.py", "thesis.tex", "cut.jsonl.gz", "answered.jsonl", "plain.jsonl", "theirs.jsonl"):
        before = Path(name).read_bytes()
        assert "add --force" in cli(*command, "--out", name, status=2).stderr
        assert Path(name).read_bytes() == before
    Path("empty").touch()
    assert "Replacing" not in cli(*command, "--out", "empty").stderr
    assert ", an earlier " in cli(*command, "--out", "empty").stderr
    cli(*command, "--out", "thesis.tex", "--force")
    assert b"chapter" not in Path("thesis.tex").read_bytes()


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_an_output_that_was_edited_since_is_kept(command, shapes_drawn):
    write_system()
    cli(*command, "--out", "ours")
    with Path("ours").open("a") as file:
        file.write("my notes")
    assert "has changed since" in cli(*command, "--out", "ours", status=2).stderr
    assert Path("ours").read_text().endswith("my notes")


@pytest.mark.parametrize(
    ("options", "system", "part"),
    [
        (["--limit", 2], "v1/model", "items"),
        (["--seed", 1], "v1/model", "seed"),
        (["--set", "negate=false"], "v1/model", "settings"),
        (["--split", "val"], "v1/model", "data"),
        ([], "v2/model", "code"),
    ],
)
def test_another_run_replaces_no_file_and_has_another_default_name(options, system, part):
    shutil.copytree(CASES / "systems", ".", dirs_exist_ok=True)
    for out in ("out.jsonl", None) * 2:
        run("--task", "muse-mini", system="v1/model", out=out)
    (first,), before = Path("runs/muse-mini").iterdir(), Path("out.jsonl").read_bytes()
    assert f"differs in its {part}" in run("--task", "muse-mini", *options, system=system, status=2)
    assert Path("out.jsonl").read_bytes() == before
    assert first.name not in run("--task", "muse-mini", *options, system=system, out=None)
    assert len(list(Path("runs/muse-mini").iterdir())) == 2


def test_scores_and_conversions_destroy_no_file():
    shutil.copytree(CASES / "outputs", ".", dirs_exist_ok=True)
    score = "score", EXAMPLE, "--metrics", "rougeL", "--items"
    cli(*score, "noted.csv")
    cli(*score, "others.csv")
    Path("noted.csv").write_bytes(Path("noted.csv").read_bytes().replace(b"\n", b',"seen"\n'))
    other = write_jsonl("other.jsonl", dict.fromkeys(example_texts(), "no"))
    for *command, file in (
        (*score, "theirs.jsonl"),
        (*score, "noted.csv"),
        ("score", other, *score[2:], "others.csv"),
        ("validate", "rich.jsonl", "--out", "rich.jsonl"),
    ):
        before = Path(file).read_bytes()
        assert "--force" in cli(*command, file, status=2).stderr
        assert Path(file).read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize("lazily", [False, True])
@pytest.mark.parametrize("own_process", [False, True])
def test_code_from_outside_the_folder_counts_as_the_systems(lazily, own_process, monkeypatch):
    shutil.copytree(CASES / "systems", ".", dirs_exist_ok=True)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "mylib", raising=False)
    if lazily:
        code = Path("res/system.py").read_text().replace("import mylib\n", "")
        Path("res/system.py").write_text(code.replace("        return [", "        import mylib\n        return ["))

    def run_res(status):
        arguments = ["run", "--system", "res", "--task", "muse-mini", "--out", "out.jsonl", "--no-score"]
        if own_process:
            assert subprocess.run([sys.executable, "-B", "-m", "isicbench", *arguments]).returncode == status
        else:
            cli(*arguments, status=status)

    run_res(1)
    Path("shared/mylib.py").write_text("def say(caption, batch): return 'NEW'")
    run_res(0)
    run_res(0)  # the same run may replace its file
    assert written() == ["NEW"] * 12
    Path("shared/mylib.py").write_text("def say(caption, batch): return 'NEWER'")
    run_res(2)
    assert written() == ["NEW"] * 12


def test_an_edit_of_imported_code_during_a_run_loses_no_text(monkeypatch):
    Path("shared").mkdir()
    Path("shared/edited_meanwhile.py").write_text("WORD = 'old'")
    monkeypatch.syspath_prepend(Path("shared").resolve())
    edit = "__import__('pathlib').Path('shared/edited_meanwhile.py').write_text('WORD = 1')"
    write_system(text="__import__('edited_meanwhile').WORD", trouble=edit)
    run()
    assert written() == ["old"] * 12


def test_a_run_resumes_across_an_operational_setting(crash):
    write_system(manifest="settings.retries = 1")
    with Path("mine/system.py").open("a") as file:
        file.write("System.operational_settings = ('retries',)\n")
    crash()
    assert "Resuming: 8 of 12" in run("--set", "retries=5")


def test_a_file_that_appears_during_the_run_is_kept_and_so_is_the_work():
    write_system(trouble="open('out.jsonl', 'w').write('notes')")
    assert "add --force" in run(status=2)
    assert Path("out.jsonl").read_text() == "notes"
    assert "Resuming: 12 of 12" in run(out="other.jsonl")
