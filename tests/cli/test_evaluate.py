import json
from xml.etree import ElementTree

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from filterd import read_index
from filterd.evaluation.figures import area_above_roc
from tests.learning.invented import invent


def write_corpus(folder, size):
    rows = []
    for number in range(size):
        label = "spam" if number % 2 else "ham"
        (folder / label).mkdir(exist_ok=True)
        (folder / label / f"{number:05}.eml").write_bytes(invent(label == "spam", number))
        rows.append(f"{label}\t{label}/{number:05}.eml\n")
    (folder / "index.tsv").write_text("".join(rows))
    return folder / "index.tsv"


def figures(site, *arguments):
    return [json.loads(line) for line in site.run("evaluate", *arguments, "--json").stdout.splitlines()]


def test_the_area_above_the_curve_is_scikit_learns():
    dice = np.random.default_rng(0)
    spam = dice.random(200) < 0.4
    scores = (dice.normal(size=200) + spam).round(1)
    assert area_above_roc(scores, spam) == pytest.approx(100 - 100 * roc_auc_score(spam, scores))


def test_its_scores_are_those_of_a_live_filter(install, make_filter, tmp_path):
    index, site, live = write_corpus(tmp_path, 40), install(), make_filter()
    printed = site.run(
        "evaluate", index, "--scores", tmp_path / "scores", "--charts", tmp_path / "charts"
    ).stdout
    expected = []
    for spam, path in read_index(index):
        result = live.check(path.read_bytes()).verdict.mildest
        expected.append(f"{'spam' if spam else 'ham'}\t{result.score}\t{result.label}")
        live.learn(path.read_bytes(), spam=spam)
    assert (tmp_path / "scores").read_text().splitlines() == expected
    assert all(name in printed for name in ("1-ROCA", "ham junked", "spam missed", "logistic"))
    assert [path.name for path in site.folder.iterdir()] == ["config.yaml"]
    for name, curves in ("roc.svg", 1), ("learning.svg", 3):
        assert len(ElementTree.parse(tmp_path / "charts" / name).findall("{*}polyline[@points]")) == curves


def test_folders_can_be_split(install, tmp_path):
    write_corpus(tmp_path, 100)
    parts = figures(install(), "--ham", tmp_path / "ham", "--spam", tmp_path / "spam", "--split", "60/10/30")
    assert [(part["part"], part["ham_delivered"], part["spam_junked"]) for part in parts] == [
        ("validation", 5, 5),
        ("test", 15, 15),
    ]
    assert parts[1]["rates"]["precision"] == parts[1]["rates"]["recall"] == 100


def test_without_feedback_nothing_is_learned(install, tmp_path):
    [found] = figures(install(), write_corpus(tmp_path, 240), "--feedback", "none")
    assert "logistic" not in found["voters"]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--feedback", "reports"], "the first 1,000 are only learned"),
        (["--split", "80/30"], "such as 60/20/20"),
        (["--ham", "."], "either an INDEX"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(install, tmp_path, arguments, complaint):
    done = install().run("evaluate", write_corpus(tmp_path, 4), *arguments, check=False)
    assert done.returncode
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("feedback", "judged", "limits"),
    [
        ("full", 6046, {"1-ROCA": 0.092, "ham junked": 0.2, "spam missed": 23}),
        ("spam-only", 5046, {"1-ROCA": 0.4, "ham junked": 0.35, "spam missed": 17}),
    ],
)
def test_accuracy_on_the_spamassassin_corpus_does_not_slip(install, corpus, feedback, judged, limits):
    [found] = figures(install(), corpus("spamassassin") / "index.tsv", "--feedback", feedback)
    assert (
        sum(found[cell] for cell in ("ham_delivered", "ham_junked", "spam_missed", "spam_junked")) == judged
    )
    assert {name: found["rates"][name] for name in limits if found["rates"][name] > limits[name]} == {}
