"""The speaker whose listener is a model of its own."""

import itertools
import shutil
from pathlib import Path

import pytest
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression

import isicbench
from helpers import cli, values
from isicbench import load_task
from isicbench.tasks.isic.shapes import ShapesTask
from isicbench_systems.isic.listener import Listener
from isicbench_systems.isic.logistic import Labelled, Probes, fit_probes


def test_the_probes_are_logistic_regressions_on_the_labelled_images_alone():
    torch.manual_seed(0)
    features = torch.randn(400, 5)
    truth = (features[:, :2] + torch.randn(400, 2) > 0.5).float()
    known = torch.ones(400, 2)
    known[200:, 1] = truth[200:, 1] = 0
    data = Labelled(features, truth, known)
    probes, penalty = fit_probes(data, data, [1000.0, 0.1])
    assert penalty == 0.1
    for column, rows in enumerate((400, 200)):
        expected = LogisticRegression(C=10).fit(features[:rows], truth[:rows, column]).predict_proba(features)[:, 1]
        assert probes.logits(features)[:, column].sigmoid().tolist() == pytest.approx(expected.tolist(), abs=0.01)


def test_the_posterior_is_that_of_bayes_rule():
    # A world of four kinds of image, equally common. A kind's one-hot features give its true probabilities.
    holds = torch.tensor([[0.9, 0.1, 0.6], [0.7, 0.3, 0.2], [0.2, 0.8, 0.9], [0.1, 0.9, 0.5]])
    answers = Probes(holds.logit(), torch.zeros(3), holds.mean(0))
    mentions = Probes(torch.zeros(4, 2), torch.zeros(2), torch.full((2,), 0.5))
    prior = torch.tensor([0.5, 0.3, 0.2])
    listener = Listener(answers, mentions, torch.tensor([0, 0, 1]), prior)
    in_cell, outside = holds / holds.sum(0), (1 - holds) / (1 - holds).sum(0)
    for kinds in itertools.product(range(4), repeat=3):
        joint = prior * in_cell[kinds[0]] * in_cell[kinds[1]] * outside[kinds[2]]
        torch.testing.assert_close(listener.infer(torch.eye(4)[list(kinds)], 2, True).posterior, joint / joint.sum())
    # Where the partition tells nothing, it says what is most notable on the likeliest issue.
    unsure = listener.infer(torch.eye(4)[[3, 0]], 1, by_value=False)
    assert (unsure.posterior.tolist(), int(unsure.utility.argmax())) == (pytest.approx([0.8, 0.2]), 1)


@pytest.mark.slow
def test_it_learns_the_shapes_predicts_without_the_reader_and_explains(shapes_drawn, open_page, monkeypatch):
    isicbench.train("s1_c_listener", "isic-shapes", seed=1)
    item = "test/0007.png#color"
    with monkeypatch.context() as patch:
        patch.setattr(ShapesTask, "language", property(lambda task: pytest.fail("the reader was used")))
        out = isicbench.run("s1_c_listener", "isic-shapes", seed=1, metrics=None).out
        caption = cli("explain", item, "--system", "s1_c_listener", "--task", "isic-shapes", "--seed", 1).stdout.strip()
    scores = values(isicbench.score(out))
    assert min(scores["accuracy"], scores["alignment_f1"]) > 99
    assert caption == isicbench.validate(out).texts[item]
    page = open_page(Path("explanation.html").absolute())
    (colour,) = load_task("isic-shapes").split().true_values("test/0007.png", "color")
    assert page.locator("tr.chosen th").all_inner_texts() == [f"color: {colour}", caption]


@pytest.mark.slow
def test_it_learns_a_task_from_tables_with_the_real_encoders():
    cli("new-task", "own")
    scores = values(isicbench.run("s1_c_listener", "own").result)
    assert min(scores["accuracy"], scores["alignment_f1"]) > 75


@pytest.mark.slow
def test_it_captions_a_users_own_birds_without_training(real_data, monkeypatch, tmp_path):
    pictures = load_task("isic-cub50").split("val").pictures()
    for folder, species in (("cell", ["Indigo_Bunting"]), ("others", ["Cardinal", "American_Crow", "Yellow_breasted"])):
        Path(folder).mkdir()
        for name in species:
            for picture in [one for one in pictures if one.path.name.startswith(name)][: 3 // len(species)]:
                shutil.copy(picture.path, folder)
    monkeypatch.setenv("ISICBENCH_HOME", str(tmp_path / "empty"))
    target = min(Path("cell").iterdir())
    said = cli("caption", target, "--cell", "cell", "--others", "others", "--system", "s1_c_listener_value")
    assert said.stdout.startswith("this bird has a blue ")
    assert "trained first" not in said.stderr
    assert "warning" not in said.stderr

    next(Path("others").glob("Cardinal*")).unlink()
    Path("red").mkdir()
    for picture in [one for one in pictures if one.path.name.startswith("Cardinal")][:6]:
        shutil.copy(picture.path, "red")
    misfit = cli("caption", target, "--cell", "red", "--others", "others", "--system", "s1_c_listener_value")
    assert misfit.stdout.startswith("this bird has a red ")
    assert "Check that the target belongs with them" in misfit.stderr


def test_the_seed_of_shipped_weights_is_named(shapes_drawn):
    assert "weights: shipped for isic-cub50, shipped for isic-shapes with --seed 1\n" in cli("systems").stdout
    Image.new("RGB", (8, 8)).save("post.png")
    refusal = cli("sarcasm", "post.png", "so much fun", "--seed", 1, status=3).stderr
    assert "seed 1). The shipped weights need --seed 0" in refusal
