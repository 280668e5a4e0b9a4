"""Masking secrets and absolute paths in what may be published: headers, logs and replies."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

MASK = "***"

_SECRET_NAME = re.compile(
    r"(?:.*_)?(?:(?:api|access|secret|auth|hf)?(?:keys?|token)|(?:api|access|auth)_tokens|auth|authorization|bearer"
    r"|cookie|credentials?|pass|passphrase|passwd|password|pwd|secrets?|sig)(?:_?\d+)?"
)
_HARMLESS_NAME = re.compile(
    r"(?:.*_)?(?:(?:eos|bos|pad|unk|sep|cls|mask|start|stop|end|image|max|min)_token"
    r"|(?:sort|cache|text|input|output|answer)_keys?|(?:first|second|one|two|single|multi)_pass)"
)
_SECRET_SHAPE = re.compile(
    r"(?<![\w-])(?:(?:sk-|pk-|xai-|gsk_|glpat-|xox[a-z]-|nvapi-|pplx-|r8_|github_pat_|gh[pousr]_)(?=[\w-]*\d)[\w-]{8,}"
    r"|hf_[A-Za-z0-9]{20,}|AIza[\w-]{20,}|A[KS]IA[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+)"
    r"|(?<=\bBearer )(?=[\w.~+/=-]*[\d-])[\w.~+/=-]{6,}|(?<=://)[^\s/]{1,500}(?=@)"
    r"|(?:(?<=^-u )|(?<= -u )|(?<=--user ))[^\s:]+:\S+"
)
# NAME=VALUE, --name VALUE, "name": VALUE and Header-Name: VALUE. In prose, "the key: ..." is none of them.
_NAMED_VALUE = re.compile(
    r"""(?<![\w-])(?=(?:([\w-]{1,80})(?:=|["'] ?: ?)|(--[\w-]{1,80}) (?!-)"""
    r"|(\w{1,40}[-_][\w-]{1,40}|Authorization): ?)"
    r"""["']?(?:(?:Bearer|Basic|Token) )?([^\s"'&;,}]+))"""
)
_PATH_START = r"(?:(?:file|sqlite):/{2,3}(?=/)|~[\w.-]*(?=/)|[A-Za-z]:(?=[\\/])|\\(?=\\\w))"
_SEGMENT = r"[\\/][^\s\\/\"'<>,;:()]+"
# A lone segment without a suffix, such as /no_think in a prompt, is no path. Nor are /r/pics and /v1/chat.
_PATH = re.compile(
    r"(?:(?<![^\s=:,;\"'(\[@])|(?<=^-\w)|(?<= -\w))(?!/(?:r|u|api|v\d)/)"
    rf"(?:{_PATH_START}(?:{_SEGMENT})+|(?=/[\w.])(?:(?:{_SEGMENT}){{2,}}|/\w+\.\w+))[\\/]?"
)
_SHORTEST_SECRET, _LONGEST_WORD = 6, 15


def redacted(value: Any, secrets: Collection[str] = ()) -> Any:
    """Return a JSON value with its secrets masked and its absolute paths shortened, at any depth.

    `secrets`, and what the value itself names as secret, are masked wherever they turn up.
    """
    known = {*secrets, *secrets_in(value)}

    def clean(part: Any, name: str) -> Any:
        if _is_secret(name, part):
            return MASK
        if isinstance(part, Mapping):
            return {clean(key, ""): clean(member, str(key)) for key, member in part.items()}
        if isinstance(part, list | tuple):
            return [clean(member, own) for own, member in _members(part, name)]
        if not isinstance(part, str):
            return part
        for start, end in reversed(_secret_spans(part)):
            part = part[:start] + MASK + part[end:]
        return _without_paths(masked(part, known))

    return clean(value, "")


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    """Yield the texts that a JSON value holds under a secret's name, or in a secret's shape."""
    if isinstance(value, Mapping | list | tuple):
        for own, member in value.items() if isinstance(value, Mapping) else _members(value, name):
            yield from secrets_in(member, str(own))
    elif isinstance(value, str):
        yield from (value[start:end] for start, end in _secret_spans(value))
        if _is_secret(name, value):
            yield value.strip()


def secrets_in_environment() -> set[str]:
    return {value.strip() for name, value in os.environ.items() if name != "PWD" and _is_secret(name, value)}


def masked(text: str, secrets: Collection[str]) -> str:
    """Mask these secrets. A stand-in for a key, such as "none" or "ollama", is an ordinary word and stays."""
    for secret in sorted((secret for secret in secrets if secret in text), key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET and not (secret.isalpha() and len(secret) <= _LONGEST_WORD):
            text = text.replace(secret, MASK)
    return text


def _members(listed: list[Any] | tuple[Any, ...], name: str) -> Iterator[tuple[str, Any]]:
    """Yield each member with its name: in a command, that of the option before it, and else the list's."""
    for before, member in zip([None, *listed], listed, strict=False):
        is_value = re.fullmatch(r"--?[\w-]+", str(before)) and not str(member).startswith("--")
        yield str(before) if is_value else name, member


def _is_secret(name: str, value: Any) -> bool:
    words = re.sub(r"[^a-z0-9]+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name[-100:]).lower()).strip("_")
    is_filled = (isinstance(value, str) and value) or (type(value) is int and "passw" in words)
    if words in ("u", "user", "wandb"):  # curl's NAME:PASSWORD, and a key that looks like a commit
        return bool(re.fullmatch(r"[^\s:]+:\S+|[0-9a-f]{40}", str(value)))
    return bool(is_filled and _SECRET_NAME.fullmatch(words) and not _HARMLESS_NAME.fullmatch(words))


def _secret_spans(text: str) -> list[tuple[int, int]]:
    """Return where a text holds secrets, in order and without overlaps."""
    named = (one for one in _NAMED_VALUE.finditer(text) if _is_secret(one[1] or one[2] or one[3], one[4]))
    named = (one for one in named if not (one[1] and one[4].lower() == "value"))  # "key=value" in a description
    spans: list[tuple[int, int]] = []
    for start, end in sorted([*(one.span(4) for one in named), *(one.span() for one in _SECRET_SHAPE.finditer(text))]):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def _without_paths(text: str) -> str:
    def last_name(path: str) -> str:
        *folders, name = re.split(r"[\\/]+", path.strip("\\/"))
        is_private = len(folders) < 2 and "." not in name  # as in /home/NAME
        return "..." if is_private or folders[-1:] == ["Users"] else f".../{name}"

    if _PATH.match(text) and "\n" not in text:  # a whole path may hold spaces
        return _PATH.sub(lambda path: last_name(path[0]), last_name(text))
    return _PATH.sub(lambda path: last_name(path[0]), text)
