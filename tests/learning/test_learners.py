import numpy as np
import pytest
from sklearn.naive_bayes import MultinomialNB

from filterd import JUNK_LINE, Features, Label, Message, Source, read_index
from filterd_plugins import logistic, naive_bayes
from tests.learning.invented import SPAM, Site, invent

UNSEEN = range(1000, 1020)


def blank(plugin):
    return {name: np.zeros(*array) for name, array in plugin.manifest.arrays.items()}


def test_naive_bayes_gives_scikit_learns_log_odds():
    classes = [number % 3 == 0 for number in range(30)]
    bags = [Features(Message(invent(spam, number))) for number, spam in enumerate(classes)]
    model = blank(naive_bayes)
    for bag, spam in zip(bags[:20], classes, strict=False):
        naive_bayes.retrain(bag, Label(spam), model)
    vocabulary = np.unique(np.concatenate([bag.words for bag in bags[:20]]))
    matrix = np.array([np.isin(vocabulary, bag.words) for bag in bags])
    theirs = MultinomialNB(alpha=1).fit(matrix[:20], classes[:20]).predict_joint_log_proba(matrix[20:])
    ours = [naive_bayes.log_odds(model, naive_bayes.log_ratios(model, bag.words, 1)) for bag in bags[20:]]
    assert ours == pytest.approx(theirs[:, 1] - theirs[:, 0], abs=1e-3)


@pytest.mark.parametrize("spam", [False, True])
def test_the_gradient_is_that_of_the_log_loss(spam):
    weights, values = np.random.default_rng(0).normal(size=(2, 8))

    def loss(at):
        return np.logaddexp(0, -(at @ values) if spam else at @ values)

    numerical = [(loss(weights + nudge) - loss(weights - nudge)) / 2e-6 for nudge in 1e-6 * np.eye(8)]
    assert logistic.gradient(weights @ values, values, spam) == pytest.approx(numerical, abs=1e-6)


@pytest.mark.parametrize("taught", [(), (True,), (False,)])
def test_an_untrained_or_one_sided_model_abstains(tmp_path, taught):
    site = Site(tmp_path)
    for spam in taught:
        for number in range(30):
            site.teach(invent(spam, number), spam)
    assert not {"logistic", "naive_bayes", "baseline"} & set(site.votes(invent(True, 1000)))


def test_much_spam_and_one_ham_does_not_junk_good_mail(tmp_path):
    site = Site(tmp_path)
    site.teach(invent(False, 0), False)
    for number in range(200):
        site.teach(invent(True, number), True, source=Source.IMPORT)
    assert not any(site.check(invent(False, number)).is_spam for number in UNSEEN)


@pytest.mark.parametrize(("ham", "spam"), [(5, 200), (200, 5)])
def test_a_lopsided_import_does_not_make_all_real_mail_look_like_one_class(tmp_path, corpus, ham, spam):
    rows, site = read_index(corpus("spamassassin") / "index.tsv"), Site(tmp_path)
    piles = [[path for is_spam, path in rows if is_spam == kind] for kind in (False, True)]
    for kind, count in enumerate((ham, spam)):
        for path in piles[kind][:: len(piles[kind]) // count][:count]:
            site.teach(path.read_bytes(), bool(kind), source=Source.IMPORT)
    good, bad = ([site.check(path.read_bytes()).score for path in pile[7::40]] for pile in piles)
    assert np.percentile(good, 90) < JUNK_LINE
    assert np.median(bad) > 0


def test_much_ham_and_little_spam_does_not_junk_mail_of_an_unknown_kind():
    model = blank(logistic)
    model["seen"][:] = 5000, 20
    assert logistic.classify(Features(Message(invent(False, 0))), model, False).score < JUNK_LINE / 2


@pytest.mark.parametrize(("off", "each"), [(None, 12), ("naive_bayes", 12), ("logistic", 60)])
def test_a_few_dozen_labels_separate_obvious_mail(tmp_path, off, each):
    site = Site(tmp_path, plugins={off: {"enabled": False}} if off else {}).train(each)
    for spam in False, True:
        assert [site.check(invent(spam, number)).is_spam for number in UNSEEN] == [spam] * len(UNSEEN)


def test_the_same_labels_give_the_same_model(tmp_path):
    one, other = (Site(tmp_path).train(15).simulation.model for _ in range(2))
    assert one.memory[:] == other.memory[:]


@pytest.mark.parametrize("learner", ["logistic", "naive_bayes"])
def test_an_explanation_names_the_words_that_counted(tmp_path, learner):
    site, raw = Site(tmp_path).train(24), invent(True, 1000)
    explained = site.votes(raw, explain=True)[learner]
    words = explained.vote.reasons[0]
    assert words.text == "Words that point to spam"
    assert len(set(words.evidence.split(", ")) & set(SPAM)) >= 5
    assert explained.points == site.votes(raw)[learner].points
