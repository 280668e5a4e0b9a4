"""A stage's examples: the rated texts, edits of them that add nothing, and made-up worthless texts."""

import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

from isicbench.tasks.muse.split import Post
from meaning.groups import Group, is_literal, is_middling, is_short, rated_group
from meaning.ratings import RatedText, rated_posts
from meaning.readings import with_two_readings
from meaning.stages import Stage

FRAMES = tomllib.loads(Path(__file__).with_name("frames.toml").read_text("utf-8"))
TEMPLATES = Path(__file__).with_name("templates.txt").read_text("utf-8").splitlines()
_EDITED = 0.3  # of the short texts
_INCOMPATIBLE = ("stance", "reason", "swap", "near_stance", "near_reason")  # flaws that rule out the right reading
_REWORDINGS = ("s4", "s16", "s17")  # the prompts that ask for the caption in sincere words
_AUTHOR = re.compile(r"\bthe (?:author|poster|user|writer)\b", re.IGNORECASE)


def groups_in_stage(stage: Stage, random: Random) -> Iterator[Group]:
    earlier, templates = rated_posts(*range(stage.number)), [TEMPLATES[line] for line in stage.templates]
    repeated = random.sample(list(earlier.items()), round(stage.repeated * len(earlier)))
    rated = rated_posts(stage.number) | dict(repeated)
    yield from groups_of(rated, random, templates)
    if stage.has_other_references:
        yield from with_other_references(rated, random)
    yield from in_boilerplate(earlier, is_middling, stage.middling_in_boilerplate, templates, random)
    yield from in_boilerplate(earlier, is_literal, stage.literal_in_boilerplate, templates, random)
    yield from with_two_readings(earlier, stage.two_readings, random)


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
            is_edited = is_short(first) and random.random() < _EDITED
            edit = [first._replace(text=_edited(first.text, post, random, templates))] if is_edited else []
            group = [first, *others, *edit]
            yield rated_group(post.explanation, group, len(edit))
        strays = [random.choice(right[other]) for other in random.sample(posts, 4) if other != post]
        for worthless in _worthless(post, texts, random.choice(right[post]), strays, random):
            yield Group(post.explanation, [worthless], [0])


def with_other_references(rated: Mapping[Post, Sequence[RatedText]], random: Random) -> Iterator[Group]:
    """A right rewording stands for the reference, so that the judge does not lean on the style of MORE's."""
    for texts in rated.values():
        rewordings = [one for one in texts if one.prompt in _REWORDINGS]
        right = [one for one in rewordings if one.rating == 3]
        if right and len(rewordings) > 1:
            reference = random.choice(right)
            group = [one for one in texts if one != reference and (one in rewordings or one.writer == "copy")]
            yield rated_group(reference.text, group)


def in_boilerplate(
    rated: Mapping[Post, Sequence[RatedText]],
    is_wanted: Callable[[RatedText], bool],
    count: int,
    templates: Sequence[str],
    random: Random,
) -> Iterator[Group]:
    """A sample of short texts, each plain, in one template, and in two nested templates."""
    wanted = [(post, one) for post, texts in rated.items() for one in texts if is_wanted(one) and is_short(one)]
    for post, one in random.sample(wanted, count):
        single, inner, outer = random.sample(templates, 3)
        edits = [in_template(edit, one.text, post.caption) for edit in (single, outer.replace("{text}", inner))]
        yield rated_group(post.explanation, [one, *(one._replace(text=text) for text in edits)], len(edits))


def _short(texts: Sequence[RatedText], rating: int, flaws: Sequence[str] = ("",)) -> list[str]:
    return [one.text for one in texts if one.rating == rating and one.flaw in flaws and is_short(one)]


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
