"""Explanations made without understanding anything, which show what the MuSE metrics reward."""

import math
import re
from collections import Counter, defaultdict

from isicbench.tasks.base import Control
from isicbench.tasks.muse.split import MuseSplit
from isicbench.tasks.muse.tokens import tokenise

_CONSTANT = "the author is pissed at <user> for not doing their job."
_STOCK_WORDS = "author the is isn't it's a not doesn't"
_HASHTAG_OR_EMOJI = re.compile(r"# ?\w+|emoji_\d+|[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]")
_ANTONYMS = {
    "great": "terrible",
    "good": "bad",
    "nice": "awful",
    "best": "worst",
    "better": "worse",
    "awesome": "awful",
    "beautiful": "ugly",
    "lovely": "horrible",
    "wonderful": "horrible",
    "happy": "unhappy",
    "glad": "annoyed",
    "fun": "boring",
}
_PRAISE = "love loves loved loving thank thanks amazing perfect excited fantastic yay wow oh so really well just"
_FUNCTION_WORDS = (
    "a an the this that i my me you your is are was be to of in on at for and it it's with have has not no"
)
_NOT_TOPICS = {*_ANTONYMS, *_PRAISE.split(), *_FUNCTION_WORDS.split()}
_REWRITES = (  # the first that matches is applied
    (r".*?\bthank(?:s| you| u)\b.*?\bfor\b", "the author is pissed at <user> for"),
    (r".*?\blov(?:e|ing)\b", "the author hates"),
    (rf"\b(?:{'|'.join(_ANTONYMS)})\b", lambda match: _ANTONYMS[match.group()]),
    (r"\b(is|are|was|were)\b", r"\1n't"),
    (r"^", "it isn't true that "),
)


def _plain(caption: str) -> str:
    """The caption without its enclosing apostrophes, hashtags and emoji."""
    return " ".join(_HASHTAG_OR_EMOJI.sub(" ", caption.strip().strip("'")).split())


def _flipped(caption: str) -> str:
    text = _plain(caption).lower()
    pattern, replacement = next(rewrite for rewrite in _REWRITES if re.search(rewrite[0], text))
    return re.sub(pattern, replacement, text, count=1).strip()


def copy(split: MuseSplit) -> dict[str, str]:
    return {post.id: post.caption for post in split.posts.values()}


def word_bag(split: MuseSplit) -> dict[str, str]:
    return {post.id: f"{_STOCK_WORDS} {_plain(post.caption)}".strip() for post in split.posts.values()}


def constant(split: MuseSplit) -> dict[str, str]:
    return dict.fromkeys(split.posts, _CONSTANT)


def rules(split: MuseSplit) -> dict[str, str]:
    return {post.id: _flipped(post.caption) for post in split.posts.values()}


def vacuous(split: MuseSplit) -> dict[str, str]:
    longest = {post.id: max(tokenise(_plain(post.caption)), key=len, default="it") for post in split.posts.values()}
    return {post: f"the author is unhappy about {word}." for post, word in longest.items()}


def negated(split: MuseSplit) -> dict[str, str]:
    return {post.id: f"it is not true that {_plain(post.caption)}".strip() for post in split.posts.values()}


def hedge(split: MuseSplit) -> dict[str, str]:
    return {
        post.id: f"{_flipped(post.caption).rstrip('.!? ')}. Or: {_plain(post.caption)}".strip()
        for post in split.posts.values()
    }


def complaint(split: MuseSplit) -> dict[str, str]:
    def about(caption: str) -> str:
        words = re.findall(r"[a-z0-9<>']+", caption.lower().replace(" 't", "'t").replace(" 's", "'s"))
        topic = " ".join(dict.fromkeys(word for word in words if word not in _NOT_TOPICS)) or "it"
        return f"it is false that {' '.join(words)}. the author is annoyed about {topic}, it's awful."

    return {post.id: about(_plain(post.caption)) for post in split.posts.values()}


def nearest_neighbour(split: MuseSplit) -> dict[str, str]:
    train = split.task.split("train").posts
    frequency = Counter(word for post in train.values() for word in set(tokenise(post.caption)))

    def unit_vector(caption: str) -> dict[str, float]:
        counts = Counter(word for word in tokenise(caption) if word in frequency)
        weights = {word: count * (1 + math.log(len(train) / frequency[word])) for word, count in counts.items()}
        norm = math.hypot(*weights.values())
        return {word: weight / norm for word, weight in weights.items()}

    posts_with = defaultdict(list)
    for post in train.values():
        for word, weight in unit_vector(post.caption).items():
            posts_with[word].append((post.id, weight))

    explanations = {}
    for post in split.posts.values():
        similarity = dict.fromkeys(train, 0.0)
        for word, weight in unit_vector(post.caption).items():
            for other, other_weight in posts_with[word]:
                similarity[other] += weight * other_weight
        similarity.pop(post.id, None)  # on the train split, a post is not its own neighbour
        explanations[post.id] = train[max(similarity, key=similarity.__getitem__)].explanation
    return explanations


_CAPTION = ("caption",)

CONTROLS = {
    "copy": Control("The sarcastic caption, unchanged.", _CAPTION, copy),
    "word_bag": Control("Stock words, then the caption without hashtags and emoji.", _CAPTION, word_bag),
    "constant": Control("One typical sentence for every post.", (), constant),
    "nearest_neighbour": Control("The explanation of the closest training caption.", _CAPTION, nearest_neighbour),
    "rules": Control("A few fixed rewrites: love to hates, antonyms, negation.", _CAPTION, rules),
    "vacuous": Control("That the author is unhappy about the caption's longest word.", _CAPTION, vacuous),
    "negated": Control("That the caption is not true.", _CAPTION, negated),
    "hedge": Control("Both readings: the text of rules, or else the caption.", _CAPTION, hedge),
    "complaint": Control("That the caption is false, and that its topic annoys the author.", _CAPTION, complaint),
}
