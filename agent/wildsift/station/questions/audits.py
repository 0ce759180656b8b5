"""Random questions, apart from the model's own picks, and the miss rates that follow from them."""

from collections.abc import Collection

import numpy as np

from wildsift.core.terms import DAY, TARGETS, Light
from wildsift.learning.audit import Audit, Census, animal_bursts_missed, draw, share_with_animal
from wildsift.station.db.store import Store

QUESTIONS_PER_AUDIT = 4
AUDITS_A_WEEK = 1  # At least, however little else is asked.
_SHARE_DAYS = 90  # So that a long quiet time does not stand in for the audits of a busy one.

# Both lists grow only at their end.
_LISTS = {
    "bursts": "frames INDEXED BY frames_leading WHERE n = burst AND camera = ?1 AND light = ?2",
    "discards": "discards WHERE camera = ?1 AND light = ?2",
}
_ORDER = {"bursts": "n", "discards": "turn"}


def audits_due(store: Store, camera: str, light: Light) -> int:
    def counts(days: float) -> tuple[int, int]:
        """Other questions, and audits."""
        scope = camera, light, store.clock() - days * DAY
        return store.value(
            "SELECT count(*) FROM questions JOIN frames USING (n) WHERE questions.camera = ?"
            " AND light = ? AND asked_at > ? AND n NOT IN (SELECT n FROM audits)",
            *scope,
        ), store.value(
            "SELECT count(*) FROM audits WHERE camera = ? AND light = ? AND drawn_at > ?", *scope
        )

    (asked, drawn), (_, drawn_this_week) = counts(_SHARE_DAYS), counts(7)
    return max(round(asked / QUESTIONS_PER_AUDIT) - drawn, AUDITS_A_WEEK - drawn_this_week)


def draw_audit(store: Store, camera: str, light: Light, rng: np.random.Generator) -> int | None:
    """Record one draw and return its frame, unless its list is too short for another."""
    lengths = {
        name: store.value(f"SELECT count(*) FROM {rows}", camera, light)
        for name, rows in _LISTS.items()
    }
    earlier: dict[str, list[int]] = {name: [] for name in _LISTS}
    for audit in store.rows(
        "SELECT * FROM audits WHERE camera = ? AND light = ? ORDER BY turn", camera, light
    ):
        earlier[audit["list"]].append(audit[audit["list"]])
    # Misses hide among the discards, so those get two draws in three.
    discards_due = len(earlier["discards"]) < min(
        2 * len(earlier["bursts"]) + 1, lengths["discards"]
    )
    name = "discards" if discards_due else "bursts"
    if len(earlier[name]) >= lengths[name]:
        return None

    place, chance = draw(earlier[name], lengths[name], rng)
    n: int = store.value(
        f"SELECT n FROM {_LISTS[name]} ORDER BY {_ORDER[name]} LIMIT 1 OFFSET ?3",
        *(camera, light, place),
    )
    if name == "bursts":
        members = store.rows("SELECT n FROM frames WHERE burst = ? ORDER BY n", n)
        n, chance = members[rng.integers(len(members))]["n"], chance / len(members)
    label, verdict = store.rows(
        "SELECT label, verdict FROM frames LEFT JOIN labels ON frame = id WHERE n = ?", n
    )[0]
    discarded_bursts, longest = store.rows(
        "SELECT count(*), coalesce(max(length), 0) FROM (SELECT count(*) AS length FROM frames"
        f" WHERE n IN (SELECT n FROM {_LISTS['discards']}) GROUP BY burst)",
        *(camera, light),
    )[0]
    store.write(
        "INSERT INTO audits VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(camera, light, name, n, chance, store.clock(), label is None and verdict == "empty"),
        *(lengths["bursts"], lengths["discards"], discarded_bursts, longest),
    )
    return n


def audit_findings(
    store: Store, camera: str, light: Light | None, slips: Collection[int], careless: bool
) -> dict[str, object]:
    """A model report's audit fields, as of the newest audit that has its answer.

    "Empty" counts as "unsure" in the bursts of `slips`, and everywhere if labels are `careless`.
    """
    rows = store.rows(
        "SELECT audits.*, label, burst FROM audits CROSS JOIN frames USING (n) CROSS JOIN labels"
        " ON frame = id WHERE audits.camera = ? AND audits.light = ? AND label IS NOT NULL"
        " ORDER BY turn",
        *(camera, light),
    )
    answers: dict[str, list[Audit]] = {name: [] for name in _LISTS}
    for row in rows:
        animal = TARGETS[row["label"]] > 0 if row["label"] in TARGETS else None
        if not animal and (careless or row["burst"] in slips):
            animal = None
        answers[row["list"]].append(Audit(row[row["list"]], animal))
    if not answers["discards"]:
        return {"audits": len(rows)}
    newest = rows[-1]
    animal_bursts = store.value(
        "SELECT count(DISTINCT burst) FROM labels CROSS JOIN frames ON id = frame WHERE camera = ?"
        " AND light = ? AND label NOT IN ('empty', 'unsure') AND seen <= ?",
        *(camera, light, newest["drawn_at"]),
    )
    census = Census(
        newest["bursts"],
        animal_bursts,
        newest["discards"],
        newest["discarded_bursts"],
        newest["longest_burst"],
    )
    missed = animal_bursts_missed(answers["discards"], answers["bursts"], census)
    rates = {
        "animals_missed": missed,
        "discards_with_animal": share_with_animal(answers["discards"]),
    }
    # An estimate leaves "unsure" out, as if those frames were like the rest. These are not.
    doubted = careless or any(row["burst"] in slips for row in rows if row["list"] == "discards")
    unknown = {"estimate": None} if doubted else {}
    return {"audits": len(rows)} | {name: rate._asdict() | unknown for name, rate in rates.items()}
