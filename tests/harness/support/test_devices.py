import subprocess
import sys

import pytest

from helpers import EXAMPLE, cli

CALLER = """
import torch
from isicbench.support.devices import full_precision

backends = torch.backends
parts = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul]
older = ["backends.cudnn.allow_tf32", "backends.cuda.matmul.allow_tf32", "torch.get_float32_matmul_precision()"]


def read(flag):
    try:
        return eval(flag)
    except RuntimeError:
        return "inconsistent"


def flags():
    return [part.fp32_precision for part in parts] + list(map(read, older))


for setting in (
    "pass",
    "backends.cuda.matmul.allow_tf32 = True",
    "backends.mkldnn.matmul.fp32_precision = 'bf16'",
    "torch.set_float32_matmul_precision('medium')",
    "torch.set_float32_matmul_precision('highest')",
    "backends.cudnn.allow_tf32 = False",
    "backends.cudnn.allow_tf32 = True",
    "backends.cudnn.conv.fp32_precision = 'ieee'",
    "backends.cuda.matmul.fp32_precision = 'tf32'",
    "backends.fp32_precision = 'tf32'",  # what Trainer(tf32=True) does
):
    exec(setting)
    before = flags()
    with torch.autocast("cpu"):
        with full_precision():
            with full_precision():
                pass
            assert flags() == ["ieee"] * 4 + [False, False, "highest"], (setting, flags())
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
        assert torch.is_autocast_enabled("cpu")
    assert flags() == before, (setting, before, flags())
"""


@pytest.mark.slow
def test_full_precision_holds_under_every_setting_of_a_caller_and_restores_it():
    subprocess.run([sys.executable, "-c", CALLER], check=True)


def test_running_out_of_memory_while_scoring_is_explained(monkeypatch):
    monkeypatch.setattr("isicbench.api.score.score_submission", lambda *arguments: bytearray(1 << 60))
    assert "Out of memory" in cli("score", EXAMPLE, "--metrics", "rouge", status=1).stderr
