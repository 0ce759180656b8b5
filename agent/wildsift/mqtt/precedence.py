"""Which of two labels for a frame counts. Station and hub both ask here, so they agree."""

from wildsift.core.records import Record
from wildsift.mqtt.messages import Answer


def supersedes(new: Answer, old: Answer | None) -> bool:
    """The higher revision wins. Where revisions do not tell, a keep label is never undone."""
    if old is None:
        return True
    if new.revision is not None and (old.revision is None or new.revision != old.revision):
        return old.revision is None or new.revision > old.revision
    if _keeps(new) != _keeps(old):
        return _keeps(new)
    return old.revision is None and (new.label, new.species) != (old.label, old.species)


def answer_in(record: Record) -> Answer | None:
    """The label that a record reports. Its time stands in for a revision that it lacks."""
    revision = record.revision
    if revision is None and record.labelled_at:
        revision = max(int(record.labelled_at.timestamp() * 1000), 0)
    if revision is None and record.label is None:
        return None
    return Answer(
        frame=record.frame,
        label=record.label,
        revision=revision or None,
        species=record.species,
        by=record.labelled_by,
        at=record.labelled_at,
    )


def _keeps(answer: Answer) -> bool:
    return answer.label not in (None, "empty")
