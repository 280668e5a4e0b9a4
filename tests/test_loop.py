"""docs/loop.md, with the real TRL on a tiny model."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file

from helpers import ROOT, cli
from isicbench_systems.vlm.model import DEFAULT_MODEL

SIZES = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
# A random model earns no reward, and GRPO learns nothing from equal ones. So this one knows the answers' words alone.
FEW_WORDS = """
import isicbench
values = isicbench.load_task("isic-puzzles-mini").values.values()
words = processor.tokenizer("".join(f" {value}" for own in values for value in own))["input_ids"]
only_words = {"suppress_tokens": sorted({*range(len(processor.tokenizer))} - {*words})}
"""


def tiny_model(folder):
    torch.manual_seed(0)
    config = transformers.AutoConfig.from_pretrained(DEFAULT_MODEL)
    config.text_config.update(SIZES | {"num_key_value_heads": 2, "head_dim": 8})
    config.vision_config.update(SIZES)
    transformers.Idefics3ForConditionalGeneration(config).save_pretrained(folder)
    transformers.AutoProcessor.from_pretrained(DEFAULT_MODEL).save_pretrained(folder)


def replaced(text, old, new):
    assert text.count(old) == 1
    return text.replace(old, new)


@pytest.mark.slow
def test_the_pages_steps_export_train_run_ablate_and_slice(shapes_drawn):
    page = (ROOT / "docs/loop.md").read_text()
    export, run, slicing = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    supervised, rewarded = re.findall(r"```python\n(.*?)```", page, re.DOTALL)

    def shell(commands):
        return "".join(cli(*shlex.split(line)[1:]).stdout for line in commands.splitlines())

    shell(replaced(export, "4000", "16"))
    tiny_model("tiny")
    supervised = replaced(replaced(supervised, DEFAULT_MODEL, "tiny"), "warmup_steps=20", "logging_steps=1")
    steps = "max_steps=3, logging_steps=1, learning_rate=1e-3, generation_kwargs=only_words, max_completion_length=4"
    rewarded = replaced(rewarded, "max_steps=100, max_completion_length=16", steps)
    subprocess.run([sys.executable, "-c", supervised + FEW_WORDS + rewarded], check=True)

    start, tuned, further = (load_file(f"{one}/model.safetensors") for one in ("tiny", "runs/tuned", "runs/rewarded"))
    assert not torch.equal(start["lm_head.weight"], tuned["lm_head.weight"])
    assert not torch.equal(tuned["lm_head.weight"], further["lm_head.weight"])
    steps = json.loads(Path("runs/rewarded/checkpoint-3/trainer_state.json").read_text())["log_history"]
    assert 0 < max(step["rewards/isicbench_solved/mean"] for step in steps) < 1

    few = "--set max_tokens=2 --limit 4"
    assert "what the partition adds" in shell(f"{run.strip()} {few}")
    printed = shell(slicing.replace(" --by", " --partial --by"))
    assert all(part in printed for part in ("By issue", "no claim", "s1_c_listener_value", "subset=easy"))
    assert "lost_because" in Path("runs/items.csv").read_text()

    shell(f"{run.strip().replace('tuned', 'rewarded')} {few} --no-score")
    assert json.loads(Path("runs/rewarded.jsonl").read_text().splitlines()[0])["trained_against"] == ["solved"]
