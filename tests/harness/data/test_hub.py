"""Pinned models, in each layout of the hub's cache."""

import hashlib
import os
import re
from dataclasses import replace
from pathlib import Path

import pytest
from huggingface_hub import constants, file_download

from helpers import ROOT
from hub_server import serving_hub, xet_hash
from isicbench import MissingResource
from isicbench.data.hub import HubModel
from isicbench.metrics.neural.embeddings import BertScore, SentBert
from isicbench.metrics.neural.meaning import Meaning
from isicbench.metrics.neural.nli import Inference
from isicbench_systems.muse.bart_systems import BART
from isicbench_systems.nn.encoders import DINOV2, VGG19
from isicbench_systems.nn.siglip import SIGLIP
from isicbench_systems.vlm.model import SMOLVLM

FILES = {"config.json": b'{"layers": 2}', "model.safetensors": b"some weights", "tokenizer.json": b'{"words": 9}'}
MODEL = HubModel("some/model", "a" * 40, {name: hashlib.sha256(body).hexdigest() for name, body in FILES.items()})


@pytest.fixture(params=["shared blob store", "blobs of its own", "no links"])
def hub(request, tmp_path, monkeypatch):
    with serving_hub(FILES, tmp_path / "hub", monkeypatch) as served:
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", request.param == "blobs of its own")
        monkeypatch.setattr(file_download, "are_symlinks_supported", lambda *_, **__: request.param != "no links")
        weights = FILES["model.safetensors"]
        names = {"shared blob store": xet_hash(weights), "blobs of its own": hashlib.sha256(weights).hexdigest()}
        assert (MODEL.folder() / "model.safetensors").resolve().name == names.get(request.param, "model.safetensors")
        yield served


def contents(folder):
    return {name: (folder / name).read_bytes() for name in FILES}


def damage(path):
    """Keeps the file's size and its time of modification."""
    before = path.stat()
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:-3] + bytes(3))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_downloaded_model_is_accepted_and_not_downloaded_again(hub):
    assert contents(MODEL.verified_folder()) == FILES
    assert hub.sent == list(FILES)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_refused_and_the_advice_leads_to_a_good_copy(hub, name):
    damage(MODEL.verified_folder() / name)
    with pytest.raises(MissingResource, match=f"{name} of some/model is damaged") as refusal:
        MODEL.verified_folder()
    Path(re.search("Delete (.*);", str(refusal.value))[1]).unlink()
    assert contents(MODEL.verified_folder()) == FILES
    assert hub.sent == [*FILES, name]


def test_a_metric_does_not_read_a_damaged_tokenizer(hub):
    damage(MODEL.folder() / "tokenizer.json")
    with pytest.raises(MissingResource, match=r"tokenizer\.json of some/model is damaged"):
        replace(SentBert.transformer, weights=MODEL).tokenise(["a text"])


def test_every_model_but_vgg19_pins_its_commit_and_each_file():
    with_text = [BART, SIGLIP, *(metric.transformer.weights for metric in (BertScore, Meaning, Inference, SentBert))]
    sources = (path for folder in ("benchmark", "reference_systems") for path in (ROOT / folder).rglob("*.py"))
    assert sum(path.read_text().count(" HubModel(") for path in sources) == len([*with_text, DINOV2, SMOLVLM, VGG19])
    assert [list(model.sha256) for model in with_text] == [list(FILES)] * len(with_text)
    assert list(DINOV2.sha256) == ["config.json", "model.safetensors"]
    assert SMOLVLM.sha256.keys() > FILES.keys()
    assert all(re.fullmatch("[0-9a-f]{40}", model.revision) for model in (*with_text, DINOV2, SMOLVLM))
