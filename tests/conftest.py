"""Every test works in a cache of its own. Real data comes from ISICBENCH_MIRROR, gold files from ISICBENCH_GOLD."""

import gc
import os
import shutil
import sys
from pathlib import Path

import huggingface_hub.constants  # noqa: F401 (it reads its variables now, so this process can always download)
import pytest
from filelock import FileLock
from hypothesis import settings

from helpers import cli, fetch_from
from isicbench import load_task
from isicbench.data import download
from isicbench.running import importing
from isicbench.support import paths
from isicbench.tasks.isic.puzzles import task as puzzles
from upstream import serving_upstream

gc.set_threshold(50_000)  # as the command line does; the default spends a fifth of each import in collections

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

MIRROR = paths.mirror()
RESOURCES = paths.home() / "resources"  # WordNet and the tagger, which `make resources` has fetched


def new_home(folder):
    folder.mkdir(exist_ok=True)
    RESOURCES.mkdir(parents=True, exist_ok=True)
    (folder / "resources").symlink_to(RESOURCES)
    return folder


@pytest.fixture(autouse=True)
def library_defaults(request, monkeypatch):
    """What a test starts runs without the machine's settings. A slow one may download, and keeps the hub's."""
    downloads = any(map(request.node.get_closest_marker, ("slow", "full")))
    for name in list(os.environ):
        if name in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE") or (name.startswith("HF_HUB_") and not downloads):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("ISICBENCH_HOME", str(new_home(tmp_path / "home")))
    monkeypatch.delenv("ISICBENCH_MIRROR", raising=False)
    monkeypatch.delenv("ISICBENCH_TRACEBACK", raising=False)
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(download, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(download, "_fetch", fetch_from("http://127.0.0.1:", download._fetch))
    return tmp_path / "home"


@pytest.fixture(autouse=True, scope="session")
def mini_puzzles_built_once():
    """As in a user's cache. Each test's own cache would build them again, which takes most of a second."""
    built, cached_text = {}, puzzles.cached_text

    def shared(name, signature, key, compute):
        if "isic-puzzles-mini" not in signature:
            return cached_text(name, signature, key, compute)
        if (signature, key) not in built:
            built[signature, key] = compute()
        return built[signature, key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(puzzles, "cached_text", shared)
        yield


@pytest.fixture(autouse=True)
def forget_systems():
    """As a new process would. Otherwise one test's helper modules would send later tests' runs to a subprocess."""
    yield
    for name in (name for modules in importing._imported.values() for name in modules):
        sys.modules.pop(name, None)
    importing._imported.clear()


@pytest.fixture(scope="session")
def mirror():
    if not MIRROR:
        pytest.skip("needs the real data: set ISICBENCH_MIRROR")
    return MIRROR.absolute()


@pytest.fixture(scope="session")
def gold():
    if not os.environ.get("ISICBENCH_GOLD"):
        pytest.skip("needs the gold files: set ISICBENCH_GOLD")
    return Path(os.environ["ISICBENCH_GOLD"])


@pytest.fixture(scope="session")
def _browser():
    from playwright.sync_api import sync_playwright

    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("needs Chromium on the PATH: run scripts/install_chromium.sh")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(_browser):
    """Opens an address in headless Chromium. A console error, a dialog or an outside request fails the test."""
    faults, contexts = [], []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    def opened(address, **options):
        contexts.append(_browser.new_context(**options))
        contexts[-1].route(lambda url: not url.startswith(("file:", "blob:", "http://127.0.0.1:")), refuse)
        page = contexts[-1].new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(address.as_uri() if isinstance(address, Path) else address)
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture(scope="session")
def barriers():
    """Gives what axe-core finds serious or critical on an open page, in light and in dark."""
    script = Path(sys.prefix, "axe.min.js")
    if not script.exists():
        pytest.skip("needs axe-core: run `make test`")

    def found(page):
        page.evaluate(f"() => {{ {script.read_text()} }}")
        page.evaluate("for (const part of document.querySelectorAll('details')) [part.name, part.open] = ['', true]")
        faults = []
        # Only the contrast depends on the colours.
        for colours, options in (("light", {}), ("dark", {"runOnly": ["color-contrast", "link-in-text-block"]})):
            page.emulate_media(color_scheme=colours)
            violations = page.evaluate(
                "async (options) => ({ violations: (await axe.run(options)).violations })",
                options | {"resultTypes": ["violations"], "preload": False},
            )["violations"]
            serious = (one for one in violations if one["impact"] in ("serious", "critical"))
            faults += [f"{page.url}, {colours}: {one['id']}: {one['nodes'][0]['html']}" for one in serious]
        return faults

    return found


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory, worker_id):
    """Gives a cache by name. The first worker to ask fills it, and the others wait for that."""

    def filled(name, fill):
        base = tmp_path_factory.getbasetemp()
        folder = (base if worker_id == "master" else base.parent) / name
        with FileLock(f"{folder}.lock"), pytest.MonkeyPatch.context() as patch:
            if not (folder / "filled").exists():
                shutil.rmtree(folder, ignore_errors=True)
                patch.setenv("ISICBENCH_HOME", str(new_home(folder)))
                patch.delenv("ISICBENCH_MIRROR", raising=False)
                fill()
                (folder / "filled").touch()
        return folder

    return filled


@pytest.fixture
def real_data(mirror, shared_home, home, monkeypatch):
    """A shared cache with CUB (the images of 50 species) and MORE's texts, downloaded in upstream's layouts."""

    def download_all():
        with serving_upstream(mirror):
            cli("data", "prepare", "isic-cub50")
            cli("data", "prepare", "muse", "--no-images", "--metrics", "none")

    monkeypatch.setenv("ISICBENCH_HOME", str(shared_home("real", download_all)))


@pytest.fixture
def shapes_drawn(shared_home, home):
    """The test's own cache gets a link to the images of isic-shapes, so the test must not change them."""
    (drawn,) = (shared_home("drawn", lambda: load_task("isic-shapes").prepare()) / "data").iterdir()
    (home / "data").mkdir(exist_ok=True)
    (home / "data" / drawn.name).symlink_to(drawn)


def pytest_collection_modifyitems(items):
    for item in items:
        if {"mirror", "open_page", "site"} & set(item.fixturenames):
            item.add_marker("slow")
