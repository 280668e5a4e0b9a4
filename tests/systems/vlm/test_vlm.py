"""RSA over transformers' models: two tiny random architectures, and the real default."""

import base64
import io
import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import transformers
from PIL import Image

import isicbench
from helpers import QuietHandler, cli, listening, needs_cuda
from isicbench import load_task
from isicbench.running.launch import launch
from isicbench.tasks.item import DESCRIBE
from isicbench_systems.isic.rsa import speaker_scores
from isicbench_systems.vlm.model import DEFAULT_MODEL

pytestmark = pytest.mark.slow

SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SIZES |= {"initializer_range": 0.4}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in ("chat", "captioner")}
    torch.manual_seed(0)
    small = {"size": {"longest_edge": 32}, "max_image_size": {"longest_edge": 32}, "image_seq_len": 4}
    processor = transformers.AutoProcessor.from_pretrained(DEFAULT_MODEL, **small)
    config = transformers.AutoConfig.from_pretrained(DEFAULT_MODEL)
    config.text_config.update(SIZES | {"num_key_value_heads": 2, "head_dim": 8})
    config.vision_config.update(SIZES | {"image_size": 32, "patch_size": 4})
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folders["chat"])
    processor.save_pretrained(folders["chat"])

    vision = transformers.ViTConfig(image_size=32, patch_size=8, **SIZES)
    text = transformers.GPT2Config(
        vocab_size=len(processor.tokenizer), n_embd=16, n_layer=1, n_head=2, initializer_range=0.4
    )
    config = transformers.VisionEncoderDecoderConfig.from_encoder_decoder_configs(vision, text)
    model = transformers.VisionEncoderDecoderModel(config)
    model.generation_config.update(decoder_start_token_id=1, bos_token_id=1, eos_token_id=2, pad_token_id=2)
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=processor.tokenizer.backend_tokenizer)
    for part in (model, tokenizer, transformers.ViTImageProcessor(size={"height": 32, "width": 32})):
        part.save_pretrained(folders["captioner"])
    return {name: str(folder) for name, folder in folders.items()}


@pytest.fixture
def items(shapes_drawn):
    return load_task("isic-shapes").split().items(["image", "value-partition"])[:2]


def loaded(name, items, device="cpu", **settings):
    system = launch(name, "isic-shapes", "cpu", device, 0, {"max_tokens": 5, **settings}).system
    system.load(items)
    return system


@pytest.mark.parametrize("kind", ["chat", "captioner"])
def test_cached_greedy_decoding_follows_the_equations_and_encodes_each_image_once(models, items, kind):
    speaker, plain = (loaded("vlm_s1_c_h", items, model=models[kind], cache=cache) for cache in (True, False))
    encoded = []
    patches = next(module for module in speaker.model.model.modules() if isinstance(module, torch.nn.Conv2d))
    patches.register_forward_hook(lambda module, inputs, output: encoded.extend(output))
    texts = speaker.predict(items)
    assert texts == [speaker.predict([item])[0] for item in items] == plain.predict(items)
    assert len(encoded) == len({one.digest for item in items for side in speaker._scene(item) for one in side})

    cell, distractors = plain._scene(items[0])
    inputs, said = plain._inputs([*cell, *distractors]), []
    for _ in range(5):
        words = torch.tensor(said, dtype=torch.long).expand(7, -1)
        if kind == "chat":
            text = {"input_ids": torch.cat([inputs["input_ids"], words], 1)}
        else:
            text = {"decoder_input_ids": torch.cat([torch.ones(7, 1, dtype=torch.long), words], 1)}
        log_p = plain.model.model(pixel_values=inputs["pixel_values"], **text).logits[:, -1].log_softmax(-1)
        said.append(int(speaker_scores(log_p[:4], log_p[4:], 10, 0.4).argmax()))
    assert texts[0] == plain.model.text(said) != loaded("vlm_s0", items, model=models[kind]).predict(items[:1])[0]

    trace = speaker.trace(items[0])
    assert (trace.caption, len(trace.steps)) == (texts[0], 5)
    assert all(step[0].chosen for step in trace.steps)


@pytest.mark.parametrize("kind", ["chat", "captioner"])
def test_beams_are_the_same_cached_or_not_and_with_no_pull_are_the_models_own(models, items, kind):
    def captions(name="vlm_s1_c_h", **settings):
        return loaded(name, items, model=models[kind], beams=3, **settings).predict(items[:1])

    assert captions() == captions(cache=False) != captions("vlm_s0") == captions(alpha=1e-7)


def test_alpha_0_is_the_real_models_own_generate(items):
    ours = loaded("vlm_s1_c_h", items, alpha=0, max_tokens=8).predict(items[:1])
    processor = transformers.AutoProcessor.from_pretrained(
        DEFAULT_MODEL, do_image_splitting=False, size={"longest_edge": 512}
    )
    model = transformers.AutoModelForImageTextToText.from_pretrained(DEFAULT_MODEL, dtype=torch.float32)
    content = [{"type": "image", "image": items[0].image.open()}, {"type": "text", "text": DESCRIBE}]
    inputs = processor.apply_chat_template(
        [{"role": "user", "content": content}],
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
    )
    tokens = model.generate(**inputs, max_new_tokens=8, do_sample=False)[0, inputs["input_ids"].shape[1] :]
    assert ours == [processor.decode(tokens, skip_special_tokens=True).strip()]


def test_the_prompted_model_does_both_tasks_and_ignores_its_batch_mates(models, shapes_drawn):
    settings = {"model": models["chat"], "max_tokens": 4}

    def submission(task, limit):
        out = isicbench.run("vlm_prompted", task, limit=limit, settings=settings, metrics=None).out
        return isicbench.validate(out, partial=True)

    assert submission("muse-mini", 1).texts.items() < submission("muse-mini", 5).texts.items()
    assert submission("isic-shapes", 4).header.uses == ["image", "issue-name"]


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("muse-mini", {}),
        ("isic-shapes", {"shots": 1}),
        ("isic-puzzles-mini", {"shots": 1, "system_prompt": "Be brief."}),
        ("isic-puzzles-mini", {"partition": "images", "image_side": 24}),
    ],
)
def test_a_chat_system_and_a_local_model_get_the_same_conversation(models, shapes_drawn, monkeypatch, task, settings):
    """One side is what reaches a server, and the other what reaches the model's processor."""
    sent, given = [], []

    class Handler(QuietHandler):
        def do_POST(self):
            sent.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"])
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"content": "red"}}]}')

    with listening(Handler) as address:
        remote = isicbench.run("chat", task, limit=1, settings={"url": address, "model": "m", **settings}, metrics=None)
    processor = transformers.AutoProcessor.from_pretrained(models["chat"])
    call = type(processor).__call__

    def watched(self, text, images, **options):
        given.extend(zip(text, images, strict=True))
        return call(self, text=text, images=images, **options)

    monkeypatch.setattr(type(processor), "__call__", watched)
    own = {"model": models["chat"], "max_tokens": 1, **settings}
    local = isicbench.run("vlm_prompted", task, limit=1, settings=own, metrics=None)

    def as_given(messages):
        turns, images = [], []
        for message in messages:
            parts = [{"type": "text", "text": text}] if isinstance(text := message["content"], str) else text
            turns.append({**message, "content": [{"type": "image"} if "image_url" in one else one for one in parts]})
            addresses = (one["image_url"]["url"] for one in parts if "image_url" in one)
            images += [Image.open(io.BytesIO(base64.b64decode(one.partition(",")[2]))) for one in addresses]
        return processor.apply_chat_template(turns, add_generation_prompt=True), images

    def are_alike(remote, local):
        local.save(encoded := io.BytesIO(), "JPEG", quality=90, subsampling=0)
        return remote.tobytes() == Image.open(encoded).tobytes()

    assert len(sent) == len(given) > 0
    for text, images in map(as_given, sent):
        assert any(
            text == own_text and len(images) == len(own_images) and all(map(are_alike, images, own_images))
            for own_text, own_images in given
        )
    assert len({tuple(isicbench.validate(run.out, partial=True).header.uses) for run in (remote, local)}) == 1


def test_a_users_own_pictures_are_captioned(models, items):
    for folder, pictures in (("alike", items[0].pool.cell), ("others", items[0].pool.distractors)):
        Path(folder).mkdir()
        for number, picture in enumerate(pictures[:4]):
            shutil.copy(picture.path, f"{folder}/{number}.PNG")
    Path("alike/notes.txt").touch()
    command = ["caption", items[0].image.path, "--cell", "alike", "--set", f"model={models['chat']}"]
    finished = cli(*command, "--others", "others", "--set", "max_tokens=5", "--explain", "why.html")
    assert (
        finished.stdout.strip() == loaded("vlm_s1_c_h", items, model=models["chat"], pool_size=4).predict(items[:1])[0]
    )
    assert "such as notes.txt" in finished.stderr
    assert Path("why.html").read_text().count("<img") == 9
    assert "Keep it on one side" in cli(*command, "--others", "alike", status=2).stderr
    Path("empty").mkdir()
    alone = cli(*command, "--cell", "empty", "--others", "others", "--set", "max_tokens=1")
    assert "warning: empty holds no picture" in alone.stderr


@needs_cuda
def test_cuda_says_what_the_cpu_says(models, items):
    cpu, cuda = (loaded("vlm_s1_c_h", items, device, model=models["captioner"]) for device in ("cpu", "cuda"))
    assert cuda.predict(items) == cpu.predict(items)


def test_a_long_post_pads_no_short_ones_and_each_keeps_its_answer(models):
    launched = launch("vlm_prompted", "muse-mini", "cpu", "cpu", 0, {"model": models["chat"], "max_tokens": 3})
    launched.task.prepare()
    items = list(launched.task.split().items(launched.uses))
    items[5] = replace(items[5], caption="so " * 1200)
    launched.system.load(items)
    parts = list(launched.system.stream([items[:4], items[4:]]))
    assert [len(part) for part in parts] == [1, 11]
    assert parts[0] | parts[1] == {item.id: launched.system.predict([item])[0] for item in items}
    assert len(set(parts[1].values())) > 1
