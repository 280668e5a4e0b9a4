"""The MuSE systems at tiny sizes, through the same training and prediction as at full size."""

import json
import re
from dataclasses import replace

import pytest
import torch
from PIL import Image
from safetensors.torch import save_file
from tokenizers import ByteLevelBPETokenizer, processors
from transformers import BartConfig, BartForConditionalGeneration

import isicbench
from helpers import ROOT, cli, needs_cuda, trained_afresh
from isicbench import InputError, load_task
from isicbench.data.hub import HubModel
from isicbench.running.launch import launch
from isicbench_systems.muse import explainer, ocr
from isicbench_systems.muse.model import Example
from isicbench_systems.muse.pretraining import read_detection_data
from isicbench_systems.muse.word_model import detokenise, tokenise
from isicbench_systems.nn import encoders
from isicbench_systems.nn.beam_search import beam_search
from isicbench_systems.training import checkpoints, loop
from isicbench_systems.vocabulary import END, Vocabulary

BARTS = ["exmore", "exmore_ocr", "bart_text"]
SYSTEMS = [*BARTS, "pointer_generator", "transformer", "m_transf", "mffg_rnn", "mffg_transf"]
TEXT_ONLY = ["bart_text", "pointer_generator", "transformer"]


def grid(seed):
    return torch.randn(49, 384, generator=torch.Generator().manual_seed(seed))


POSTS = [
    Example("what a day", grid(0), "", "the day is bad."),
    Example("so glad i washed the car this morning", grid(1), "SUMMER FAIR", "the author regrets it."),
    Example("nice short line", grid(2), "WAIT 3 HOURS or even more than that", "the line is very long."),
]
# Two posts that only their images tell apart.
TWINS = [
    Example("look at this", grid(3), "", "it is raining."),
    Example("look at this", grid(4), "", "the plate is tiny."),
]


@pytest.fixture(scope="module")
def tiny_bart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bart")
    tokenizer = ByteLevelBPETokenizer()
    texts = [text for post in POSTS + TWINS for text in (post.caption, post.explanation)]
    tokenizer.train_from_iterator(texts, 400, 1, show_progress=False, special_tokens=["<s>", "<pad>", "</s>"])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    tokenizer.save(str(folder / "tokenizer.json"))
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 64}
    both = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    torch.manual_seed(0)
    config = BartConfig(vocab_size=tokenizer.get_vocab_size(), d_model=32, init_std=0.1, dropout=0.0, **both)
    BartForConditionalGeneration(config).save_pretrained(folder)
    return str(folder)


@pytest.fixture
def tiny(tiny_bart):
    """The settings that make a system tiny."""
    return lambda name: {"bart_folder": tiny_bart} if name in BARTS else {"width": 32, "layers": 1, "dropout": 0}


def launched(name, settings, seed=0, profile="cpu"):
    return launch(name, "muse-mini", profile, "cpu", seed, settings)


def overfitted(name, settings, posts, words=None, steps=100):
    texts = (tokenise(text) for post in posts for text in (post.caption, post.explanation))
    torch.manual_seed(0)
    model = launched(name, settings).system.build({"vocabulary": Vocabulary.build(words or texts, 1).words}).train()
    optimizer = torch.optim.Adam(model.parameters(), 6e-3, fused=True)
    for _ in range(steps):
        optimizer.zero_grad()
        model.loss(posts)[0].backward()
        optimizer.step()
    return model.eval().requires_grad_(False)


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_model_overfits_uses_its_image_and_ignores_padding(name, tiny):
    posts = POSTS if name in TEXT_ONLY else POSTS + TWINS
    model = overfitted(name, tiny(name), posts)
    assert model.explain(posts, 4, max_tokens=20) == [post.explanation for post in posts]

    unseen = [
        replace(post, caption=" ".join(["long", *post.caption.split()[::-1]] * n)) for n, post in enumerate(posts)
    ]
    assert model.explain(unseen, 4, 20) == [model.explain([post], 4, 20)[0] for post in unseen]
    alone = [model.loss([post]) for post in unseen]
    mean = sum(loss * tokens for loss, tokens in alone) / sum(tokens for _, tokens in alone)
    assert float(model.loss(unseen)[0]) == pytest.approx(float(mean), rel=1e-4)
    if name in BARTS:
        expected, model.pad_captions_to = model.explain(unseen, 4, 20), 256
        assert model.explain(unseen, 4, 20) == expected


@pytest.mark.slow
def test_exmore_ocr_uses_the_text_in_the_image(tiny):
    twins = [replace(post, grid=grid(0), ocr=text) for post, text in zip(TWINS, ("day", "line"), strict=True)]
    model = overfitted("exmore_ocr", tiny("exmore_ocr"), twins)
    assert model.explain(twins, 1, 20) == [post.explanation for post in twins]


def test_the_pointer_network_copies_a_word_outside_its_vocabulary(tiny):
    posts = [Example(f"i love {word} today", explanation=f"they hate {word}.") for word in ("rain", "snow", "queues")]
    model = overfitted("pointer_generator", tiny(""), posts, words=[tokenise("i love today they hate.")])
    assert "zeppelins" not in model.vocabulary.words
    assert model.explain([Example("i love zeppelins today")], 4, 20) == ["they hate zeppelins."]


def test_beams_find_what_greedy_search_misses():
    # After START, word 4 is likelier than word 5, but only word 5 leads to a likely end.
    table = torch.full((7, 7), 1e-6)
    table[1, 4], table[1, 5], table[4, END], table[4, 6], table[6, END], table[5, END] = 0.6, 0.4, 0.3, 0.29, 0.3, 1.0

    def search(beams):
        return beam_search(lambda words, state: table[words].log(), {"any": torch.zeros(1)}, beams, 5)

    assert (search(1), search(3)) == ([[4]], [[5]])


def test_words_are_joined_as_the_references_write_them():
    text = "the author isn't happy with <user>'s speed, at all."
    assert detokenise(tokenise(text)) == text


@pytest.fixture
def cheap_inputs(monkeypatch):
    """Made-up grids and OCR text, where a test is about something else."""
    monkeypatch.setattr(
        encoders.Encoder,
        "features",
        lambda self, pictures, device: torch.stack([grid(int(p.digest[:4], 16)) for p in pictures]).half(),
    )
    monkeypatch.setattr(ocr, "read_texts", lambda pictures: [picture.digest[:3] for picture in pictures])


@pytest.mark.slow
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_killed_training_ends_with_the_same_weights(name, tiny, cheap_inputs, tmp_path, monkeypatch):
    settings = tiny(name) | {"epochs": 2} | ({} if name in BARTS else {"dropout": 0.2})
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)

    def train():
        started = launched(name, settings)
        started.train()
        return checkpoints.load(started.system.weights_path)[0]

    unbroken = train()
    monkeypatch.setenv("ISICBENCH_HOME", str(tmp_path / "other"))
    rate, steps = loop._rate_factor, []

    def dying(step, *arguments):
        steps.append(step)
        if step == 4 and steps.count(4) == 1:
            raise KeyboardInterrupt
        return rate(step, *arguments)

    monkeypatch.setattr(loop, "_rate_factor", dying)
    with pytest.raises(KeyboardInterrupt):
        train()
    torch.testing.assert_close(train(), unbroken, rtol=0, atol=0)
    assert steps == sorted(steps)


@pytest.mark.slow
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_system_learns_and_decodes_in_each_precision(name, precision, tiny, cheap_inputs):
    settings = tiny(name) | {"epochs": 2, "precision": precision, "learning_rate": 3e-3, "warmup_steps": 0}
    run = isicbench.run(name, "muse-mini", device="cpu", settings=settings | {"max_tokens": 4}, metrics=None)
    record = isicbench.validate(run.out).header.run["configuration"]["training"]
    assert record["precision"] == precision
    assert record["val_by_epoch"][1] < record["val_by_epoch"][0]


def test_training_stops_once_val_stops_improving(tiny):
    started = launched("transformer", tiny("") | {"epochs": 60, "patience": 2, "learning_rate": 1e-2})
    started.train()
    record = checkpoints.load_record(started.system.weights_path)["training"]
    assert len(record["val_by_epoch"]) == record["chosen_epoch"] + 2 < 60


@pytest.mark.parametrize(
    ("name", "released"),
    [("exmore", "a928c7c5e02f"), ("m_transf", "06fe37b82375"), ("mffg_transf", "e1b51714a695")],
)
def test_recipe_1_names_the_first_releases_weights(name, released):
    first, today = (launch(name, "muse", "cpu", "cpu", 0, own).system.weights_path for own in ({"recipe": "1"}, {}))
    assert first.stem == f"{name}-{released}" != today.stem


@pytest.mark.slow
def test_the_adapter_alone_is_trained_and_stored_and_it_reads_the_image(tiny_bart, tmp_path):
    settings = {"bart_folder": tiny_bart, "epochs": 2, "rank": 2, "learning_rate": 1e-2}
    task = load_task("muse-mini")
    task.prepare()
    post = [task.split().pictures()[1].path, "such lovely weather", "--task", "muse-mini"]
    post += [word for pair in settings.items() for word in ("--set", "{}={}".format(*pair))]
    assert "isicbench train --system bart_context --task muse-mini" in cli("sarcasm", *post, status=3).stderr

    started = launched("bart_context", settings)
    started.load(items := task.split().items(started.uses)[:2])
    weights, record = checkpoints.load(started.system.weights_path)
    assert all("lora_" in name or name.startswith("tagger.") for name in weights)
    assert record["training"]["val_by_epoch"][1] < record["training"]["val_by_epoch"][0]
    model, example = started.system.model, started.system.examples(items)[1]
    assert model.source(example).endswith(f"The image shows: {example.shown}</s> It reads: SUNNY ALL WEEK")
    val = started.system._with_explanations(task.split("val"))
    with torch.no_grad():
        assert float(model.loss(val)[0]) == pytest.approx(record["training"]["val_by_epoch"][1], abs=0.01)
    assert cli("sarcasm", *post).stdout.endswith("\n")
    listed = json.loads(cli("systems", "--json").stdout)
    assert [listed[name]["weights"]["muse-mini"] for name in ("bart_context", "exmore")] == ["trained", "none"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["so much fun", "post.png"], "so much fun is not a file"),
        (["post.png", " "], "The caption is empty"),
        (["post.txt", "so much fun"], "post.txt is corrupt, or in a format that cannot be read"),
        (["post.png", "-10 degrees, such fun"], "-- before one that starts with a dash"),
        (["post.png", "so", "much", "fun"], "Put the caption in quotes"),
        (["post.png", "so much fun", "--system", "s0"], "has no posts"),
    ],
)
def test_a_bad_post_is_explained(arguments, cause, tmp_path):
    Image.new("RGB", (8, 8)).save("post.png")
    (tmp_path / "post.txt").write_text("no image")
    assert cause in cli("sarcasm", *arguments, status=2).stderr


def test_train_does_not_call_damaged_weights_ready(tiny):
    started = launched("transformer", settings := tiny("") | {"epochs": 1})
    started.train()
    path = started.system.weights_path
    path.write_bytes(path.read_bytes()[:-1000] + bytes(1000))
    with pytest.raises(isicbench.MissingResource, match="checksum"):
        isicbench.train("transformer", "muse-mini", settings=settings)


def test_no_model_is_loaded_with_kernels_from_the_hub(tiny):
    assert launched("exmore", tiny("exmore")).system.build({}).bart.use_kernels is False
    sources = [path for folder in ("benchmark", "reference_systems") for path in (ROOT / folder).rglob("*.py")]
    calls = [call for path in sources for call in re.findall(r"(\w+)\.from_pretrained\(", path.read_text())]
    assert sorted(calls) == ["AutoImageProcessor", "AutoProcessor", "AutoTokenizer", "loader"]


def test_the_released_way_trains_only_the_cross_modal_layer_and_a_new_head(tiny, cheap_inputs):
    def changed(way):
        started = launched("exmore", tiny("exmore") | {"trained": way, "epochs": 1})
        started.train()
        torch.manual_seed(0)
        before, after = (
            checkpoints.weights_of(started.system.build({})),
            checkpoints.load(started.system.weights_path)[0],
        )
        return {".".join(name.split(".")[:2]) for name in before if not torch.equal(before[name], after[name])}

    assert changed("released") == {"image_layer.layer", "image_layer.norm", "bart.lm_head"}
    assert changed("whole") == {"image_layer.layer", "image_layer.norm", "bart.model"}


@pytest.mark.slow
def test_exmore_ocr_runs_with_the_real_encoder_and_ocr_engine_and_caches_both(tiny_bart):
    options = ["--set", f"bart_folder={tiny_bart}", "--set", "epochs=1", "--metrics", "lexical", "--out", "a.jsonl"]
    assert "Reading the text" in cli("run", "--system", "exmore_ocr", *options).stderr
    run = isicbench.validate("a.jsonl").header.run
    assert (run["profile"], run["seed"], run["configuration"]["epochs"]) == ("cpu", 0, 1)
    assert "dinov2" in run["configuration"]["encoder"]
    assert tiny_bart not in json.dumps(run)
    again = cli("run", "--system", "exmore_ocr", *options).stderr
    assert "Reading the text" not in again
    assert "Encoding" not in again
    assert ocr.read_texts(load_task("muse-mini").split().pictures()[:2]) == ["", "SUNNY ALL WEEK"]


# The convolutions in the published weights, by their number in `features`, with their channels. One list per pooling.
VGG19_BLOCKS = [
    {0: 64, 2: 64},
    {5: 128, 7: 128},
    dict.fromkeys((10, 12, 14, 16), 256),
    dict.fromkeys((19, 21, 23, 25), 512),
    dict.fromkeys((28, 30, 32, 34), 512),
]


@pytest.mark.slow
def test_vgg19_reads_the_published_keys_and_gives_the_papers_grid(tmp_path, monkeypatch):
    started = launched("m_transf", {}, profile="paper")
    started.task.prepare()
    (item,) = started.task.split().items(["caption", "image"])[:1]
    expected = encoders.VGG19_GRID.normalised(encoders.VGG19_GRID.decoded([item.image]))
    weights = {"head.fc.bias": torch.zeros(1000)}
    for block in VGG19_BLOCKS:
        for number, channels in block.items():
            kernel = torch.nn.init.kaiming_normal_(torch.empty(channels, expected.shape[1], 3, 3))
            weights |= {
                f"features.{number}.weight": kernel,
                f"features.{number}.bias": (bias := torch.randn(channels) / 10),
            }
            expected = torch.conv2d(expected, kernel, bias, padding=1).relu()
        expected = torch.max_pool2d(expected, 2)
    save_file(weights, tmp_path / "model.safetensors")
    monkeypatch.setattr(HubModel, "folder", lambda self: tmp_path)
    (example,) = started.system.examples([item])
    assert example.grid.shape == (49, 512)
    torch.testing.assert_close(example.grid.float(), expected[0].flatten(1).T, rtol=1e-3, atol=1e-3)


def test_vgg19s_keys_are_torchvisions():
    models = pytest.importorskip("torchvision.models", reason="needs the vlm extra")
    with torch.device("meta"):
        both = models.vgg19().features, encoders.vgg19_convolutions()
    theirs, ours = ({name: weight.shape for name, weight in model.state_dict().items()} for model in both)
    assert ours == theirs


@pytest.fixture
def detection_data(tmp_path):
    task = load_task("muse-mini")
    task.prepare()
    posts = [post for split in task.spec.splits for post in task.split(split).posts.values()]
    records = [{"image_id": post.id, "text": post.caption, "label": number % 2} for number, post in enumerate(posts)]
    (tmp_path / "train.json").write_text(json.dumps(records))
    return {"pretraining_data": str(tmp_path / "train.json"), "pretraining_images": str(task.image_files.path)}


def test_pretraining_drops_val_and_test_and_changes_the_encoder(tiny, cheap_inputs, detection_data):
    # Under `released`, only pre-training can move the text encoder.
    settings = tiny("exmore") | {"epochs": 1, "trained": "released"}
    plain, pretrained = launched("exmore", settings), launched("exmore", settings | detection_data)
    plain.train()
    pretrained.train()
    (before, _), (after, record) = (checkpoints.load(started.system.weights_path) for started in (plain, pretrained))
    assert record["training"]["pretraining"]["posts"] == 24
    moved = {side: f"bart.model.{side}.layers.0.fc1.weight" for side in ("encoder", "decoder")}
    assert [torch.equal(before[name], after[name]) for name in moved.values()] == [False, True]


def test_pretraining_does_not_depend_on_whether_the_features_were_cached(tiny, detection_data, monkeypatch):
    def random_encoder(device):
        torch.rand(1)  # as building any model does
        return lambda pixels: pixels.flatten(1)[:, : 49 * 384].unflatten(1, (384, 49)).mT

    monkeypatch.setitem(explainer._ENCODERS, "dinov2", (encoders.Encoder("made up", 140, random_encoder), 384))
    cold, warm = (trained_afresh(launched("exmore", tiny("exmore") | detection_data | {"epochs": 1})) for _ in range(2))
    torch.testing.assert_close(warm, cold, rtol=0, atol=0)


def test_detection_data_is_read_exactly_or_refused(tmp_path):
    ids = [915657464401580033, 915657464401580035, 915657464401580037]
    for post in ids[:2]:
        (tmp_path / f"{post}.jpg").touch()
    path = tmp_path / "train.json"
    path.write_text(json.dumps([{"image_id": post, "text": "a", "label": 1} for post in ids]))
    assert len(read_detection_data(path, tmp_path, {str(ids[2])})) == 2
    with pytest.raises(InputError, match=f"{ids[2]}.jpg"):
        read_detection_data(path, tmp_path, set())
    path.write_text('[{"image_id": 9.1e17, "text": "a", "label": 1}]')
    with pytest.raises(InputError, match="entry 1"):
        read_detection_data(path, tmp_path, set())


@needs_cuda
@pytest.mark.parametrize("name", SYSTEMS)
def test_cuda_trains_in_mixed_precision(name, tiny, cheap_inputs):
    run = isicbench.run(name, "muse-mini", device="cuda", settings=tiny(name) | {"epochs": 3}, metrics=None)
    losses = isicbench.validate(run.out).header.run["configuration"]["training"]["val_by_epoch"]
    assert losses[-1] < losses[0]
