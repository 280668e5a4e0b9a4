"""The frozen image encoders, and the systems over SmolVLM's architecture."""

from functools import partial
from typing import Any

import torch
import transformers

from isicbench.data.hub import load_pretrained
from isicbench.running.choosing import choose_items
from isicbench.running.launch import launch
from isicbench.selftest.case import Case, Outcome, Setup, sketch
from isicbench.selftest.random_models import END, PAD, START, noise, saved_model, word_tokenizer
from isicbench_systems.nn import encoders
from isicbench_systems.selftest.steps import built_in_task, randomised

_VLM_WORDS = 300
_CHAT_TEMPLATE = "{% for part in messages[0].content %}{{ part.text or '<image>' }}{% endfor %}"


def _dinov2(setup: Setup) -> Outcome:
    width, layers = (384, 12) if setup.paper else (48, 6)
    sizes: dict[str, Any] = {"hidden_size": width, "num_hidden_layers": layers, "num_attention_heads": 6}
    config = transformers.Dinov2Config(image_size=518, patch_size=14, **sizes)
    folder = saved_model(setup.folder / "dinov2", partial(transformers.Dinov2Model, config))
    model = load_pretrained(transformers.Dinov2Model, folder).to(setup.device).eval()
    return {
        "the summary": _features(encoders.dinov2_summary(model), encoders.DINOV2_SUMMARY.side, setup),
        "the grid": _features(encoders.dinov2_grid(model), encoders.DINOV2_GRID.side, setup),
    }


def _vgg19(setup: Setup) -> Outcome:
    model = randomised(encoders.vgg19_convolutions()).to(setup.device).eval()
    return {"the grid": _features(model, encoders.VGG19_GRID.side if setup.paper else 32, setup)}


@torch.inference_mode()
def _features(network: encoders.Network, side: int, setup: Setup) -> list[float]:
    pixels = noise("pixels", 2, side, side, 3).permute(0, 3, 1, 2)  # the strides of real images
    return sketch([network(pixels.to(setup.device))])


def _smolvlm(setup: Setup) -> str:
    """Small in both profiles, since the paper has no such model."""
    folder = setup.folder / "smolvlm"
    if not folder.exists():
        special = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "unk_token": "<unk>"}
        tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=word_tokenizer(_VLM_WORDS), **special)
        tile = {"longest_edge": 32}
        images = transformers.Idefics3ImageProcessorPil(size=tile, max_image_size=tile)
        processor = transformers.Idefics3Processor(images, tokenizer, image_seq_len=4, chat_template=_CHAT_TEMPLATE)
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
        token_ids = {"bos_token_id": START, "pad_token_id": PAD, "eos_token_id": END}
        options: dict[str, Any] = {
            "vision_config": {**sizes, "image_size": 32, "patch_size": 8},
            "text_config": {**sizes, **token_ids, "num_key_value_heads": 2, "vocab_size": len(tokenizer)},
            "pad_token_id": PAD,
        }
        config = transformers.Idefics3Config(image_token_id=processor.image_token_id, **options)
        saved_model(folder, partial(transformers.Idefics3ForConditionalGeneration, config))
        processor.save_pretrained(folder)
    return str(folder)


def _vlm_speaker(setup: Setup) -> Outcome:
    settings = {"model": _smolvlm(setup), "max_tokens": 6}
    launched = launch("vlm_s1_c_h", built_in_task("vlm_s1_c_h"), "cpu", setup.device_name, 0, settings)
    items = choose_items(launched.task.split(), launched.uses, 6)[:6]  # it gives whole images
    launched.system.load(items)
    trace: Any = launched.system.trace(items[0])
    chosen = [word for step in trace.steps for word in step if word.chosen]
    scores = torch.tensor([[word.literal, word.score] for word in chosen])
    return {"the captions": list(launched.system.predict(items)), "the scores": sketch([scores])}


def _vlm_prompted(setup: Setup) -> Outcome:
    """Several batches, whose images workers decode."""
    settings = {"model": _smolvlm(setup), "max_tokens": 6}
    launched = launch("vlm_prompted", built_in_task("vlm_s1_c_h"), "cpu", setup.device_name, 0, settings)
    items = choose_items(launched.task.split(), launched.uses, 8)[:8]
    launched.system.load(items)
    texts = {item: text for part in launched.system.stream([items[:3], items[3:]]) for item, text in part.items()}
    return {"the answers": [texts[item.id] for item in items]}


CASES = [
    Case("DINOv2", _dinov2),
    Case("VGG-19", _vgg19),
    Case("vlm_s1_c_h", _vlm_speaker),
    Case("vlm_prompted", _vlm_prompted),
]
