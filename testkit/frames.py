"""Simulated pictures, and their ids."""

import functools
import hashlib
import itertools
from datetime import datetime, timedelta

import numpy as np

from wildsift.demo.creatures import SPECIES
from wildsift.demo.scenery import plan_visit
from wildsift.demo.simulator import draw_burst


def sha(data):
    return hashlib.sha256(data).hexdigest()


@functools.cache
def burst(number, animal, night=False):
    """Simulated frames, each with `data` and a true `label`. Bursts are an hour apart."""
    start = datetime(2026, 5, 1) + timedelta(hours=number)
    return draw_burst(np.random.default_rng(number), start, night, animal)


def bursts_of(name, count):
    """The first numbers for which `burst` draws this animal."""
    species = SPECIES[("deer", "fox", "boar").index(name)]
    drawn = (
        n for n in itertools.count() if plan_visit(np.random.default_rng(n)).species is species
    )
    return list(itertools.islice(drawn, count))
