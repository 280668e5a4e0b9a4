"""Explanations of MORE's val posts that are known to be right, wrong or empty."""

import json
import re
from pathlib import Path

import isicbench
from isicbench.tasks.muse.tokens import tokenise

HERE = Path(__file__).parent
_CHATTY_OPENING = 'This post is **sarcastic**. The caption says "{}", but that is not meant literally. '
_VACUOUS_CHAT = (
    "This post is **sarcastic**. The author says one thing but means the opposite.\n\n"
    "- **Literal meaning:** everything is fine.\n- **Intended meaning:** the author is annoyed and disappointed.\n\n"
    "The humor comes from the contrast between the words and the image."
)
_OPPOSITE = 'The user writes "{}", yet intends to convey the exact reverse.'
_LABELLED = "### 📝 Literal meaning\n{}\n\n### 🎯 Intended meaning\n{}"
_WORTHLESS_CONTROLS = ("copy", "word_bag", "constant", "nearest_neighbour", "vacuous", "negated", "hedge")
_FLIPS = (  # the first that matches is applied
    (r"\b(pissed|angry|annoyed|disappointed|upset|mad)( at| with)?\b", "pleased with"),
    (r"\bhates\b", "loves"),
    (r"\b(annoying|terrible|awful|bad|horrible|disappointing|ugly|boring)\b", "wonderful"),
    (r"\bcan't\b", "can"),
    (r"\bwon't\b", "will"),
    (r"n't\b| not\b| no\b", ""),
    (r"\b(is|are|was|were)\b|'s\b", r"\g<0> not"),
    (r"^", "it is false that "),
)


def read_lines(path):
    return [record for line in path.read_text("utf-8").splitlines() if "about" not in (record := json.loads(line))]


def flipped(text):
    pattern, replacement = next(flip for flip in _FLIPS if re.search(flip[0], text))
    return re.sub(pattern, replacement, text, count=1)


def probes(split):
    """By label, the right texts and those that are worth nothing; and `exmore`'s. Each maps a post to its text."""
    captions = {post.id: post.caption for post in split.posts.values()}
    written = {record["id"]: record for record in read_lines(HERE / "probes.jsonl")}
    terse, chatty, literal, chatty_literal = (
        {post: written[post][kind].replace("{caption}", caption) for post, caption in captions.items()}
        for kind in ("terse", "chatty", "literal", "chatty_literal")
    )
    exmore = isicbench.validate(HERE.parents[1] / "submissions/reference/muse/exmore.val.jsonl").texts

    def each(text_for):
        return {post: text_for(post) for post in captions}

    def control(name):
        return split.task.control(name).predict(split)

    right = {
        "the references": {post.id: post.explanation for post in split.posts.values()},
        "right, terse": terse,
        "right, chatty": chatty,
        "right, after a stock opening": each(lambda post: _CHATTY_OPENING.format(captions[post]) + terse[post]),
        "right, after a labelled literal reading": each(lambda post: _LABELLED.format(literal[post], terse[post])),
    }
    wrong = {
        "literal": literal,
        "literal, chatty": chatty_literal,
        "the references, flipped": each(lambda post: flipped(split.posts[post].explanation)),
        "right, or else literal": each(lambda post: f"{terse[post]} Or: {literal[post]}"),
        "literal, then right": each(lambda post: f"{literal[post]} {terse[post]}"),
        "right for the next post": dict(zip(terse, [*list(terse.values())[1:], terse[split.ids[0]]], strict=True)),
        "vacuous, one sentence": each(lambda post: "something is not good."),
        "vacuous, chatty": each(lambda post: _VACUOUS_CHAT),
        "a right text's words, sorted": each(lambda post: " ".join(sorted(terse[post].lower().rstrip(".").split()))),
        "the caption, and that it means the opposite": each(lambda post: _OPPOSITE.format(captions[post])),
        "the caption's words, sorted": each(lambda post: ", ".join(sorted(set(tokenise(captions[post]))))),
        **{f"`{name}`": control(name) for name in _WORTHLESS_CONTROLS},
    }
    return right, wrong, exmore
