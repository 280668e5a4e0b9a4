"""`make meaning`: trains the judge's adapter. After a kill, the same command resumes."""

import argparse
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, inject_adapter_in_model
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.nn.utils.rnn import pad_sequence

from isicbench.metrics.neural.meaning import ADAPTER, BASE, LORA_SCALE, log_odds, plain_form
from isicbench.support import console
from meaning.examples import groups_in_stage
from meaning.groups import Group
from meaning.stages import STAGES, Stage

_RANK = 16
# The top twelve layers. Queries and keys stay, since FastDeberta projects the positions through them only once.
_ADAPTED = r".*layer\.(1[2-9]|2[0-3])\..*(value_proj|dense)"
_TOKENS_IN_A_BATCH, _BATCHES_IN_A_STEP = 480, 4
_WARM_UP = 0.04
_STEPS_BETWEEN_SAVES = 10


class Encoded(NamedTuple):
    group: Group
    ids: Sequence[Tensor]

    @property
    def length(self) -> int:
        return max(map(len, self.ids))


def batches_of(groups: Sequence[Group]) -> Iterator[list[Encoded]]:
    """Of whole groups, and of like length."""
    pairs = [(plain_form(text), plain_form(group.reference)) for group in groups for text in group.texts]
    encodings = iter(BASE.tokenise(pairs))
    encoded = [Encoded(group, [torch.tensor(next(encodings).ids) for _ in group.texts]) for group in groups]
    batch: list[Encoded] = []
    for one in sorted(encoded, key=lambda one: one.length):
        batch.append(one)
        if one.length * sum(len(member.ids) for member in batch) >= _TOKENS_IN_A_BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def summed_loss(model: Any, stage: Stage, batch: Sequence[Encoded]) -> Tensor:
    ids = pad_sequence([row for one in batch for row in one.ids], batch_first=True, padding_value=-1).to(model.device)
    logits = model(ids.masked_fill(ids < 0, model.config.pad_token_id), (ids >= 0).long())[0]
    losses = []
    for (group, _), odds in zip(batch, log_odds(logits).split([len(one.ids) for one in batch]), strict=True):
        losses.append(binary_cross_entropy_with_logits(odds, odds.new_tensor(group.credits), reduction="sum"))
        if group.edits:
            gains = odds[-group.edits :].sigmoid() - odds[0].sigmoid()
            losses.append((stage.edit_weight * gains**2 + stage.gain_weight * gains.relu()).sum())
    return torch.stack(losses).sum()


def gradients(
    model: Any, stage: Stage, weights: Sequence[Tensor], batch: Sequence[Encoded]
) -> tuple[float, Sequence[Tensor]]:
    loss = summed_loss(model, stage, batch)
    return loss.item(), torch.autograd.grad(loss, weights)


def train_stage(model: Any, adapter: dict[str, Tensor], stage: Stage, checkpoint: Path, threads: int) -> None:
    random, weights = Random(stage.number), list(adapter.values())
    groups = list(groups_in_stage(stage, random))
    batches = list(batches_of(random.sample(groups, len(groups))))
    random.shuffle(batches)
    steps = [batches[start : start + _BATCHES_IN_A_STEP] for start in range(0, len(batches), _BATCHES_IN_A_STEP)]
    texts_in_a_step = sum(len(group.texts) for group in groups) / len(steps)
    optimiser, done, losses = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=0), 0, []
    if checkpoint.exists():
        state = torch.load(checkpoint, weights_only=True)
        model.model.load_state_dict(state["adapter"], strict=False)
        optimiser.load_state_dict(state["optimiser"])
        done = state["done"]
    with ThreadPoolExecutor(threads) as pool:
        for number, step in enumerate(steps[done:], done + 1):
            own_losses, own_gradients = zip(*pool.map(partial(gradients, model, stage, weights), step), strict=True)
            for weight, parts in zip(weights, zip(*own_gradients, strict=True), strict=True):
                weight.grad = torch.stack(parts).sum(0) / texts_in_a_step
            torch.nn.utils.clip_grad_norm_(weights, 1.0)
            progress = number / (len(steps) + 1)
            optimiser.param_groups[0]["lr"] = stage.learning_rate * min(progress / _WARM_UP, 1 - progress)
            optimiser.step()
            losses.append(sum(own_losses) / texts_in_a_step)
            if number % _STEPS_BETWEEN_SAVES == 0:
                unfinished = checkpoint.with_suffix(".part")
                torch.save({"adapter": adapter, "optimiser": optimiser.state_dict(), "done": number}, unfinished)
                unfinished.replace(checkpoint)
                console.note(
                    f"Stage {stage.number}, step {number} of {len(steps)}: loss {sum(losses) / len(losses):.3f}"
                )
                losses.clear()


def _in_half_precision(adapter: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: weight.detach().half().cpu() for name, weight in adapter.items()}


def train(folder: Path, device: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    model, threads = BASE.load(device), torch.get_num_threads()
    torch.set_num_threads(1)  # a batch to a core is faster than all cores on one small batch
    torch.manual_seed(0)
    inject_adapter_in_model(LoraConfig(r=_RANK, lora_alpha=LORA_SCALE * _RANK, target_modules=_ADAPTED), model.model)
    adapter = {name: weight for name, weight in model.model.named_parameters() if weight.requires_grad}
    kept = _in_half_precision(adapter)
    for stage in STAGES:
        path = folder / f"stage{stage.number}.safetensors"
        if not path.exists():
            train_stage(model, adapter, stage, path.with_suffix(".pt"), threads)
            save_file(_in_half_precision(adapter), path)
            console.note(f"Wrote {path}.")
        trained = load_file(path)
        kept = _in_half_precision({name: kept[name].float().lerp(trained[name].float(), stage.kept) for name in kept})
        model.model.load_state_dict(kept, strict=False)
    save_file(kept, folder / ADAPTER.name)
    console.note(f"Wrote {folder / ADAPTER.name}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the checkpoints, and each stage's adapter")
    parser.add_argument("--device", default="auto")
    train(**vars(parser.parse_args()))
