"""What a replayed station saved and lost, held against the true labels."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from wildsift.core.terms import TARGETS, Label
from wildsift.learning.empties.verdict import KEPT_WITH_BURST
from wildsift.station.db.replay import count_audits_and_rechecks, fates
from wildsift.station.db.status import read_models
from wildsift.station.db.store import Store


class Outcome(NamedTuple):
    """Counts at the end of a run. "Animal" includes people and vehicles."""

    frames: int
    bytes: int
    answers: int
    audits: int
    rechecks: int
    sent_bytes: int  # Payloads for the hub: questions, their pictures and records.
    frames_saved: int  # In quarantine.
    bytes_saved: int
    empty_frames: int
    empty_frames_judged_empty: int  # Before the burst rule.
    unasked_empty_frames: int
    unasked_empty_frames_judged_empty: int
    empty_bursts: int
    empty_bursts_saved: int
    animal_bursts: int
    animal_bursts_lost: int  # A frame that shows the animal is in quarantine.
    animal_bursts_ever_in_quarantine: int
    gray_empty_frames: int  # Under infrared.
    gray_empty_frames_judged_empty: int
    gray_animal_bursts: int
    gray_animal_bursts_lost: int
    models: list[dict[str, Any]]  # The station's own reports, with what its audits found.


def read_outcome(store: Store, truth: Mapping[str, Label], answers: int, sent: int) -> Outcome:
    frames, (audits, rechecks) = fates(store), count_audits_and_rechecks(store)
    targets = {frame.n: TARGETS.get(truth.get(frame.id, "unsure"), 0) for frame in frames}
    empty = [frame for frame in frames if targets[frame.n] < 0]
    animal = [frame for frame in frames if targets[frame.n] > 0]
    called_empty = [f for f in empty if f.verdict == "empty" or f.reason == KEPT_WITH_BURST]
    gray = [frame for frame in animal if frame.light == "gray"]
    saved = [frame for frame in frames if frame.place == "quarantine"]
    not_empty = {frame.burst for frame in frames if targets[frame.n] >= 0}
    empty_bursts = {frame.burst for frame in empty} - not_empty
    in_folder = {frame.burst for frame in frames if frame.place != "quarantine"}
    return Outcome(
        frames=len(frames),
        bytes=sum(frame.size for frame in frames),
        answers=answers,
        audits=audits,
        rechecks=rechecks,
        sent_bytes=sent,
        frames_saved=len(saved),
        bytes_saved=sum(frame.size for frame in saved),
        empty_frames=len(empty),
        empty_frames_judged_empty=len(called_empty),
        unasked_empty_frames=sum(not frame.asked for frame in empty),
        unasked_empty_frames_judged_empty=sum(not frame.asked for frame in called_empty),
        empty_bursts=len(empty_bursts),
        empty_bursts_saved=len(empty_bursts - in_folder),
        animal_bursts=len({frame.burst for frame in animal}),
        animal_bursts_lost=len({f.burst for f in animal if f.place == "quarantine"}),
        animal_bursts_ever_in_quarantine=len({f.burst for f in animal if f.quarantined_at}),
        gray_empty_frames=sum(frame.light == "gray" for frame in empty),
        gray_empty_frames_judged_empty=sum(frame.light == "gray" for frame in called_empty),
        gray_animal_bursts=len({frame.burst for frame in gray}),
        gray_animal_bursts_lost=len({f.burst for f in gray if f.place == "quarantine"}),
        models=read_models(store.db),
    )


def describe(outcomes: Sequence[Outcome]) -> Iterator[str]:
    """A table of the runs' means, with their range where they differ."""

    def figure(field: str, unit: float = 1) -> str:
        values = np.array([getattr(outcome, field) for outcome in outcomes]) / unit
        low, mean, high = (
            f"{v:,.1f}".removesuffix(".0") for v in (min(values), values.mean(), max(values))
        )
        return mean if low == high else f"{mean} ({low} to {high})"

    def share(field: str, whole: str, unit: float = 1) -> str:
        part, total = (sum(getattr(o, name) for o in outcomes) for name in (field, whole))
        percent = f"{part / total:.1%}" if total else "-"
        return f"{percent:>6}  {figure(field, unit)} of {figure(whole, unit)}"

    table = {
        "Answers used": figure("answers"),
        "  audits": figure("audits"),
        "  rechecks": figure("rechecks"),
        "Megabytes sent": figure("sent_bytes", 1e6),
        "Frames in quarantine": share("frames_saved", "frames"),
        "Megabytes in quarantine": share("bytes_saved", "bytes", 1e6),
        "Empty frames called empty": share("empty_frames_judged_empty", "empty_frames"),
        "  of those never asked": share(
            "unasked_empty_frames_judged_empty", "unasked_empty_frames"
        ),
        "Empty bursts in quarantine": share("empty_bursts_saved", "empty_bursts"),
        "Animal bursts in quarantine": share("animal_bursts_lost", "animal_bursts"),
        "  at any time": share("animal_bursts_ever_in_quarantine", "animal_bursts"),
    }
    if any(outcome.gray_empty_frames or outcome.gray_animal_bursts for outcome in outcomes):
        table |= {
            "Infrared: called empty": share("gray_empty_frames_judged_empty", "gray_empty_frames"),
            "Infrared: animal bursts lost": share("gray_animal_bursts_lost", "gray_animal_bursts"),
        }
    yield from (f"{name:<29}{text}" for name, text in table.items())


def as_json(outcomes: Sequence[Outcome]) -> str:
    return json.dumps({"runs": [outcome._asdict() for outcome in outcomes]}, indent=1)
