import pytest

import isicbench
from helpers import EXAMPLE, example_texts, values
from isicbench import hf


@pytest.fixture(autouse=True)
def own_hf_caches(tmp_path, monkeypatch):
    import evaluate

    monkeypatch.setattr(evaluate.config, "HF_MODULES_CACHE", tmp_path / "modules")
    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path / "metrics")


def test_a_task_is_a_dataset_dict_with_images(shapes_drawn):
    shapes = hf.load_dataset("isic-shapes")
    assert shapes.num_rows == {"train": 8000, "val": 800, "test": 1600}
    row = shapes["test"][0]
    assert (row["image"].size, row["value"]["cell"][0], len(row["references"])) == ((32, 32), row["image_name"], 5)
    assert "image" not in hf.load_dataset("muse-mini", images=False)["test"].column_names


@pytest.mark.slow
def test_evaluate_gives_the_scores_of_score():
    import evaluate

    test, metric = hf.load_dataset("muse-mini")["test"], evaluate.load(hf.MUSE_METRICS)
    pairs = {"predictions": [example_texts()[post] for post in test["id"]], "references": list(test["explanation"])}
    scores = metric.compute(**pairs, captions=test["caption"], metrics="lexical")
    assert scores == pytest.approx(values(isicbench.score(EXAMPLE, metrics="lexical")))
    assert scores.keys() - metric.compute(**pairs, metrics="lexical").keys() == {"rewrite", "copy_rate"}
