"""A wheel, an empty home and the libraries' default settings: the hub's shared blob store, every core, any locale."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils._shared_blobs import publish_blob_to_shared_store

import isicbench
from helpers import ROOT, example_texts, install, values, write_jsonl
from hub_server import xet_hash
from isicbench.board.stored import StoredResult
from isicbench.metrics.neural.embeddings import BertScore, SentBert
from isicbench.metrics.neural.meaning import Meaning
from isicbench.metrics.neural.nli import Inference
from isicbench.support import paths
from isicbench_systems.nn.encoders import DINOV2

BIRDS = ROOT / "submissions/reference/isic-cub50/s1_c_h.jsonl.gz"
POSTS = ROOT / "submissions/reference/muse/exmore.jsonl"


def on_the_board(task, system):
    return StoredResult.load(ROOT / f"leaderboard/results/{task}/entries/{system}.json")


def scores_in(printed):
    return {name: score["value"] for name, score in json.loads(printed)["scores"].items()}


def copy_to_shared_blob_store(model, cache):
    repository = cache / repo_folder_name(repo_id=model.repository, repo_type="model")
    snapshot = repository / "snapshots" / model.revision
    snapshot.mkdir(parents=True)
    (repository / "blobs").mkdir()
    for name, sha256 in model.sha256.items():
        blob = shutil.copyfile(model.folder() / name, repository / "blobs" / sha256)
        (snapshot / name).symlink_to(f"../../blobs/{sha256}")
        assert publish_blob_to_shared_store(
            blob_path=str(blob), xet_hash=xet_hash(sha256.encode()), cache_dir=cache, expected_size=blob.stat().st_size
        )


@pytest.fixture
def install_as_a_stranger(tmp_path, monkeypatch):
    """Gives the installed command. Its hub cache holds the given models, and it inherits no setting of the hub."""

    def installed(*models):
        for model in models:
            copy_to_shared_blob_store(model, tmp_path / "huggingface/hub")
        for name in [name for name in os.environ if name.startswith(("HF_", "LANG", "LC_"))]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("HF_HOME", str(tmp_path / "huggingface"))
        return install("wheel")[0]

    yield installed
    shutil.rmtree(tmp_path / "huggingface", ignore_errors=True)  # gigabytes, which pytest would keep


@pytest.mark.slow
def test_a_stranger_gets_the_boards_figures_on_a_few_items(real_data, home, monkeypatch, install_as_a_stranger):
    stored_captions, texts = isicbench.validate(BIRDS).texts, isicbench.validate(POSTS).texts
    (home / "data").symlink_to(paths.home() / "data")
    monkeypatch.setenv("ISICBENCH_HOME", str(home))
    installed = install_as_a_stranger(DINOV2, Inference.transformer.weights)

    # This seed draws a bird with one issue, so only one pool's images are encoded.
    installed("run", "--system", "s1_c_h", "--sample", "1", "--sample-seed", "2", "--out", "bird.jsonl", "--no-score")
    ((item, caption),) = isicbench.validate("bird.jsonl", partial=True).texts.items()
    assert caption == stored_captions[item]

    write_jsonl("posts.jsonl", {item: texts[item] for item in sorted(texts)[:8]}, task="muse", split="test")
    installed("score", "posts.jsonl", "--partial", "--metrics", "nli", "--items", "items.jsonl")
    rows = sorted(map(json.loads, Path("items.jsonl").read_text().splitlines()), key=lambda row: row["id"])
    stored = on_the_board("muse", "exmore").items.values
    for name in ("entailment", "contradiction"):
        assert [row[name] for row in rows] == pytest.approx(stored[name][:8], abs=0.01)  # stored to two decimals


@pytest.mark.full
def test_a_stranger_gets_the_boards_figures(mirror, monkeypatch, install_as_a_stranger):
    monkeypatch.setenv("ISICBENCH_MIRROR", str(mirror))
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    metrics = (BertScore, Meaning, Inference, SentBert)
    installed = install_as_a_stranger(DINOV2, *(metric.transformer.weights for metric in metrics))
    installed("data", "prepare", "isic-cub50")
    birds = scores_in(installed("run", "--system", "s1_c_h", "--json"))
    # Another processor's rounding tips a few of the 8,772 captions.
    assert birds == pytest.approx(values(on_the_board("isic-cub50", "s1_c_h").result), abs=0.1)
    posts = scores_in(installed("score", POSTS, "--json"))
    assert posts == pytest.approx(values(on_the_board("muse", "exmore").result), abs=0.001)


@pytest.mark.slow
def test_texts_keep_their_letters_where_the_locale_is_not_utf_8():
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    texts = {item: f"{text} – café, 雪 🙄" for item, text in example_texts().items()}
    lines = (json.dumps({"id": item, "prediction": text}, ensure_ascii=False) for item, text in texts.items())
    Path("mine.jsonl").write_text("\n".join(lines), encoding="utf-8")
    score = ["score", "mine.jsonl", "--task", "muse-mini", "--split", "test", "--metrics", "rouge,rewrite"]
    subprocess.run([sys.executable, "-m", "isicbench", *score, "--items", "items.csv"], env=ascii_only, check=True)
    written = Path("items.csv").read_text(encoding="utf-8")
    assert written.count("– café, 雪 🙄") == len(texts)
