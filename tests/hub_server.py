"""A model hub on a local server, which huggingface_hub downloads from under its default settings."""

import hashlib
import json
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlsplit

from huggingface_hub import constants, file_download, hf_api

from helpers import QuietHandler, listening


def xet_hash(content):
    """A file's name in the shared blob store. Like the real one, it has a SHA-256's length and is not that."""
    return hashlib.sha3_256(content).hexdigest()


@contextmanager
def serving_hub(files, cache, monkeypatch):
    """Serves `files` as every repository. Yields its state: the `commit` of every branch, and the names `sent`."""
    hub = SimpleNamespace(commit="a" * 40, sent=[])

    class Handler(QuietHandler):
        def do_HEAD(self):
            path = urlsplit(self.path).path
            name, body, headers = path.rpartition("/")[2], b"", {"X-Error-Code": "EntryNotFound"}
            if path.startswith("/api/") and "/tree/" not in path:
                body, headers = json.dumps({"id": "some/model", "sha": hub.commit}).encode(), {}
            elif name in files:
                body, headers = files[name], {"ETag": hashlib.sha256(files[name]).hexdigest()}
                headers |= {"X-Xet-Hash": xet_hash(body), "X-Xet-Refresh-Route": name}
                hub.sent += [name] * (self.command == "GET")
            self.send_response(404 if "X-Error-Code" in headers else 200)
            for key, value in (headers | {"X-Repo-Commit": hub.commit, "Content-Length": len(body)}).items():
                self.send_header(key, str(value))
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    def xet_get(incomplete_path, displayed_filename, **_):
        hub.sent.append(displayed_filename)
        incomplete_path.write_bytes(files[displayed_filename])

    with listening(Handler) as address:
        settings = {"ENDPOINT": address, "HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": False}
        settings |= {"HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}"}
        settings |= {"HF_HUB_DISABLE_XET": False, "HF_HUB_DISABLE_SHARED_BLOBS": False}
        for name, value in settings.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(hf_api.api, "endpoint", address)
        monkeypatch.setattr(file_download, "xet_get", xet_get)  # only the transfer itself is stood in for
        yield hub
