import numpy as np

from wildsift.learning.kernel import Gaussian
from wildsift.offline.evaluate.trial import _Table


def test_the_table_gives_the_kernels_values_for_training_and_held_out_frames():
    rng = np.random.default_rng(0)
    vectors, kernel, training = rng.normal(size=(900, 8)).astype(np.float32), Gaussian(3), 600
    table, rows = _Table(kernel, vectors, training), np.arange(900, dtype=np.float32)[:, None]

    for count in (1, 5, 400, 5):  # Labelled frames, of which some have been met before.
        known = rng.permutation(training)[:count]
        for frames in rng.permutation(training), training + rng.permutation(300)[:70]:
            expected = kernel(vectors[frames], vectors[known])
            np.testing.assert_allclose(table(rows[frames], rows[known]), expected, atol=1e-5)
