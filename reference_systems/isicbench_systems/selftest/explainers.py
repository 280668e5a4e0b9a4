"""The MuSE architectures."""

from functools import partial
from typing import Any

import torch
from transformers import BartConfig, BartForConditionalGeneration

from isicbench.running.launch import preferred_tasks
from isicbench.running.system_folder import find_system
from isicbench.selftest.case import Case, Outcome, Setup, Timed, Timing, sketch
from isicbench.selftest.random_models import known_words, noise, posts, saved_model
from isicbench_systems.muse import bart_systems, baselines
from isicbench_systems.muse.bart_context import AdaptedBart, ContextExplainer, ContextSettings
from isicbench_systems.muse.explainer import Explainer, fit_explainer
from isicbench_systems.muse.model import Example, ExplanationModel
from isicbench_systems.muse.word_model import WordConfig
from isicbench_systems.selftest.steps import TIMED_STEPS, Train, one_step, randomised, time_steps
from isicbench_systems.training.loop import Schedule, default_precision
from isicbench_systems.vocabulary import Vocabulary

_ADAPTED = "bart_context"
_SYSTEMS: dict[str, type[Explainer[Any]]] = {
    **dict.fromkeys(bart_systems.MODELS, bart_systems.BartExplainer),
    **dict.fromkeys(baselines.MODELS, baselines.Baseline),
    _ADAPTED: ContextExplainer,
}
_PAPER_BATCH, _PAPER_CHANNELS, _PAPER_WORDS, _BART_WORDS = 16, 512, 5_000, 50_265
_SMALL_CHANNELS, _SMALL_WORDS = 24, 200  # too few words for the posts, so that the pointer has some to copy


def _bart(paper: bool) -> Any:
    width, layers = (768, 6) if paper else (32, 2)
    sizes = {"layers": layers, "attention_heads": max(2, width // 64), "ffn_dim": 4 * width}
    both: dict[str, Any] = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    words = _BART_WORDS if paper else _SMALL_WORDS
    return BartForConditionalGeneration(BartConfig(vocab_size=words, d_model=width, dropout=0.0, **both))


@torch.no_grad()
def _with_random_adapter(model: AdaptedBart) -> AdaptedBart:
    """Scaled down, since a real adapter is a small correction. One that outweighs BART magnifies rounding errors."""
    randomised(model, but=tuple(model.state_dict().keys() - model.adapter()))
    for factor in model.adapter().values():
        factor.mul_(0.3)
    return model


def _model(name: str, setup: Setup) -> ExplanationModel:
    channels = (_PAPER_CHANNELS if setup.paper else _SMALL_CHANNELS) * ("image" in _SYSTEMS[name].inputs[name])
    if name not in baselines.MODELS:
        words = _BART_WORDS if setup.paper else _SMALL_WORDS
        folder = saved_model(setup.folder / "bart", partial(_bart, setup.paper), words)
        if name == _ADAPTED:
            return _with_random_adapter(AdaptedBart(folder, ContextSettings.rank)).to(setup.device)
        model = bart_systems.MODELS[name](folder, channels, new_head=False)
        return randomised(model, but=("bart.",)).to(setup.device)
    sizes = baselines.default_settings(name, preferred_tasks(find_system(name))[0].facts, setup.profile) | (
        {} if setup.paper else {"width": 32}
    )
    shape = sizes["width"], sizes["layers"], sizes["heads"]
    config = WordConfig(*shape, 0.0, sizes["label_smoothing"], channels, sizes["recipe"])
    vocabulary = Vocabulary.build([known_words(_PAPER_WORDS if setup.paper else _SMALL_WORDS)], 1)
    return randomised(baselines.MODELS[name](config, vocabulary)).to(setup.device)


def _examples(setup: Setup) -> list[Example]:
    """Two made-up posts together are about as long as one of MORE. The grids are in float16, as the cache has them."""
    count, channels = (_PAPER_BATCH, _PAPER_CHANNELS) if setup.paper else (6, _SMALL_CHANNELS)
    return [
        Example(
            f"{one.caption} {other.caption}",
            noise(one.id, 49, channels).half(),
            other.caption * (number % 3),
            f"{one.explanation} {other.explanation}",
        )
        for number, (one, other) in enumerate(zip(posts()[:count], posts()[1:], strict=False))
    ]


def _training(model: ExplanationModel, setup: Setup, batches: int, mixed_on_cpu: bool) -> Train:
    batch, rate = _examples(setup), 1e-5 if setup.paper else 1e-3
    precision: Any = setup.precision
    schedule = Schedule(1, len(batch), mixed_on_cpu=mixed_on_cpu, precision=precision)
    groups = [{"params": list(model.parameters())}]
    return lambda folder: fit_explainer(model, groups, rate, batch * batches, batch, schedule, folder, 0)


def _step(name: str, setup: Setup) -> Outcome:
    model = _model(name, setup)
    return one_step(model, _training(model, setup, 1, _SYSTEMS[name].mixed_on_cpu))


def _decoding(name: str, setup: Setup) -> Outcome:
    model, examples = _model(name, setup).eval(), _examples(setup)[:6]
    with torch.inference_mode():
        losses = sketch([torch.stack([model.loss([example])[0] for example in examples])])
        return {"the losses": losses, "the explanations": model.explain(examples, beams=4, max_tokens=8)}


def _time_step(name: str, setup: Setup) -> Timed:
    train = _training(_model(name, setup), setup, TIMED_STEPS, _SYSTEMS[name].mixed_on_cpu)
    return time_steps(train, setup.device, f"{_PAPER_BATCH} posts")


CASES = [
    case
    for name, system in _SYSTEMS.items()
    for case in (
        Case(
            f"{name}: training step", partial(_step, name), partial(default_precision, mixed_on_cpu=system.mixed_on_cpu)
        ),
        Case(f"{name}: decoding", partial(_decoding, name)),
    )
]
TIMINGS = [Timing(f"{name}: training step", partial(_time_step, name)) for name in _SYSTEMS]
