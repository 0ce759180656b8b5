"""Simulated pictures, and their ids."""

import functools
import hashlib
from datetime import datetime, timedelta

import numpy as np

from wildsift.demo.simulator import draw_burst


def sha(data):
    return hashlib.sha256(data).hexdigest()


@functools.cache
def burst(number, animal, night=False):
    """Simulated frames, each with `data` and a true `label`. Bursts are an hour apart."""
    start = datetime(2026, 5, 1) + timedelta(hours=number)
    return draw_burst(np.random.default_rng(number), start, night, animal)
