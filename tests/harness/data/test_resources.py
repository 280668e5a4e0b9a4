import shutil

import numpy as np
import pytest

import isicbench
from helpers import EXAMPLE, cli
from isicbench.data import resources
from isicbench.data.hub import HubModel
from isicbench.metrics.lexical.bleu import SentenceBleu
from isicbench.metrics.lexical.meteor import Meteor
from isicbench.metrics.selection import select


@pytest.fixture
def bare_machine(home, monkeypatch):
    """No WordNet and no tagger anywhere. Gives the folders that they had."""
    folders = resources.wordnet_folder().resolve(), resources.spacy_folder().resolve()
    (home / "resources").unlink()
    monkeypatch.setattr(resources, "_installed_wordnets", list)
    find_spec = resources.importlib.util.find_spec
    monkeypatch.setattr(
        resources.importlib.util,
        "find_spec",
        lambda name, *rest: None if name == "en_core_web_sm" else find_spec(name, *rest),
    )
    return folders


def test_missing_resources_stop_the_work_before_it_starts(bare_machine, monkeypatch):
    monkeypatch.setattr(SentenceBleu, "rows", lambda *arguments: pytest.fail("scoring started"))
    message = cli("score", EXAMPLE, "--metrics", "bleu,meteor,pos", status=3).stderr
    assert "nltk.downloader wordnet" in message
    assert "spacy download en_core_web_sm" in message
    assert "To score without meteor, pos, use `--metrics bleu`" in message


@pytest.mark.slow
def test_resources_are_taken_from_a_folder_as_upstream_packs_them(bare_machine, tmp_path):
    expected_wordnet, expected_model = bare_machine
    shutil.make_archive(tmp_path / "stick/wordnet", "zip", expected_wordnet.parent, expected_wordnet.name)
    shutil.make_archive(tmp_path / "stick/model", "zip", expected_model.parent, expected_model.name)
    (tmp_path / "stick/model.zip").rename(tmp_path / "stick/en_core_web_sm-3.8.0-py3-none-any.whl")
    cli("data", "prepare", "muse-mini", "--from", "stick", "--metrics", "meteor,pos")
    shutil.rmtree(tmp_path / "stick")
    scores = isicbench.score(EXAMPLE, metrics="meteor,pos_noun_ref").scores
    assert scores["meteor"].value > 30
    assert scores["pos_noun_ref"].value > 1


@pytest.mark.slow
def test_a_missing_model_says_how_to_get_it_and_a_cached_one_needs_no_network(monkeypatch):
    select(isicbench.load_task("muse-mini").split(), "sentbert")

    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    assert "bert-base-nli-mean-tokens@c3e299ba" in isicbench.score(EXAMPLE, metrics="sentbert").signature
    with pytest.raises(isicbench.MissingResource, match="hf download some/model"):
        HubModel("some/model", "0" * 40).folder()


@pytest.mark.parametrize("made_by", ["this release", "a release that stored no checksum"])
def test_a_damaged_wordnet_is_refused_and_no_score_of_it_is_cached(bare_machine, home, made_by):
    folder = resources.wordnet_folder(bare_machine[0])
    if made_by != "this release":
        (folder / ".sha256").unlink()
    whole = {path: path.read_bytes() for path in folder.glob("index.*")}
    for path in whole:
        path.write_bytes(b"")
    assert f"{folder}" in cli("score", EXAMPLE, "--metrics", "meteor", status=3).stderr
    assert not (home / "cache").exists()
    shutil.copytree(folder, "damaged")
    shutil.rmtree(folder)
    assert "Install WordNet 3.0 again" in cli("data", "prepare", "muse-mini", "--from", "damaged", status=2).stderr


def test_a_score_is_cached_under_its_resources_checksum(bare_machine):
    folder, metric = resources.wordnet_folder(bare_machine[0]), Meteor(isicbench.load_task("muse-mini").split())
    metric.cache("scores").put([("pair", np.zeros(1))])
    assert metric.cache("scores").get(["pair"])
    (folder / ".sha256").unlink()
    (folder / "adv.exc").write_text("other words\n" * 7)
    assert not metric.cache("scores").get(["pair"])
