import subprocess
import sys

import pytest

from helpers import EXAMPLE, cli
from isicbench import api

CALLER = """
import torch
from isicbench.devices import full_precision

backends = torch.backends
parts = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn, backends.mkldnn.matmul]
for setting in (
    "backends.cuda.matmul.allow_tf32 = True",
    "torch.set_float32_matmul_precision('medium')",
    "torch.set_float32_matmul_precision('highest')",
    "backends.cuda.matmul.fp32_precision = 'tf32'",
    "backends.fp32_precision = 'tf32'",  # what Trainer(tf32=True) does
):
    exec(setting)
    before = [part.fp32_precision for part in parts]
    with torch.autocast("cpu"):
        with full_precision():
            assert [part.fp32_precision for part in parts] == ["ieee"] * 4, setting
            assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32
        assert torch.is_autocast_enabled("cpu")
    assert [part.fp32_precision for part in parts] == before, setting
"""


@pytest.mark.slow
def test_full_precision_holds_under_every_setting_of_a_caller_and_restores_it():
    subprocess.run([sys.executable, "-c", CALLER], check=True)


def test_running_out_of_memory_while_scoring_is_explained(monkeypatch):
    monkeypatch.setattr(api, "score_submission", lambda *arguments: bytearray(1 << 60))
    assert "Out of memory" in cli("score", EXAMPLE, "--metrics", "rouge", status=1).stderr
