import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import chat_server
from helpers import ROOT, listening


@pytest.mark.slow
def test_the_pages_commands_lead_from_a_model_to_a_table():
    first, *others = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/walkthrough.md").read_text(), re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def shell(commands):
        return subprocess.check_output(["bash", "-ec", commands], env=environment, text=True)

    shell(first)
    with listening(chat_server.Handler) as address:
        manifest = Path("mine/system.toml")
        manifest.write_text(manifest.read_text().replace("http://localhost:8000", address))
        printed = shell("".join(others))
    assert "shots=4" in printed
    assert "ExMore" in printed
    assert chat_server.ANSWER in Path("items.csv").read_text()
    assert re.search(r"mine & .*pm", Path("table.tex").read_text())
    assert Path("intervals.pdf").read_bytes().startswith(b"%PDF")
    assert Path("shots/trade-off.png").exists()
