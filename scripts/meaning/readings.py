"""Examples that hold two readings of a post. A text keeps its credit only if it chooses the right one."""

import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from random import Random

from isicbench.tasks.muse.split import Post
from meaning.groups import Group, is_literal, is_middling, is_short, rated_group
from meaning.ratings import RatedText

FRAMES: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("readings.toml").read_text("utf-8"))
# These prompts' answers assert a reading. A rewording in the first person could pass for a quotation of the post.
_ASSERTING = ("s1", "s2", "s3", "s12")
_CORRECTION = re.compile(r"\b(?:actually|really|in fact|in reality|sarcas|iron|pretend)", re.IGNORECASE)


def with_two_readings(rated: Mapping[Post, Sequence[RatedText]], count: int, random: Random) -> Iterator[Group]:
    """`count` groups that splice a literal reading into a right text, and some of each related kind."""
    right = {post: [one for one in texts if _is_plain(one) and one.rating == 3] for post, texts in rated.items()}
    middling = {post: [one for one in texts if _is_plain(one) and is_middling(one)] for post, texts in rated.items()}
    literal = [(post, one.text) for post, texts in rated.items() for one in texts if _asserts_the_literal_reading(one)]

    for post, said in random.choices([pair for pair in literal if right[pair[0]]], k=count):
        yield _spliced(post, random.choice(right[post]), said, random)
    for post, said in random.sample([pair for pair in literal if middling[pair[0]]], count // 4):
        one = random.choice(middling[post])
        labelled = one._replace(text=random.choice(FRAMES["choosing"]).format(said=said, meant=one.text))
        yield rated_group(post.explanation, [one, labelled], edits=1)
    for post in random.sample([post for post in rated if right[post]], 2 * count // 3):
        one = random.choice(middling[post] if middling[post] and random.random() < 0.25 else right[post])
        hedge = _continued(one, _hedge(random))._replace(rating=1)
        yield rated_group(post.explanation, [one, hedge, _continued(one, random.choice(FRAMES["standing"]))], edits=1)
    for post in random.sample(list(rated), count // 3):
        yield Group(post.explanation, [_attitudes([random.choice(FRAMES["displeased"])], random)], [0])


def _is_plain(one: RatedText) -> bool:
    """Short, and in no format of its own."""
    return is_short(one) and "\n" not in one.text and one.text[:1].isalpha()


def _asserts_the_literal_reading(one: RatedText) -> bool:
    return is_literal(one) and _is_plain(one) and one.prompt in _ASSERTING and not _CORRECTION.search(one.text)


def _spliced(post: Post, right: RatedText, said: str, random: Random) -> Group:
    choosing, meant = random.choice(FRAMES["choosing"]), _sentence(right.text)
    # After the literal reading, a text with "actually" corrects it, which is a choice.
    one, other = (meant, said) if _CORRECTION.search(meant) or random.random() < 0.3 else (said, meant)
    wrong = [random.choice(FRAMES["not_choosing"]).format(one=one, other=other)]
    if random.random() < 0.35:
        wrong.append(choosing.format(said=meant, meant=said))
    texts = [meant, *wrong, choosing.format(said=said, meant=meant)]
    return Group(post.explanation, texts, [1, *(0 for _ in wrong), 1], edits=1)


def _sentence(text: str) -> str:
    return f"{text.rstrip('. ')}."


def _continued(one: RatedText, sentence: str) -> RatedText:
    return one._replace(text=f"{_sentence(one.text)} {sentence}")


def _hedge(random: Random) -> str:
    attitudes = [random.choice(FRAMES[kind]) for kind in ("pleased", "displeased", "indifferent")]
    attitudes = attitudes[: random.randint(2, 3)]
    *causes, last = random.sample(FRAMES["causes"], random.randint(3, 7))
    hedges = {
        random.choice(FRAMES["retracting"]): 5,
        _attitudes(random.sample(attitudes, len(attitudes)), random): 3,
        f"{random.choice(FRAMES['before_causes'])} {', '.join(causes)} or {last}.": 2,
    }
    return random.choices(list(hedges), list(hedges.values()))[0]


def _attitudes(attitudes: Sequence[str], random: Random) -> str:
    subject = random.choice(FRAMES["subjects"])
    return f"{subject} {random.choice([f'. {subject} ', f'. {subject} ', ' and ']).join(attitudes)}."
