"""Random questions, apart from the model's own picks, and the miss rates that follow from them."""

from collections.abc import Collection

import numpy as np

from wildsift.core.terms import DAY, TARGETS, Light
from wildsift.learning.audit import Audit, Census, animal_bursts_missed, draw, share_with_animal
from wildsift.station.db import audits, frames
from wildsift.station.db.store import Store

QUESTIONS_PER_AUDIT = 4
AUDITS_A_WEEK = 1  # At least, however little else is asked.
_SHARE_DAYS = 90  # So that a long quiet time does not stand in for the audits of a busy one.


def audits_due(store: Store, camera: str, light: Light | None) -> int:
    since = store.clock() - _SHARE_DAYS * DAY
    times = [one.drawn_at for one in audits.draws(store, camera, light) if one.drawn_at > since]
    share = round(audits.other_questions(store, camera, light, since) / QUESTIONS_PER_AUDIT)
    this_week = sum(time > store.clock() - 7 * DAY for time in times)
    return max(share - len(times), AUDITS_A_WEEK - this_week)


def draw_audit(
    store: Store, camera: str, light: Light | None, rng: np.random.Generator
) -> int | None:
    """Record one draw and return its frame, unless its list is too short for another."""
    lengths, draws = audits.lengths(store, camera, light), audits.draws(store, camera, light)
    earlier = {name: [one.population for one in draws if one.list == name] for name in lengths}
    # Misses hide among the discards, so those get two draws in three.
    due = min(2 * len(earlier["bursts"]) + 1, lengths["discards"])
    name: audits.List = "discards" if len(earlier["discards"]) < due else "bursts"
    if len(earlier[name]) >= lengths[name]:
        return None
    place, chance = draw(earlier[name], lengths[name], rng)
    n = audits.member(store, camera, light, name, place)
    if name == "bursts":
        members = frames.of_burst(store, n)
        n, chance = members[rng.integers(len(members))].n, chance / len(members)
    audits.add(store, camera, light, name, n, chance)
    return n


def audit_findings(
    store: Store, camera: str, light: Light | None, slips: Collection[int], careless: bool
) -> dict[str, object]:
    """A model report's audit fields, as of the newest audit that has its answer.

    "Empty" counts as "unsure" in the bursts of `slips`, and everywhere if labels are `careless`.
    """
    rows = [one for one in audits.draws(store, camera, light) if one.label]
    answers: dict[str, list[Audit]] = {"bursts": [], "discards": []}
    for row in rows:
        animal = TARGETS[row.label] > 0 if row.label in TARGETS else None
        if not animal and (careless or row.burst in slips):
            animal = None
        answers[row.list].append(Audit(row.population, animal))
    if not answers["discards"]:
        return {"audits": len(rows)}
    newest = rows[-1]
    animal_bursts = audits.animal_bursts(store, camera, light, newest.drawn_at)
    census = Census(
        newest.bursts, animal_bursts, newest.discards, newest.discarded_bursts, newest.longest_burst
    )
    missed = animal_bursts_missed(answers["discards"], answers["bursts"], census)
    rates = {
        "animals_missed": missed,
        "discards_with_animal": share_with_animal(answers["discards"]),
    }
    # An estimate leaves "unsure" out, as if those frames were like the rest. These are not.
    doubted = careless or any(row.burst in slips for row in rows if row.list == "discards")
    unknown = {"estimate": None} if doubted else {}
    return {"audits": len(rows)} | {name: rate._asdict() | unknown for name, rate in rates.items()}
