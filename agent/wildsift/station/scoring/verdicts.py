"""Turns the model's assessments and people's labels into verdicts, a burst at a time."""

from wildsift.core.clips import parse_clip
from wildsift.core.people import SHOWS
from wildsift.learning.empties.verdict import Assessment, Case, Opinion, settle
from wildsift.media.registry import MEDIA
from wildsift.station.db import bursts
from wildsift.station.db.bursts import RESTORED, Member
from wildsift.station.db.store import Store

_BATCH = 200


def settle_bursts(store: Store, keep_whole_bursts: bool) -> bool:
    """Settle some of the bursts that wait for it. False if there were none."""
    media = [name for name, medium in MEDIA.items() if medium.discards]
    unsettled = bursts.take_unsettled(store, _BATCH)
    for burst in unsettled:
        frames = bursts.members(store, burst, media)
        restored = any(frame.pinned for frame in frames)
        verdicts = settle([_case(frame, restored) for frame in frames], keep_whole_bursts)
        for frame, verdict in zip(frames, verdicts, strict=True):
            if verdict != (frame.verdict, frame.reason) and frame.place != "deleted":
                bursts.set_verdict(store, frame.n, *verdict)
    return bool(unsettled)


def _case(frame: Member, restored: bool) -> Case:
    if frame.verdict == "unreadable":
        return Case(None, frame.label, frame.flaw)
    holds = {
        frame.flaw: frame.flaw,
        RESTORED: restored,
        "its tags were edited": frame.content,
        SHOWS.format(frame.detected or "person"): frame.detected or frame.withheld,
        "its visit was named": frame.named and not frame.label,
        "has an open question": frame.asked,
        "not scored yet": frame.model is None,
    }
    assessment = Assessment(frame.score or 0, frame.p_animal or 0, Opinion(frame.opinion))
    hold = next((why for why, held in holds.items() if held), None)
    return Case(assessment, frame.label, hold, parse_clip(frame.clip))
