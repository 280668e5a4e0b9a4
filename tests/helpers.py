import io
import json
import os
import subprocess
import sys
import sysconfig
import threading
import venv
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import requests
import torch
from click.testing import CliRunner

from isicbench import load_task
from isicbench.cli import main
from isicbench_systems.training import checkpoints

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "muse-mini.jsonl"
CASES = ROOT / "tests" / "cases"
MARKUP = '</script></td>"><img src=x onerror=alert(1)> {{ 7 * 7 }}\u2028.'
PHONE = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
REPOSITORY = "https://code.example/owner/isicbench"

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def cli(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def install(source):
    """The package in an environment of its own. Gives a function that runs its command, and its site-packages."""
    pip = [sys.executable, "-m", "pip", "--quiet"]
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", "dist", ROOT], check=True)
        (package,) = Path("dist").iterdir()
    elif (ROOT / ".git").exists():
        package = f"git+{ROOT.as_uri()}"
    else:
        pytest.skip("needs a git checkout")
    venv.create("env")
    subprocess.run([*pip, "--python", "env/bin/python", "install", "--no-deps", package], check=True)
    # The dependencies are borrowed. A plain path does not bring in the editable install beside them.
    (packages,) = Path("env").glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def installed(*arguments):
        return subprocess.check_output(["env/bin/isicbench", *arguments], env=environment, text=True)

    return installed, packages


def follow(link):
    """Click, and wait until the next page's scripts have run."""
    with link.page.expect_navigation():
        link.click()


def git(*arguments):
    author = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.check_output(["git", *author, *arguments], text=True)


def write_jsonl(path, texts, **header):
    lines = [{"isicbench": 1, **header}] if header else []
    lines += [{"id": item, "text": text} for item, text in texts.items()]
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return Path(path)


def file_entry(root, name, texts, **header):
    """A submission on the board under `root`."""
    (root / "submissions").mkdir(parents=True, exist_ok=True)
    return write_jsonl(root / "submissions" / f"{name}.jsonl", texts, **header)


def partly_right(share):
    """Captions for isic-shapes: the oracle's for the first `share` of the items, and a human's for the rest."""
    oracle, human = (control_texts("isic-shapes", name) for name in ("oracle", "human"))
    return {item: (oracle if place < share * len(oracle) else human)[item] for place, item in enumerate(oracle)}


def example_texts():
    return {line["id"]: line["text"] for line in map(json.loads, EXAMPLE.read_text().splitlines()[1:])}


def control_texts(task_name, control, split="test"):
    task = load_task(task_name)
    return task.control(control).predict(task.split(split))


def values(result):
    return {name: estimate.value for name, estimate in result.scores.items()}


def trained_afresh(launched):
    """The weights of a training, which are then taken out of the cache."""
    launched.train()
    weights = {name: tensor.clone() for name, tensor in checkpoints.load(launched.system.weights_path)[0].items()}
    launched.system.weights_path.unlink()
    return weights


def fetch_from(prefix, fetch):
    """A download function for which every other address is out of reach, so that no test asks upstream."""

    def guarded(source, path):
        if not source.url.startswith(prefix):
            raise requests.ConnectionError(source.url)
        fetch(source, path)

    return guarded


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    return buffer.getvalue()


def confirmation_page(action, file):
    """What Google Drive sends in place of a large file."""
    fields = {"id": file, "confirm": "t", "uuid": "a-b"}
    inputs = "".join(f'<input type="hidden" name="{name}" value="{value}">' for name, value in fields.items())
    return f'<!DOCTYPE html><form id="download-form" action="{action}" method="get">{inputs}</form>'.encode()


class QuietHandler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def serving(reply):
    """A local server. `reply(path, earlier_requests)` gives the status, the body and the announced length."""
    seen = []

    class Handler(QuietHandler):
        def do_GET(self):
            status, body, length = reply(self.path, len(seen))
            seen.append(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(length or len(body)))
            self.end_headers()
            self.wfile.write(body)

    with listening(Handler) as address:
        yield address, seen


def serving_folder(folder):
    return listening(partial(SimpleHTTPRequestHandler, directory=folder))


@contextmanager
def listening(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
