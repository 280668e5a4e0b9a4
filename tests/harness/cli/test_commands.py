import json
import subprocess
import sys

import pytest

from helpers import EXAMPLE, cli
from isicbench.support import paths


def modules_after(*arguments):
    script = (
        "import sys; from isicbench.cli import main; main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    )
    return set(subprocess.check_output([sys.executable, "-c", script, *map(str, arguments)], text=True).split())


def test_help_imports_nothing_heavy():
    assert not modules_after("run", "--help") & {"torch", "numpy", "pydantic", "rich.console"}


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [("validate", EXAMPLE), ("score", EXAMPLE, "--metrics", "lexical"), ("systems",)])
def test_light_commands_import_no_model_library(arguments):
    assert not modules_after(*arguments) & {"torch", "transformers", "spacy"}


def test_the_listings_say_what_is_ready_and_how_to_get_the_rest():
    assert "not ready: isicbench data prepare isic-cub50" in cli("tasks").stdout
    ready = {name for name, state in json.loads(cli("tasks", "--json").stdout).items() if state["can_run"]}
    assert ready == {"isic-shapes", "isic-puzzles-mini", "muse-mini"}
    assert "isic-cub50 (no data), isic-cub (no data), isic-shapes" in cli("systems").stdout


def test_a_damaged_installation_is_named(monkeypatch, tmp_path):
    whole = paths.shipped_weights()
    path = next(whole.glob("*/bart_context-*.safetensors"))
    cut = tmp_path / "weights" / path.relative_to(whole)
    cut.parent.mkdir(parents=True)
    cut.write_bytes(path.read_bytes()[:100])
    monkeypatch.setattr(paths, "shipped_weights", lambda: tmp_path / "weights")
    assert "is damaged. Install isicbench again." in cli("systems", status=3).stderr


def test_metrics_are_chosen_by_name_family_or_group():
    def names(wanted):
        return list(json.loads(cli("score", EXAMPLE, "--metrics", wanted, "--json").stdout)["scores"])

    assert names("rougeL, bleu") == ["bleu1", "bleu2", "bleu3", "bleu4", "rougeL"]
    assert len(names("lexical")) == 24
    assert "Did you mean rougeL?" in cli("score", EXAMPLE, "--metrics", "rougel", status=2).stderr
