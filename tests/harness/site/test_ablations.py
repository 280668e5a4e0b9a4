from pathlib import Path

import isicbench
from helpers import cli, control_texts, file_entry


def test_a_board_shows_the_gains_and_the_reward_beside_an_entry(open_page, barriers, shapes_drawn, tmp_path):
    options = {"seed": 1, "ablate": "partition", "out": "submissions/mine.jsonl", "trained_against": "solved"}
    gain = isicbench.run("s1_c_h", "isic-puzzles-mini", **options).result.ablations["partition"]["solved"]
    file_entry(Path(), "plain", control_texts("isic-puzzles-mini", "oracle"))
    cli("leaderboard", "build")
    folder = tmp_path / "leaderboard/site/isic-puzzles-mini"
    interval = f"{gain.low:.2f} to {gain.high:.2f}"

    table = open_page(folder / "index.html")
    assert table.locator(".gain").all_inner_texts() == [f"its partition adds {gain.value:.2f} ({interval})"]
    assert "trained against solved" in table.locator("tr", has=table.locator(".gain")).inner_text()
    assert not open_page(folder / "easy.html").locator(".gain").count()
    page = open_page(folder / "entries/s1_c_h.html")
    expected = f"partition: solved {gain.first:.2f} {gain.second:.2f} {gain.value:.2f} {interval} {gain.p:.4f}"
    assert page.locator("#ablations tbody tr").first.inner_text().split() == expected.split()
    assert not barriers(page)
    assert not open_page(folder / "entries/plain.html").locator("#ablations").count()
