from typing import get_args

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, ndtr

from wildsift.core.terms import Method, Strategy
from wildsift.learning.species import sound
from wildsift.learning.species.prior import Prior
from wildsift.learning.species.sound import SpeciesModel

# Each axis of a toy embedding is one kind of sound. The prior knows the first four.
TIT, WARBLER, OWL, VOICE, FROG, WIND = range(6)
NAMES = ["Parus major", "Curruca undata", "Strix aluco"]
PRIOR = Prior(2, {n: i for i, n in enumerate(NAMES)}, 12 * np.eye(6)[:4], np.full(4, -9.0), VOICE)


def sounds(*kinds, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.02, (len(kinds), 12))
    return (np.tile(np.eye(6)[list(kinds)], 2) + noise).astype(np.float16)


def fitted(labelled, method="default"):
    vectors = sounds(*(kind for kind, _ in labelled), seed=1)
    return SpeciesModel(method, vectors, [set(names) for _, names in labelled], PRIOR)


def detected(model, *kinds):
    return [list(found) for found in model.detect(sounds(*kinds))]


def test_the_prior_detects_before_any_label():
    assert detected(fitted([]), TIT, OWL, WIND, VOICE) == [["Parus major"], ["Strix aluco"], [], []]
    assert detected(fitted([], "paper"), TIT) == [[]]


def test_a_call_in_one_window_counts_in_full():
    both, model = sounds(TIT), fitted([])
    one = np.hstack([sounds(WIND)[:, :6], both[:, 6:]])
    assert model.detect(one)[0] == pytest.approx(model.detect(both)[0], abs=0.03)


@pytest.mark.parametrize("method", get_args(Method))
def test_labels_add_a_new_species(method):
    model = fitted([(FROG, ["Hyla arborea"]), (WIND, [])] * 3, method)
    assert detected(model, FROG, WIND) == [["Hyla arborea"], []]


def test_one_label_silences_a_false_detection_and_spares_other_species():
    assert detected(fitted([(OWL, [])]), OWL, TIT) == [[], ["Parus major"]]


def test_a_species_named_at_the_site_needs_less_evidence():
    faint = (0.7 * sounds(TIT) + sounds(WIND)).astype(np.float32)
    assert fitted([]).detect(faint) == [{}]
    assert list(fitted([(TIT, ["Parus major"])]).detect(faint)[0]) == ["Parus major"]


def test_an_older_name_takes_over_only_where_the_model_agrees():
    labels = [{"Sylvia undatus"}]
    assert PRIOR.renamed(sounds(WARBLER), labels).rows["Sylvia undatus"] == WARBLER
    assert PRIOR.renamed(sounds(FROG), labels).rows == PRIOR.rows
    assert detected(fitted([(WARBLER, ["Sylvia undata"])]), WARBLER) == [["Sylvia undata"]]


@pytest.mark.parametrize("strategy", get_args(Strategy))
@pytest.mark.parametrize("method", get_args(Method))
@pytest.mark.parametrize("labelled", [[], [(WIND, [])], [(TIT, ["Parus major"])]])
def test_every_strategy_picks_all_but_speech(method, strategy, labelled):
    model, rng = fitted(labelled, method), np.random.default_rng(0)
    picks = model.pick(sounds(VOICE, TIT, WIND, VOICE, FROG), 5, sounds(OWL), strategy, rng)
    assert sorted(index for index, _ in picks) == [1, 2, 4]
    assert all(0 <= value <= 1 for _, value in picks)
    assert model.pick(sounds(VOICE), 1, sounds(), strategy, rng) == []
    assert model.pick(sounds(), 1, sounds(), strategy, rng) == []


def test_emoc_takes_the_greatest_expected_change_summed_over_species():
    """Against refitting the process for each answer about each species."""
    rng = np.random.default_rng(3)
    vectors = (rng.random((14, 12)) * np.tile([1, 1, 1, 0, 1, 1], 2)).astype(np.float32)
    labels = [{NAMES[0]}, {NAMES[1], NAMES[2]}, set(), {NAMES[0]}]
    unit = PRIOR.embeddings(vectors) / np.linalg.norm(PRIOR.embeddings(vectors), axis=1)[:, None]
    kernel = np.exp(-cdist(unit, unit, "sqeuclidean") / (2 * sound.BANDWIDTH**2))
    prior = 2 * expit(sound.SOFTENING * PRIOR.log_odds(vectors, NAMES)) - 1
    targets = np.array([[1 if name in label else -1 for name in NAMES] for label in labels])

    def fit(rows, targets):
        noisy = kernel[np.ix_(rows, rows)] + sound.NOISE * np.eye(len(rows))
        weights = kernel[:, rows] @ np.linalg.inv(noisy)
        return prior + weights @ (targets - prior[rows]), 1 - (weights * kernel[:, rows]).sum(1)

    mean, variance = fit([0, 1, 2, 3], targets)
    changes = np.zeros(10)
    for row in range(4, 14):
        for answer in (-1, 1):
            refitted, _ = fit([0, 1, 2, 3, row], np.vstack([targets, [answer] * 3]))
            chance = ndtr(answer * mean[row] / np.sqrt(variance[row]))
            changes[row - 4] += chance @ np.abs(refitted - mean).mean(axis=0)
    model = SpeciesModel("default", vectors[:4], labels, PRIOR)
    [(index, value)] = model.pick(vectors[4:], 1, vectors[:0], "emoc", rng)
    assert index == changes.argmax()
    assert value / (1 - value) == pytest.approx(changes.max(), rel=1e-3)


def test_emoc_avoids_what_is_already_asked():
    pool, rng = sounds(TIT, TIT, OWL, OWL), np.random.default_rng(0)
    assert fitted([]).pick(pool, 1, sounds(TIT), "emoc", rng)[0][0] in (2, 3)
    assert fitted([]).pick(pool, 1, sounds(OWL), "emoc", rng)[0][0] in (0, 1)


def test_suggestions_hold_the_likeliest_species_but_not_their_order(monkeypatch):
    monkeypatch.setattr(sound, "SUGGESTIONS", 2)
    both = sounds(OWL)[0] + 0.8 * sounds(TIT)[0]
    assert fitted([]).suggest(both) == ["Parus major", "Strix aluco"]


def test_past_the_limit_a_rare_species_keeps_its_old_labels(monkeypatch):
    monkeypatch.setattr(sound, "MAX_LABELS", 40)
    model = fitted([(FROG, ["Hyla arborea"])] * 3 + [(TIT, ["Parus major"]), (WIND, [])] * 200)
    assert len(model._labels) == 40
    assert detected(model, FROG, TIT, WIND) == [["Hyla arborea"], ["Parus major"], []]
