"""Where a board's repository is, for the site's links."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from isicbench.errors import InputError

# A remote may carry a user name and a token, which must never reach a page.
_ADDRESS = re.compile(
    r"(?:(?P<scheme>https?)://(?:[^/]*@)?(?P<host>[\w.-]+(?::\d+)?)/"
    r"|(?:ssh|git)://(?:[^/]*@)?(?P<ssh>[\w-]+\.[\w.-]+)(?::\d+)?/"
    r"|(?:[\w.-]+@)?(?P<scp>[\w-]+\.[\w.-]+):(?!//)/?)"
    r"(?P<path>[\w.~%/-]+?)(?:\.git)?/?"
)


@dataclass(frozen=True)
class Repository:
    url: str | None  # None where it is not known
    has_code: bool  # whether it is isicbench's own, and not only a board

    def file(self, path: str) -> str | None:
        """The address of one of isicbench's files, as GitHub and GitLab form it."""
        return f"{self.url}/blob/HEAD/{path}" if self.url and self.has_code else None


def find_repository(root: Path, given: str | None = None) -> Repository:
    """The address that was given, or else the workflow's, or else that of git's remote."""
    if given and not web_address(given):
        raise InputError("--repository takes the address that one clones, such as https://HOST/OWNER/NAME.")
    workflow = [os.environ.get(name, "") for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY")]
    url = web_address(given or ("/".join(workflow) if all(workflow) else _remote(root)))
    return Repository(url, (root / "benchmark" / "isicbench").is_dir())


def web_address(remote: str) -> str | None:
    """Return a remote's web address, or None for a local path or an SSH alias."""
    if not (found := _ADDRESS.fullmatch(remote.strip())):
        return None
    return f"{found['scheme'] or 'https'}://{found['host'] or found['ssh'] or found['scp']}/{found['path']}"


def _remote(root: Path) -> str:
    """Return the git remote of a repository at `root`. In a fork, `upstream` is where pull requests go."""
    if not ((root / ".git").exists() and shutil.which("git")):
        return ""
    commands = (["git", "-C", str(root), "config", f"remote.{name}.url"] for name in ("upstream", "origin"))
    urls = (subprocess.run(command, capture_output=True, text=True, check=False).stdout for command in commands)
    return next(filter(None, urls), "")
