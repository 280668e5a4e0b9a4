import math
import warnings
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import sacrebleu
from nltk.corpus.reader.wordnet import WordNetCorpusReader
from nltk.translate.bleu_score import sentence_bleu
from nltk.translate.meteor_score import meteor_score
from rouge_score.rouge_scorer import RougeScorer

import isicbench
from helpers import EXAMPLE, cli, example_texts, values, write_jsonl
from isicbench import load_task
from isicbench.data.resources import wordnet_folder
from isicbench.metrics.lexical.meteor import load_wordnet
from isicbench.metrics.neural.pos import synonym_overlap
from isicbench.metrics.selection import select
from isicbench.tasks.muse.split import MuseSplit, Post
from isicbench.tasks.muse.tokens import tokenise


def per_item(split, texts, metrics):
    return {
        name: column
        for metric in select(split, metrics).metrics
        for name, column in metric.reduce(metric.rows(list(texts), texts)).items()
    }


def one(prediction, reference, metrics, caption=""):
    split = MuseSplit(load_task("muse-mini"), "test", [Post("1", caption, reference)], {})
    return {name: column[0] for name, column in per_item(split, {"1": prediction}, metrics).items()}


def check_against_libraries(split, texts):
    ours = per_item(split, texts, "bleu,rouge,meteor")
    references = [split.posts[post].explanation for post in texts]
    rouge, wordnet = RougeScorer(["rouge1", "rouge2", "rougeL"], use_stemmer=True), load_wordnet(wordnet_folder())
    for number, (text, reference) in enumerate(zip(texts.values(), references, strict=True)):
        expected = {name: score.fmeasure for name, score in rouge.score(reference, text).items()}
        expected["meteor"] = meteor_score([reference.split()], text.split(), wordnet=wordnet)
        with warnings.catch_warnings(action="ignore"):
            for n in range(1, 5):
                expected[f"bleu{n}"] = sentence_bleu([reference.split()], text.split(), [1 / n] * n)
        assert {name: ours[name][number] / 100 for name in expected} == pytest.approx(expected, abs=1e-12)
    corpus = values(isicbench.score(texts, metrics="corpus_bleu"))
    for n in range(1, 5):
        bleu = sacrebleu.BLEU(lowercase=True, smooth_method="none", max_ngram_order=n, force=True)
        expected = bleu.corpus_score(list(texts.values()), [references]).score
        assert corpus[f"corpus_bleu{n}"] == pytest.approx(expected, abs=1e-5)


def test_each_item_equals_the_libraries_on_the_example():
    check_against_libraries(load_task("muse-mini").split(), example_texts() | {"mini-test-01": ""})


def test_each_item_equals_the_libraries_on_real_output(real_data, gold):
    submission = isicbench.validate(gold / "muse_val_system.jsonl")
    check_against_libraries(submission.split, submission.texts)


@pytest.mark.filterwarnings("error")
def test_known_traps():
    assert one("team", "meat", "bleu")["bleu1"] == 0
    assert one("a b c x d", "a b c y d", "bleu")["bleu4"] == 0
    assert one("The", "the", "bleu")["bleu1"] == 0
    assert one("bird sings", "birds sing", "meteor")["meteor"] == pytest.approx(93.75)


def test_a_blank_text_stays_in_the_mean_and_scores_0():
    assert set(one(" \t", "it is raining", "lexical", caption="nice day").values()) == {0}
    texts = {post.id: post.explanation for post in load_task("muse-mini").split().posts.values()}
    path = write_jsonl("half.jsonl", texts | dict.fromkeys(list(texts)[:6], ""))
    assert isicbench.score(path, metrics="rougeL").scores["rougeL"].value == 50
    assert "6 of 12 texts are empty" in cli("score", path, "--metrics", "rougeL").stderr


def test_a_text_that_rouge_cannot_see_is_warned_of():
    path = write_jsonl("a.jsonl", example_texts() | {"mini-test-01": "выходной"})
    assert "1 texts have no ASCII" in cli("score", path, "--metrics", "rouge").stderr


@pytest.mark.slow
def test_parts_of_speech():
    scores = one("The car stopped.", "The old automobile and the bus stopped.", "pos")
    nouns = {name[9:]: value for name, value in scores.items() if name.startswith("pos_noun")}
    assert nouns == {"ref": 2, "gen": 1, "difference": 1, "overlap": 0, "overlap_syn": 1}
    assert (scores["pos_verb_overlap"], scores["pos_adjective_difference"]) == (1, 1)
    assert {value for name, value in scores.items() if "adverb" in name} == {0}
    assert one(" \n ", "The bus stopped.", "pos")["pos_noun_gen"] == 0


def test_synonyms_are_matched_once_each_and_as_many_as_can_be():
    wordnet = load_wordnet(wordnet_folder())
    assert synonym_overlap(["car", "car"], ["automobile"], "n", wordnet) == 1
    # Taking car–automobile first would leave motorcar without a partner.
    assert synonym_overlap(["car", "motorcar"], ["automobile", "railcar"], "n", wordnet) == 2


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It’s NOT, can't, cannot, ca n't", "it is not can not can not can not"),
        ("won't; does n't; the dog 's #bowl", "will not does not the dog's bowl"),
    ],
)
def test_rewrite_tokens(text, tokens):
    assert tokenise(text) == tokens.split()


def test_rewrite_equals_its_definition():
    split, texts = load_task("muse-mini").split(), example_texts()

    def parts(text, post):
        tokens, caption = tokenise(text), tokenise(post.caption)
        added = [pair for pair in pairwise(tokens) if pair not in list(pairwise(caption))]
        return Counter(token for token in tokens if token in caption), Counter(added)

    def f1(first, second, if_empty):
        return 2 * (first & second).total() / (first + second).total() if first or second else if_empty

    expected = []
    for post in split.posts.values():
        kept, added = parts(texts[post.id], post)
        k = f1(kept, parts(post.explanation, post)[0], 1)
        against = {j.id: math.sqrt(k * f1(added, parts(j.explanation, j)[1], 0)) for j in split.posts.values()}
        expected.append(100 * (against[post.id] - np.mean(list(against.values()))))
    assert per_item(split, texts, "rewrite")["rewrite"] == pytest.approx(expected)
    assert one("nice bad day here", "x", "copy_rate", caption="Nice day!")["copy_rate"] == 50


def test_an_unchanged_prediction_is_never_scored_twice(monkeypatch):
    scored, score = [], RougeScorer.score
    monkeypatch.setattr(RougeScorer, "score", lambda self, *pair: scored.append(pair[1]) or score(self, *pair))
    first = isicbench.score(EXAMPLE, metrics="rouge")
    assert isicbench.score(EXAMPLE, metrics="rouge") == first
    isicbench.score(example_texts() | {"mini-test-03": "new"}, metrics="rouge")
    assert scored[12:] == ["new"]


def test_the_references_themselves_score_92_on_rewrite(real_data):
    references = {post.id: post.explanation for post in load_task("muse").split().posts.values()}
    assert isicbench.score(references, metrics="rewrite").scores["rewrite"].value == pytest.approx(92, abs=0.5)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_the_lazy_index_of_wordnet_equals_the_one_that_nltk_reads(monkeypatch):
    lazy = load_wordnet(wordnet_folder())
    monkeypatch.setattr(WordNetCorpusReader, "map_wn", lambda self: None)
    eager = WordNetCorpusReader(str(wordnet_folder()), None)
    assert dict(lazy._lemma_pos_offset_map) == eager._lemma_pos_offset_map
    assert lazy.synsets("Better") == eager.synsets("Better") != lazy.synsets("qzx") == []
