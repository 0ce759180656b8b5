"""How often a species is named rightly, from random visits that people named blind."""

from scipy.special import betaincinv

_TAIL = 0.025


def precision(right: int, answered: int) -> tuple[float, float, float]:
    """The share that is right, and the ends of its exact 95% interval (Clopper and Pearson)."""
    wrong = answered - right
    low = betaincinv(right, wrong + 1, _TAIL) if right else 0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong else 1
    return right / answered, float(low), float(high)
