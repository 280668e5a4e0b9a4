import numpy as np
import pytest

import isicbench
from helpers import EXAMPLE, example_texts, values
from isicbench import InputError, load_task, score_texts


def test_score_texts_gives_the_scores_of_score_and_each_texts_own():
    posts = list(load_task("muse-mini").split().posts.values())[::-1]
    texts = [example_texts()[post.id] for post in posts]
    columns = texts, [post.explanation for post in posts], [post.caption for post in posts]
    scored = score_texts(*columns, "lexical")
    assert scored.scores == pytest.approx(values(isicbench.score(EXAMPLE, metrics="lexical")))
    for place in (0, 2, 11):
        alone = isicbench.score({posts[place].id: texts[place]}, metrics="rewrite,rougeL", partial=True)
        assert {name: scored.items[name][place] for name in alone.scores} == values(alone)


def test_any_iterable_of_strings_will_do():
    scored = score_texts(np.array(["", "a cat \ud83d"]), iter(["a dog", "a cat"]), metrics=["rouge1"])
    assert scored.items == {"rouge1": [0, 100]}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["a"], ["a", "b"]), "1 predictions, 2 references"),
        (([], []), "lists are empty"),
        ((np.array([["a"]]), ["b"]), "predictions must be a list of strings"),
        (("ab", "cd"), "predictions must be a list of strings"),
        ((["a", None], ["a", "b"]), r"predictions\[1\] must be a string, but is of type NoneType"),
        ((["a"], [["a", 1]]), r"references\[0\]\[1\] must be a string, but is of type int"),
        ((["a"], [[]]), r"references\[0\] is blank"),
        ((["a"], [" "]), r"references\[0\] is blank"),
        ((["a"], ["b"], None, "rougeL,rewrite"), "Pass those texts as `sources`"),
    ],
)
def test_bad_lists_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        score_texts(*arguments)
