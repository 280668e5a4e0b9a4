"""Families of vision-language models that each need something of their own, tiny and with random weights."""

import importlib.util
import json
from pathlib import Path

import pytest
import torch
import transformers as hf
from PIL import Image

import isicbench
from helpers import cli
from hub_server import serving_hub
from isicbench import load_task
from isicbench.data.pictures import Picture
from isicbench.running.launch import launch
from isicbench.selftest.random_models import saved_model, word_tokenizer
from isicbench_systems.vlm.model import ImageToText

HAS_TORCHVISION = bool(importlib.util.find_spec("torchvision"))
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
VISION = {**SIZES, "image_size": 32, "patch_size": 8}
TEXT = {
    **SIZES,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "vocab_size": 1600,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 2,
}
SQUARE = {"height": 32, "width": 32}


def tokenizer(**marks):
    special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
    return hf.PreTrainedTokenizerFast(tokenizer_object=word_tokenizer(300), extra_special_tokens=marks, **special)


def template(image):
    return "{% for part in messages[0].content %}{{ part.text or '" + image + "' }}{% endfor %}"


def paligemma():
    images = hf.SiglipImageProcessor(size=SQUARE)
    images.image_seq_length = 16
    processor = hf.PaliGemmaProcessor(images, tokenizer())
    parts = {"vision_config": VISION | {"projection_dim": 32}, "text_config": TEXT, "projection_dim": 32}
    config = hf.PaliGemmaConfig(image_token_index=processor.image_token_id, hidden_size=32, **parts)
    return hf.PaliGemmaForConditionalGeneration, config, processor


def blip2():
    processor = hf.Blip2Processor(hf.BlipImageProcessor(size=SQUARE), tokenizer(), num_query_tokens=4)
    text = {**TEXT, "model_type": "opt", "ffn_dim": 32, "word_embed_proj_dim": 32}
    parts = {"vision_config": VISION, "qformer_config": dict(SIZES), "text_config": text}
    config = hf.Blip2Config(num_query_tokens=4, image_token_index=300, **parts)
    return hf.Blip2ForConditionalGeneration, config, processor


def llava_next():
    grids, words = [[32, 64], [64, 32], [64, 64]], tokenizer(image_token="<image>")
    images = hf.LlavaNextImageProcessor(size={"shortest_edge": 32}, crop_size=SQUARE, image_grid_pinpoints=grids)
    options = {"patch_size": 8, "vision_feature_select_strategy": "default", "num_additional_image_tokens": 1}
    processor = hf.LlavaNextProcessor(images, words, chat_template=template("<image>"), **options)
    parts = {"vision_config": dict(VISION), "text_config": dict(TEXT), "vision_feature_layer": -1}
    config = hf.LlavaNextConfig(image_token_index=words.image_token_id, image_grid_pinpoints=grids, **parts)
    return hf.LlavaNextForConditionalGeneration, config, processor


def internvl():
    words = tokenizer(start_image_token="<img>", end_image_token="</img>", context_image_token="<x>", video_token="<v>")
    parts = {"vision_config": VISION | {"image_size": [32, 32], "patch_size": [8, 8]}, "text_config": dict(TEXT)}
    config = hf.InternVLConfig(image_token_id=words.context_image_token_id, image_seq_length=4, **parts)
    if not HAS_TORCHVISION:
        return hf.InternVLForConditionalGeneration, config, None
    images, videos = hf.GotOcr2ImageProcessor(size=SQUARE), hf.InternVLVideoProcessor()
    return hf.InternVLForConditionalGeneration, config, hf.InternVLProcessor(images, words, videos, 4, template("<x>"))


def qwen(family, vision, videos):
    words = tokenizer(image_token="<i>", video_token="<v>", vision_start_token="<a>", vision_end_token="<z>")
    ids = {
        f"{name}_token_id": getattr(words, f"{name}_token_id")
        for name in ("image", "video", "vision_start", "vision_end")
    }
    vision |= {
        "depth": 1,
        "hidden_size": 32,
        "intermediate_size": 32,
        "num_heads": 2,
        "out_hidden_size": 32,
        "patch_size": 8,
    }
    text = TEXT | {"rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}}
    config = getattr(hf, f"{family}Config")(vision_config=vision, text_config=text, **ids)
    processor = HAS_TORCHVISION and getattr(hf, f"{family}Processor")(
        hf.Qwen2VLImageProcessor(patch_size=8), words, getattr(hf, videos)(), chat_template=template("<a><i><z>")
    )
    return getattr(hf, f"{family}ForConditionalGeneration"), config, processor


FAMILIES = {"paligemma": paligemma, "blip2": blip2, "llava_next": llava_next}
WITH_VIDEOS = {
    "internvl": internvl,
    "qwen2_5_vl": lambda: qwen("Qwen2_5_VL", {"fullatt_block_indexes": [0]}, "Qwen2VLVideoProcessor"),
    "qwen3_vl": lambda: qwen("Qwen3VL", {"deepstack_visual_indexes": [0]}, "Qwen3VLVideoProcessor"),
}


@pytest.fixture
def model(family, tmp_path):
    kind, config, processor = (FAMILIES | WITH_VIDEOS)[family]()
    folder = saved_model(tmp_path / family, lambda: kind(config))
    if processor:
        processor.save_pretrained(folder)
    else:  # what the published folder holds; without torchvision, transformers cannot write it
        tokenizer().save_pretrained(folder)
        images = "GotOcr2ImageProcessor" if family == "internvl" else "Qwen2VLImageProcessor"
        (folder / "preprocessor_config.json").write_text(f'{{"image_processor_type": "{images}"}}')
    return str(folder)


def runnable(*families):
    needs_it = pytest.mark.skipif(not HAS_TORCHVISION, reason="needs the vlm extra")
    return [pytest.param(family, marks=[needs_it] * (family in WITH_VIDEOS)) for family in families]


@pytest.mark.parametrize("family", runnable(*FAMILIES, *WITH_VIDEOS))
def test_a_family_speaks_cached_or_not_and_its_trace_follows_its_words(model, shapes_drawn):
    items = load_task("isic-shapes").split().items(["image", "value-partition"])[:2]
    speaker, plain = (
        launch("vlm_s1_c_h", "isic-shapes", "cpu", "cpu", 0, {"model": model, "max_tokens": 4, "cache": cache}).system
        for cache in (True, False)
    )
    speaker.load(items)
    plain.load(items)
    assert speaker.predict(items) == plain.predict(items)
    trace = speaker.trace(items[0])
    assert trace.caption == speaker.predict(items)[0]
    assert [step[0].chosen for step in trace.steps] == [True] * 4


@pytest.mark.parametrize("family", runnable("llava_next", "internvl"))
def test_a_large_image_is_not_cut_into_tiles(model, family, tmp_path):
    Image.new("RGB", (300, 200)).save(tmp_path / "large.png")
    loaded = ImageToText(model, "", torch.device("cpu"), "float32", cache=True)
    inputs = loaded.inputs([Picture(tmp_path / "large.png")], ["what"])
    assert inputs["pixel_values"].numel() == 3 * 32 * 32 * (2 if family == "llava_next" else 1)  # and its overview
    assert len(loaded.generate(inputs, 1, 2)[0]) == 2


@pytest.mark.parametrize("family", runnable("qwen2_5_vl", "qwen3_vl", "paligemma"))
def test_a_photo_is_shrunk_before_the_processor_sees_it(model, tmp_path):
    photo = Image.effect_noise((1536, 1024), 60).convert("RGB")
    photo.save(tmp_path / "photo.bmp")
    photo.resize((768, 512)).save(tmp_path / "shrunk.bmp")
    loaded = ImageToText(model, "", torch.device("cpu"), "float32", cache=True)
    large, shrunk = (loaded.inputs([Picture(tmp_path / name)], ["what"]) for name in ("photo.bmp", "shrunk.bmp"))
    assert torch.equal(large["pixel_values"], shrunk["pixel_values"])


@pytest.mark.parametrize("family", runnable("paligemma", "qwen2_5_vl"))
def test_a_speaker_reads_the_models_own_probabilities_whatever_its_generation_config(model, shapes_drawn):
    items = load_task("isic-shapes").split().items(["image", "value-partition"])[:1]

    def spoken():
        speaker = launch("vlm_s1_c_h", "isic-shapes", "cpu", "cpu", 0, {"model": model, "max_tokens": 4}).system
        speaker.load(items)
        return speaker.trace(items[0]), speaker.configuration()["model"]

    own, signature = spoken()
    config = hf.GenerationConfig.from_pretrained(model)
    penalties = {"repetition_penalty": 5.0, "no_repeat_ngram_size": 1, "suppress_tokens": list(range(3, 200))}
    Path(model, "generation_config.json").write_text(json.dumps(config.to_diff_dict() | penalties))
    trace, other_signature = spoken()
    assert trace == own
    assert other_signature != signature


@pytest.mark.parametrize("family", ["paligemma"])
def test_a_run_records_the_commit_that_a_branch_names(model, monkeypatch, tmp_path):
    files = {path.name: path.read_bytes() for path in Path(model).iterdir()}

    def recorded(**settings):
        settings |= {"model": "some/model", "max_tokens": 1}
        out = isicbench.run("vlm_prompted", "muse-mini", limit=1, settings=settings, metrics=None, force=True).out
        return isicbench.validate(out, partial=True).header.run["configuration"]["model"]

    with serving_hub(files, tmp_path / "hub", monkeypatch) as hub:
        assert recorded() == f"some/model@{hub.commit[:8]}"
        hub.commit = "b" * 40
        assert recorded() == recorded(revision="release") == "some/model@bbbbbbbb"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert recorded() == "some/model@bbbbbbbb"
    with pytest.raises(isicbench.MissingResource, match="some/model cannot be loaded"):
        recorded(revision="never-fetched")


@pytest.mark.skipif(HAS_TORCHVISION, reason="needs a machine without the vlm extra")
@pytest.mark.parametrize("family", WITH_VIDEOS)
def test_a_family_that_needs_torchvision_names_the_extra(model):
    printed = cli("run", "--system", "vlm_prompted", "--set", f"model={model}", "--no-score", status=3).stderr
    assert printed.endswith('needs torchvision. In a clone, run `pip install ".[vlm]"`.\n')
