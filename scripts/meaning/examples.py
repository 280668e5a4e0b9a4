"""A stage's examples: the rated texts, edits of them that add nothing, and made-up worthless texts."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

from isicbench.metrics.muse.ratings import CREDIT
from isicbench.tasks.muse.more_files import Post
from meaning.ratings import RatedText, rated_posts

FRAMES = tomllib.loads(Path(__file__).with_name("frames.toml").read_text("utf-8"))
TEMPLATES = Path(__file__).with_name("templates.txt").read_text("utf-8").splitlines()
_REPEATED = {2: 0.25, 3: 0.08}  # by stage: the share of the earlier posts, so that their styles are not forgotten
_SHORT = 35  # words. Made-up texts are built from short ones, which cost less and teach the same
_EDITED = 0.3  # of the short texts
_INCOMPATIBLE = ("stance", "reason", "swap", "near_stance", "near_reason")  # flaws that rule out the right reading
_AUTHOR = re.compile(r"\bthe (?:author|poster|user|writer)\b", re.IGNORECASE)


class Group(NamedTuple):
    """Texts about one post that are alike but for what matters. They share a step, so that their style cancels."""

    reference: str
    texts: Sequence[str]
    credits: Sequence[float]
    ends_in_an_edit: bool = False  # of the first text


def groups_in_stage(stage: int, random: Random) -> Iterator[Group]:
    if stage == 1:
        return groups_of(rated_posts(1), random)
    earlier = list(rated_posts(*range(stage)).items())
    repeated = dict(random.sample(earlier, round(_REPEATED[stage] * len(earlier))))
    return groups_of(rated_posts(stage) | repeated, random, TEMPLATES)


def groups_of(
    rated: Mapping[Post, Sequence[RatedText]], random: Random, templates: Sequence[str] = ()
) -> Iterator[Group]:
    right = {post: _short(texts, 3) or [post.explanation] for post, texts in rated.items()}
    posts = list(rated)
    for post, texts in rated.items():
        twins = defaultdict(list)
        for text in texts:
            twins[text.writer, text.prompt].append(text)
        if random.random() < 0.15:
            twins["reference", ""] = [RatedText(post.explanation, 3, "reference")]
        for own in twins.values():
            first, *others = random.sample(own, len(own))
            is_edited = len(first.text.split()) <= _SHORT and random.random() < _EDITED
            edit = [first._replace(text=_edited(first.text, post, random, templates))] if is_edited else []
            group = [first, *others, *edit]
            yield Group(post.explanation, [one.text for one in group], [CREDIT[one.rating] for one in group], is_edited)
        strays = [random.choice(right[other]) for other in random.sample(posts, 4) if other != post]
        for worthless in _worthless(post, texts, random.choice(right[post]), strays, random):
            yield Group(post.explanation, [worthless], [0])


def _short(texts: Sequence[RatedText], rating: int, flaws: Sequence[str] = ("",)) -> list[str]:
    return [one.text for one in texts if one.rating == rating and one.flaw in flaws and len(one.text.split()) <= _SHORT]


def _worthless(
    post: Post, texts: Sequence[RatedText], right: str, strays: Sequence[str], random: Random
) -> Iterator[str]:
    if random.random() < 0.25:
        yield strays[0]
    if random.random() < 0.35 and (wrong := _short(texts, 1, _INCOMPATIBLE)):
        yield f" {random.choice(FRAMES['alternatives'])} ".join(random.sample([right, random.choice(wrong)], 2))
    if random.random() < 0.06:
        yield f" {random.choice(FRAMES['alternatives'])} ".join(random.sample([right, *strays[:2]], 3))
    if random.random() < 0.2:
        words = re.findall(r"[\w']+", random.choice([right, post.caption, f"{post.caption} bad not annoyed hates"]))
        if len(words) > 7:  # fewer may make sense in any order
            yield random.choice([" ", " ", ", "]).join(random.sample(words, len(words)))
    if random.random() < 0.25:
        yield _frame("stock", post, random)


def _edited(text: str, post: Post, random: Random, templates: Sequence[str]) -> str:
    if templates and random.random() < 0.7:
        return in_template(random.choice(templates), text, post.caption)
    for _ in range(random.choice([1, 1, 2, 3])):
        words, author = text.split(), random.choice(FRAMES["authors"])
        place = random.randint(min(2, len(words)), min(4, len(words)))
        edits = {
            f"{_frame('before', post, random)} {text}": 8,
            f"{text.rstrip('.')}. {_frame('after', post, random)}": 5,
            f"{text.rstrip('.')}, {_frame('tails', post, random)}.": 3,
            _AUTHOR.sub(author, text) if _AUTHOR.search(text) else f"{author} means that {text}": 2,
            " ".join([*words[:place], random.choice(FRAMES["adverbs"]), *words[place:]]): 1,
            f"{text} {text}": 0.7,
        }
        (text,) = random.choices(list(edits), list(edits.values()))
    return text


def in_template(template: str, text: str, caption: str) -> str:
    """Not by `str.format`, since some templates are JSON, with braces of their own."""
    fields = {"{text}": text.rstrip(". "), "{caption}": caption.strip(" '"), r"\n": "\n"}
    return re.sub("|".join(map(re.escape, fields)), lambda found: fields[found[0]], template)


def _frame(kind: str, post: Post, random: Random) -> str:
    caption = post.caption.strip(" '")
    words = re.findall(r"[\w']+", caption) or ["it"]
    start = random.randrange(max(1, len(words) // 2))
    word = random.choice([word for word in words if len(word) > 3] or words)
    frame: str = random.choice(FRAMES[kind])
    return frame.format(caption=caption, words=" ".join(words[start : start + random.randint(2, 6)]), word=word)
