"""The one training loop. A killed training resumes mid-epoch and ends with the same weights.

Under torchrun each batch is shared out among the workers, so the steps are the same for any number of them.
"""

import math
import random
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn

from isicbench import SystemFailure, workers
from isicbench.support import console
from isicbench.support.devices import cpu_has_bfloat16
from isicbench_systems.training import checkpoints

Example = TypeVar("Example")
Probability = Annotated[float, Field(ge=0, lt=1)]  # the type of a setting such as dropout
Precision = Literal["auto", "float32", "bfloat16", "float16"]

SECONDS_BETWEEN_SAVES = 20.0
_SHARE_OF_TIME_FOR_SAVING = 0.03  # a large model saves less often
_BATCHES_PER_BUCKET = 20
_FIRST_LOSS_SCALE = 1024.0  # at torch's default, float16 overflows and a short training loses its first steps
_SEED_STRIDE = 1_000_003  # odd, so that seeds differ in the low 32 bits, which are all that the CPU's generator keeps


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    warmup_steps: int = 0
    decay: bool = False  # linearly, to zero at the last step
    max_gradient_norm: float = 1.0
    mixed_on_cpu: bool = False  # where the processor has bfloat16; it pays for wide layers only
    precision: Precision = "auto"
    patience: int = 0  # stop after so many epochs without a gain on val; 0 never does


@dataclass(frozen=True)
class Objective(Generic[Example]):
    examples: Sequence[Example]
    length: Callable[[Example], int]
    loss: Callable[[Sequence[Example]], Tensor]
    validate: Callable[[], float]  # lower is better; the epoch with the lowest is kept


@dataclass
class Progress:
    step: int = 0
    seconds: float = 0.0
    validation: list[float] = field(default_factory=list)  # one figure per finished epoch
    precision: str = "float32"

    @property
    def best_epoch(self) -> int:
        return self.validation.index(min(self.validation)) + 1

    def summary(self) -> dict[str, Any]:
        by_epoch = [round(figure, 4) for figure in self.validation]
        chosen = {"chosen_epoch": self.best_epoch, "val_by_epoch": by_epoch}
        return {**chosen, "seconds": round(self.seconds), "precision": self.precision}


def bucketed(
    examples: Sequence[Example], length: Callable[[Example], int], size: int, seed: str
) -> list[list[Example]]:
    """Shuffled batches of examples of like length, so that little is padding."""
    generator = random.Random(seed)
    order = generator.sample(examples, len(examples))
    batches = []
    for start in range(0, len(order), size * _BATCHES_PER_BUCKET):
        bucket = sorted(order[start : start + size * _BATCHES_PER_BUCKET], key=length)
        batches += [bucket[first : first + size] for first in range(0, len(bucket), size)]
    generator.shuffle(batches)
    return batches


def fit(
    model: nn.Module,
    optimizer: torch.optim.Optimizer,
    objective: Objective[Example],
    schedule: Schedule,
    folder: Path,
    seed: int,
) -> Progress:
    """Train, keeping the state in `folder`, and leave the best epoch's weights in `model`."""
    device = next(model.parameters()).device
    chosen = default_precision(device, schedule.mixed_on_cpu) if schedule.precision == "auto" else schedule.precision
    precision: torch.dtype = getattr(torch, chosen)
    scaler = torch.GradScaler(device.type, _FIRST_LOSS_SCALE, enabled=precision == torch.float16)
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    state = _SavedState(folder / "state.safetensors", model, optimizer, scaler)
    progress = state.restore()
    loss_of = _shared_loss(model, objective.loss)
    progress.precision = chosen
    steps_per_epoch = math.ceil(len(objective.examples) / schedule.batch_size)
    steps = schedule.epochs * steps_per_epoch
    if progress.step:
        console.note(f"Resuming the training at step {progress.step:,} of {steps:,}.")

    with console.progress("Training", steps, progress.step) as advance:
        for epoch in range(len(progress.validation), schedule.epochs):
            if epoch and 0 < schedule.patience <= epoch - progress.best_epoch:
                break
            model.train()
            batches = bucketed(objective.examples, objective.length, schedule.batch_size, f"{seed}/{epoch}")
            for batch in batches[progress.step - epoch * steps_per_epoch :]:
                # Seeded by step, so that a checkpoint needs no RNG state.
                torch.manual_seed(seed * _SEED_STRIDE + progress.step * workers.count() + workers.rank())
                for group, peak in zip(optimizer.param_groups, peak_rates, strict=True):
                    group["lr"] = peak * _rate_factor(progress.step, steps, schedule)
                with nullcontext() if precision == torch.float32 else torch.autocast(device.type, precision):
                    loss = loss_of(batch)
                optimizer.zero_grad()
                scaler.scale(loss).backward()
                scaler.unscale_(optimizer)
                nn.utils.clip_grad_norm_(model.parameters(), schedule.max_gradient_norm)
                scaler.step(optimizer)
                scaler.update()
                progress.step += 1
                state.save_if_due(progress)
                advance(1)

            model.eval()
            with torch.no_grad():
                figure = workers.on_rank_zero(objective.validate)
            if not math.isfinite(figure):
                raise SystemFailure(f"The training diverged in epoch {epoch + 1}. Set a lower learning_rate.")
            progress.validation.append(figure)
            if workers.rank():
                continue
            console.note(f"Epoch {epoch + 1} of {schedule.epochs}: {figure:.4f} on val")
            if progress.best_epoch == epoch + 1:
                checkpoints.save(folder / "best.safetensors", checkpoints.weights_of(model), {})

    state.count_time(progress)
    workers.gather(None)
    checkpoints.set_weights(model, checkpoints.load(folder / "best.safetensors")[0])
    model.eval()
    return progress


class _Loss(nn.Module):
    """DDP hooks into `forward`, and our models are trained through other methods."""

    def __init__(self, model: nn.Module, loss: Callable[[Sequence[Any]], Tensor]) -> None:
        super().__init__()
        self.model, self._loss = model, loss

    def forward(self, batch: Sequence[Any]) -> Tensor:
        own = batch[workers.rank() :: workers.count()]
        # DDP takes the mean over workers, so each is weighted by its share. Every worker must take part, and
        # batch normalisation needs two examples.
        examples = own if len(own) > 1 else [*(own or batch[:1])] * 2
        return self._loss(examples) * len(own) * workers.count() / len(batch)


def _shared_loss(model: nn.Module, loss: Callable[[Sequence[Example]], Tensor]) -> Callable[[Sequence[Example]], Any]:
    if workers.count() == 1:
        return loss
    workers.connect()
    return nn.parallel.DistributedDataParallel(_Loss(model, loss), find_unused_parameters=True)


def default_precision(device: torch.device, mixed_on_cpu: bool) -> Precision:
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.is_bf16_supported(False) else "float16"
    return "bfloat16" if device.type == "cpu" and mixed_on_cpu and cpu_has_bfloat16() else "float32"


def _rate_factor(step: int, steps: int, schedule: Schedule) -> float:
    return min((step + 1) / (schedule.warmup_steps + 1), 1 - step / steps if schedule.decay else 1.0)


class _SavedState:
    """The weights, the optimiser and the progress, in one file."""

    def __init__(self, path: Path, model: nn.Module, optimizer: torch.optim.Optimizer, scaler: Any) -> None:
        self._path, self._model, self._optimizer, self._scaler = path, model, optimizer, scaler
        self._counted_until = time.monotonic()
        self._due = self._counted_until + SECONDS_BETWEEN_SAVES

    def count_time(self, progress: Progress) -> None:
        now = time.monotonic()
        progress.seconds, self._counted_until = progress.seconds + now - self._counted_until, now

    def save_if_due(self, progress: Progress) -> None:
        if workers.rank() or time.monotonic() < self._due:
            return
        self.count_time(progress)
        tensors = checkpoints.weights_of(self._model)
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": tensor for name, tensor in moments.items()}
        checkpoints.save(self._path, tensors, {"progress": asdict(progress), "scaler": self._scaler.state_dict()})
        took = time.monotonic() - self._counted_until
        pause = max(SECONDS_BETWEEN_SAVES, took / _SHARE_OF_TIME_FOR_SAVING) if SECONDS_BETWEEN_SAVES else 0
        self._due = time.monotonic() + pause

    def restore(self) -> Progress:
        for unfinished in self._path.parent.glob(".*"):  # what a kill during a save left behind
            unfinished.unlink(missing_ok=True)
        if not self._path.exists():
            return Progress()
        tensors, record = checkpoints.load(self._path)
        checkpoints.set_weights(self._model, tensors)
        moments: dict[int, dict[str, Tensor]] = {}
        for key in (key for key in tensors if key.startswith("optimizer/")):
            _, index, name = key.split("/")
            moments.setdefault(int(index), {})[name] = tensors[key].clone()
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": moments})
        if record["scaler"]:
            self._scaler.load_state_dict(record["scaler"])
        return Progress(**record["progress"])
