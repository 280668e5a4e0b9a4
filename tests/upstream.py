"""The real data on a local server, packed and served as upstream does it."""

import zipfile
from contextlib import contextmanager
from copy import deepcopy
from unittest import mock
from urllib.parse import urlsplit

from helpers import confirmation_page, serving, zipped
from isicbench.data import catalogue

ON_GOOGLE_DRIVE = ("birds.zip", "images.zip")


def packed(path):
    """The mirror's two Google Drive files are flat. Upstream's birds.zip holds another zip, and MORE's may."""
    if path.name == "images.zip":
        return zipped({"MORE/all images.zip": path.read_bytes()})
    if path.name != "birds.zip":
        return path.read_bytes()
    with zipfile.ZipFile(path) as flat:
        texts = {"/".join(["text", *name.split("/")[-2:]]): flat.read(name) for name in flat.namelist()}
    inner = zipped({name: text for name, text in texts.items() if name.endswith(".txt")})
    return zipped({"birds/text.zip": inner, "birds/train/filenames.pickle": b"never opened"})


@contextmanager
def serving_upstream(mirror):
    """Yields the names of the files that have been sent."""
    paths, sent = {path.name: path for path in mirror.rglob("*") if path.is_file()}, []

    def reply(address, earlier):
        name = urlsplit(address).path[1:]
        if name in ON_GOOGLE_DRIVE and "uuid=" not in address:
            return 200, confirmation_page(f"/{name}", name), None
        sent.append(name)
        return 200, packed(paths[name]), None

    document = deepcopy(catalogue._document())
    with serving(reply) as (server, _), mock.patch.object(catalogue, "_document", lambda: document):
        for source in document["sources"].values():
            source["url"] = f"{server}/{source['file']}"
        del document["sources"]["cub"]["sha256"]  # the mirror's images are resized
        yield sent
