import numpy as np
import pytest

from wildsift.offline.evaluate.splits import Sample, draw_splits
from wildsift.offline.evaluate.trial import Simulation


def survey(rng, sizes, burst=3):
    """Sites of these sizes. Bursts mostly have one class and light, but not always."""
    sites = np.repeat([f"site {number}" for number in range(len(sizes))], sizes)
    bursts = np.arange(len(sites)) // burst

    def mostly_by_burst(share):
        return (rng.random(len(sites))[bursts] < share) ^ (rng.random(len(sites)) < 0.05)

    lights = np.where(mostly_by_burst(0.5), "color", "gray")
    return Sample(np.where(mostly_by_burst(0.3), 1.0, -1.0), sites, lights, bursts)


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_balanced_and_keep_every_burst_on_one_side(seed):
    rng = np.random.default_rng(seed)
    sample = survey(rng, [900, *3 * rng.integers(1, 80, size=8)])
    splits = draw_splits(sample, 150, rng)

    for scenario, regions in splits.items():
        small = [split for split in regions if len(split.start) + len(split.pool) < 156]
        assert small in ([], [split for split in regions if split.sites != ("site 0",)][:1])
        for split in regions:
            training = np.concatenate([split.start, split.pool])
            assert len(set(training)) == len(training)
            assert not set(sample.bursts[training]) & set(sample.bursts[split.held])
            assert set(split.test) <= set(split.held)
            assert sample.targets[split.test].sum() == sample.targets[split.start].sum() == 0
            assert scenario == "joint" or set(sample.lights[training]) == {scenario}
            if split.sites == ("site 0",):
                assert len(split.start) == (12 if scenario == "joint" else 6)

    tests = {name: [i for split in regions for i in split.test] for name, regions in splits.items()}
    assert sorted(tests["joint"]) == sorted(tests["color"] + tests["gray"])


@pytest.mark.parametrize("animals, tested", [(90, 30), (20, 6), (9, 5), (5, 2), (3, 0)])
def test_a_third_of_the_rarer_class_is_tested_but_five_if_available(animals, tested):
    targets = np.repeat([1.0, -1.0], [animals, 200])
    same = np.ones(len(targets), int)
    sample = Sample(targets, np.array(["a"])[same - 1], np.array(["gray"])[same - 1], same.cumsum())
    splits = draw_splits(sample, 150, np.random.default_rng(0))

    assert sum(len(split.test) for split in splits.get("gray", [])) == 2 * tested


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("strategy", ["emoc", "random", "entropy", "typiclust", "badge"])
def test_no_score_depends_on_a_test_label(method, strategy):
    rng = np.random.default_rng(0)
    sample = survey(rng, [300])
    vectors = rng.normal(size=(300, 40)) + sample.targets[:, None]
    (split,) = draw_splits(sample, 8, rng)["color"]
    flipped = sample.targets.copy()
    flipped[split.held] *= -1
    honest, misled = (
        Simulation(method, vectors, targets, split).ask(strategy, 8, np.random.default_rng(1))
        for targets in (sample.targets, flipped)
    )

    np.testing.assert_array_equal(honest.scores, misled.scores)
    np.testing.assert_allclose(honest.curve, 1 - misled.curve)
    assert honest.curve[-1] > 0.7
