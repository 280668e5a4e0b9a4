import json

import numpy as np
import pytest
from hypothesis import given, strategies as st
from pycocoevalcap.cider.cider import Cider as CocoCider

import isicbench
from helpers import control_texts, values
from isicbench import load_task
from isicbench.metrics.isic.truth import ClaimTruth
from isicbench.metrics.lexical import cider
from isicbench.metrics.lexical.cider import Cider, tokenise
from isicbench.reports.papers import stored_controls


@pytest.mark.parametrize("task", ["isic-cub", "isic-cub50"])
def test_the_gold_captions_score_as_the_authors_classifier_says(real_data, gold, task):
    expected = json.loads((gold / "expected.json").read_text())["cub_test_s0_captions.json"]
    # The larger task is inferred.
    result = isicbench.score(gold / "cub_test_s0_captions.json", None if task == "isic-cub" else task)
    assert (result.task, result.items) == (task, expected[task]["items"])
    for name, value in expected[task]["scores"].items():
        assert result.scores[name].value == pytest.approx(value, abs=expected["tolerance"])
    if task == "isic-cub":
        cider = expected["cider"]
        assert result.scores["cider"].value == pytest.approx(cider["value"], abs=cider["tolerance"])


_SHAPES = load_task("isic-shapes")


def test_a_worked_example():
    split = load_task("isic-shapes").split()
    image = split.images[0]
    (color,), (shape,), (size,), _ = split.labels[image].values()
    wrong_color, wrong_size = "red" if color != "red" else "blue", "small" if size == "large" else "large"
    texts = {f"{image}#color": f"a {color} or {wrong_color} {shape}", f"{image}#pattern": f"a {wrong_size} thing"}
    chance = np.mean([labels["color"][0] in (color, wrong_color) for labels in split.labels.values()]) / 2
    expected = {
        "alignment_p": 100 / 3,
        "alignment_r": 50,
        "alignment_f1": 40,
        "coverage_p": 100,
        "coverage_r": 75,
        "coverage_f1_size": 100,
        "coverage_f1_pattern": 0,
        "accuracy": 25,
        "answered": 50,
        "false_claims": 50,
        "resolution": 100 * ((1 - 2 * chance) / 3 - 0.01) / 2,  # three claims; then a false one on another issue
    }
    assert values(isicbench.score(texts, partial=True, metrics=list(expected))) == pytest.approx(expected, abs=1e-5)


@pytest.mark.slow
@given(st.data())
def test_a_false_claim_always_costs(data):
    split = _SHAPES.split("val")
    item = data.draw(st.sampled_from(split.ids))
    every = [(issue, value) for issue, own in _SHAPES.values.items() for value in own]
    false = data.draw(
        st.sampled_from([one for one in every if one[1] not in split.labels[split.unit_of(item)][one[0]]])
    )
    before = data.draw(st.sets(st.sampled_from([one for one in every if one != false])))

    def resolution(claims):
        metric, text = ClaimTruth(split), "; ".join(value for _, value in sorted(claims))
        return metric.reduce(metric.rows([split.unit_of(item)], {item: text})[0])["resolution"]

    assert resolution({*before, false}) < resolution(before)


def test_a_false_claim_on_the_asked_part_costs_as_one_on_another(real_data):
    split = load_task("isic-cub50").split()
    item, image = next(
        (item, image)
        for item, image, issue in split.pairs()
        if issue == "has_bill_color" and split.labels[image].get("has_bill_length") == ["shorter_than_head"]
    )
    color = split.true_values(image, "has_bill_color")[0]
    texts = f"a {color} bill", f"a short {color} bill", f"a long {color} bill", f"a {color} bill and purple eyes"
    alone, true, false, elsewhere = (
        values(isicbench.score({item: text}, partial=True))["resolution"] for text in texts
    )
    assert alone == true > 2 * false == 2 * elsewhere


def test_cider_equals_the_coco_code_and_ignores_the_other_items():
    split = load_task("isic-shapes").split("val")
    captions = {image: split.captions(split.images[number // 2])[1] for number, image in enumerate(split.images)}
    captions[split.images[0]], captions[split.images[1]] = "", "red red red"
    texts = {item: captions[image] for item, image, _ in split.pairs()}
    references = {image: [" ".join(tokenise(text)) for text in split.captions(image)] for image in split.images}
    _, expected = CocoCider().compute_score(references, {image: [text] for image, text in captions.items()})
    assert Cider(split).rows(split.images, texts)[:, 0] == pytest.approx(expected, abs=1e-9)
    assert Cider(split).rows(split.images[5:6], texts)[0, 0] == pytest.approx(expected[5], abs=1e-9)


def test_cider_is_the_same_in_chunks_and_no_chunk_holds_many_texts(monkeypatch):
    split, held, tf_idf = load_task("isic-shapes").split("val"), [], cider._tf_idf
    texts = {item: f"{text} {item[4:]} " * 3 for item, text in control_texts("isic-shapes", "human", "val").items()}
    whole = Cider(split).rows(split.images, texts)
    monkeypatch.setattr(cider, "_CHARACTERS_AT_ONCE", sum(map(len, texts.values())) // 4)
    monkeypatch.setattr(cider, "_tf_idf", lambda all_, of: held.append(len(all_) - len(of)) or tf_idf(all_, of))
    assert Cider(split).rows(split.images, texts) == pytest.approx(whole, abs=1e-12)
    assert max(held) < 0.3 * len(texts)


@pytest.mark.parametrize("task", ["isic-shapes", "isic-cub50", "isic-cub"])
def test_the_controls_show_what_each_metric_rewards(task):
    results = stored_controls(task)  # which `isicbench check` recomputes
    resolution = {name: result.scores["resolution"].value for name, result in results.items()}
    assert resolution["blind_template"] == resolution["hedge"] == 0
    assert max(resolution, key=resolution.get) == "oracle"
    assert results["oracle"].scores["accuracy"].value == 100
    assert results["describe_all"].scores["false_claims"].value == 0
    assert results["blind_template"].scores["alignment_f1"].value > 90
    assert "cider" not in results["human"].scores


def test_a_split_with_some_labels_gives_their_count(real_data):
    split = load_task("isic-cub50").split("val")
    result = isicbench.score(control_texts("isic-cub50", "oracle", "val"))
    labelled = sum(image in split.labels for image in split.units)
    assert result.labelled_units == ({"coverage": labelled, "claims": labelled} if labelled < result.units else {})
    assert result.scores["accuracy"].value == 100
