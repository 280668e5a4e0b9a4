"""Training the Transformer S0."""

import json
import zipfile

import pytest

import isicbench
from helpers import cli, control_texts, values
from isicbench import InputError, load_task
from isicbench.running.launch import launch
from isicbench_systems.isic import captioned
from isicbench_systems.isic.cider_reward import CiderReward
from isicbench_systems.nn import encoders
from isicbench_systems.training import checkpoints

TINY = {"width": 32, "heads": 2, "encoder_layers": 1, "layers": 2, "warmup_steps": 5, "batch_size": 20}


@pytest.fixture
def cheap_regions(monkeypatch):
    """Each quarter's pixels, where a test is not about the image encoder."""

    def features(encoder, pictures, device):
        pixels = encoders.PIXELS.normalised(encoders.PIXELS.decoded(pictures))
        return pixels.unfold(2, 16, 16).unfold(3, 16, 16).mean(-1).flatten(2).mT.half()

    monkeypatch.setattr(encoders.Encoder, "features", features)


def test_the_reward_is_the_metric(shapes_drawn):
    split, texts = load_task("isic-shapes").split(), control_texts("isic-shapes", "describe_all")
    reward = CiderReward([split.references(image) for image in split.images])
    rewards = [reward(number, texts[split.units[image][0]]) for number, image in enumerate(split.images)]
    assert sum(rewards) / len(rewards) == pytest.approx(
        values(isicbench.score(texts, metrics="cider"))["cider"], abs=1e-6
    )
    assert len(set(rewards)) > 100


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_self_critical_training_raises_cider(cheap_regions, precision):
    cli("new-task", "own")
    stages = {"epochs": 6, "self_critical_epochs": 8, "self_critical_learning_rate": 2e-3, "precision": precision}
    run = isicbench.run("s1_c_transformer_beams", "own", settings=TINY | stages | {"dropout": 0}, metrics=None)
    training = isicbench.validate(run.out, "own").header.run["configuration"]["training"]
    assert training["self_critical"]["val_cider"] > training["val_cider"] > 0


@pytest.mark.parametrize("annotation", [{"image_id": 1, "caption": None}, {"image_id": 2, "caption": "A dog."}, "a"])
def test_a_faulty_coco_file_is_named(tmp_path, annotation):
    path = tmp_path / "captions.json"
    path.write_text(json.dumps({"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [annotation]}))
    with pytest.raises(InputError, match=r"captions\.json is not in the format of COCO's captions"):
        captioned.of_coco([path], tmp_path, ())


@pytest.mark.slow
def test_the_paper_profile_trains_on_cocos_own_files(mirror, cheap_regions):
    task = load_task("isic-vqa")
    task.with_settings(task.spec.check.settings).prepare(mirror)
    assert "set coco_captions" in cli("train", "--system", "s0_transformer", "--task", task.name, status=2).stderr
    zipfile.ZipFile(mirror / "vqa/val2014.zip").extractall("coco")
    coco = {"coco_captions": str(mirror / "vqa/captions_val2014.json"), "coco_images": "coco"}
    started = launch("s0_transformer", task.name, "paper", "cpu", 0, coco)
    own = started.system.settings
    assert (own.encoder_layers, own.layers, own.width, own.heads) == (6, 6, 512, 8)
    train, val = (
        {image.picture.path.name for image in part} for part in started.system.own_training_data(started.task)
    )
    assert len(train) > 900
    assert not train & val
    assert not (train | val) & {picture.path.name for picture in started.task.split().pictures()}

    settings = coco | TINY | {"epochs": 2, "self_critical_epochs": 1, "learning_rate": 3e-3}
    run = isicbench.run("s1_c_h_transformer_beams", task.name, profile="paper", limit=4, settings=settings)
    assert run.result.items == 4
    record = checkpoints.load_record(
        launch("s0_transformer", task.name, "paper", "cpu", 0, settings).system.weights_path
    )
    assert record["training"]["self_critical"]["val_cider"] > 0
    assert "kitchen" in record["vocabulary"]


def test_faults_in_cocos_files_are_named(tmp_path):
    path = tmp_path / "captions.json"
    images = [{"id": number, "file_name": f"{number}.jpg"} for number in range(3)]
    path.write_text(json.dumps({"images": images, "annotations": [{"image_id": 0, "bbox": []}]}))
    with pytest.raises(InputError, match="not in the format of COCO's captions"):
        captioned.of_coco([path], tmp_path, ())
    path.write_text(json.dumps({"images": images, "annotations": [{"image_id": n, "caption": "A."} for n in range(3)]}))
    with pytest.raises(InputError, match="lacks 3 images"):
        captioned.of_coco([path], tmp_path, ())
    with pytest.raises(InputError, match="leave 1 images"):
        captioned.of_coco([path], tmp_path, {"0.jpg", "1.jpg"})
