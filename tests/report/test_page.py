"""The report of each kind of study and table: its order, its numbers, and what its methods say."""

import html
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import labctl
from labctl.errors import InputError
from tests.support.commands import json_of
from tests.support.lab import do_jobs
from tests.support.studies import edit


def sections_of(path):
    """Give the text under each heading, in the page's order."""
    page = re.sub(r'src="[^"]*"', "", path.read_text(encoding="utf-8"))
    _, *parts = re.split(r"<h2[^>]*>(.*?)</h2>", page)
    texts = [" ".join(html.unescape(re.sub(r"<[^>]+>", " ", part)).split()) for part in parts]
    return dict(zip(texts[::2], texts[1::2], strict=True))


def ratings_table(observers=6, scales=("whiteness",)):
    """Ratings that fall with Duv, and do not depend on CCT."""
    cells = [range(observers), [3000, 5000], [-0.02, -0.01, 0], scales]
    table = pd.MultiIndex.from_product(cells, names=["Subj", "cct_k", "duv", "scale"]).to_frame(index=False)
    noise = np.random.default_rng(1).normal(0, 0.5, len(table))
    return table.assign(rating=4 - 100 * table.duv + noise)


def report_of_ratings(table, folder):
    table.to_csv(folder / "r.csv", index=False)
    options = ["--factor", "cct_k", "--factor", "duv", "--column", "observer=Subj"]
    json_of("report", "--ratings", folder / "r.csv", *options, "--out", folder / "r.html")
    return sections_of(folder / "r.html")


def test_ratings_open_with_the_best_condition_and_the_factor_that_matters(tmp_path):
    table = ratings_table()
    sections = report_of_ratings(table, tmp_path)
    assert list(sections) == ["Findings", "Contents", "Ratings", "Reliability", "Methods"]
    cells = table.groupby(["cct_k", "duv"]).rating
    best = cells.get_group(cells.mean().idxmax())
    low, high = stats.t.interval(0.95, len(best) - 1, best.mean(), best.sem())
    assert f"scored highest, at {best.mean():.2f} ({low:.2f} to {high:.2f})" in sections["Findings"]
    assert "depended on Duv (p < 0.001" in sections["Findings"]
    by_cct = table.groupby(["Subj", "cct_k"]).rating.mean().unstack()
    test = stats.ttest_rel(by_cct[3000], by_cct[5000])
    assert f"CCT {test.statistic**2:.2f} 1, 5 1.00 {test.pvalue:.3f}" in sections["Ratings"]
    assert "6 observers gave 36 ratings of 6 conditions" in sections["Methods"]
    assert "SIMULATED" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_many_scales_get_a_profile_and_their_names_stay_text(tmp_path):
    scales = ["寒冷-温暖", "<script>$x^$", "a long name " * 10 + "ends"]
    sections = report_of_ratings(ratings_table(scales=scales), tmp_path)
    assert "Duv clearly affected 3 of the 3 scales" in sections["Findings"]
    assert all(name in sections["The scales at a glance"] for name in scales)
    assert "<script>" not in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert {file.stem for file in tmp_path.glob("r-parts/*.svg")} == {"profile", "means", "means-2", "means-3"}
    assert set(pd.read_csv(tmp_path / "r-parts/effects.csv").scale) == set(scales)


def test_one_observer_gets_no_interval_and_no_test(tmp_path):
    sections = report_of_ratings(ratings_table(observers=1), tmp_path)
    assert "With one observer" in sections["Findings"]
    assert not re.search("Student|ANOVA", sections["Methods"] + sections["Ratings"])


def test_a_table_of_choices_gets_its_scale_matrix_and_bias(tmp_path):
    rows = [(observer, *pair) for observer in range(8) for pair in ("ab", "ba", "ac", "ca", "bc", "cb")]
    table = pd.DataFrame(rows, columns=["observer", "first", "second"])
    follows_order = np.random.default_rng(2).random(len(table)) < 0.85
    table["chosen"] = np.where(follows_order == (table["first"] < table["second"]), table["first"], table["second"])
    table.to_csv(tmp_path / "c.csv", index=False)
    json_of("report", "--choices", tmp_path / "c.csv", "--model", "bradley-terry", "--out", tmp_path / "c.html")
    sections = sections_of(tmp_path / "c.html")
    assert list(sections)[2:] == ["Choices", "The matrix of preferences", "Bias and consistency", "Methods"]
    assert "a scores highest" in sections["Findings"]
    assert "48 choices were scaled by the Bradley-Terry model" in sections["Methods"]
    matrix = pd.read_csv(tmp_path / "c-parts/choice-matrix.csv").set_index(["first", "second"])
    of_a_and_b = table[(table["first"] != "c") & (table["second"] != "c")].chosen.value_counts()
    assert matrix.loc["a", "b"][["first_chosen", "second_chosen"]].tolist() == [of_a_and_b["a"], of_a_and_b["b"]]
    with pytest.raises(InputError, match="needs --out"):
        json_of("report", "--choices", tmp_path / "c.csv")


def test_a_study_of_lights_alone_says_what_was_done_and_nothing_of_the_museum(crossed, tmp_path):
    sections = sections_of(labctl.write_report(crossed, tmp_path / "r.html"))
    titles = list(sections)
    assert titles[:3] == ["Findings", "Contents", "The scales at a glance"]
    assert titles.index("Reliability") < titles.index("Methods") < titles.index("Calibration")
    assert sections["Contents"] == " ".join(titles[2:])
    for fact in (
        "every combination of CCT (3000 and 4000 K) and illuminance (50 and 200 lx)",
        "Each light was shown alone",
        "24 scored answers from 2 simulated observers",  # of 4 lights and 2 repeats, on 2 scales
        "60 s of adaptation",
        "“cool” to “warm”; “dim” to “bright”",
    ):
        assert fact in sections["Methods"]
    assert not re.search("painting|fidelity|planckian|exhibit", " ".join(sections.values()), re.IGNORECASE)


@pytest.mark.thorough
def test_the_methods_count_only_the_observers_who_are_analysed(pairs, folder):
    study = shutil.copytree(pairs, folder)
    do_jobs(study, "run", observer="P", simulate=True, options={"pilot": True})
    edit(study / "study.toml", "[session]", '[analysis]\nexclude = ["A"]\n[session]')
    methods = sections_of(labctl.write_report(study))["Methods"]
    assert "from 1 simulated observer, in 1 session" in methods
    assert "leaves out 1 session (excluded in study.toml) and 1 session (a pilot)" in methods
    assert "2 null trials" in methods

    parts = study / "reports/simulated-report-parts"
    (parts / "mine.csv").write_text("kept")
    edit(study / "study.toml", '["A"]', '["A", "B"]')
    assert "every session is left out" in sections_of(labctl.write_report(study))["Findings"]
    assert [file.name for file in parts.iterdir() if re.match("choice|means|mine", file.name)] == ["mine.csv"]
