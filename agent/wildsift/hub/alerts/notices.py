"""The words of each alert."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import BaseModel

from wildsift.core import words
from wildsift.core.sightings import UNNAMED, Sighting
from wildsift.core.watchlist import Reason

_DIGEST_LINES = 30


class Notice(BaseModel):
    title: str
    text: str
    items: list[dict[str, str]]  # For programs: each has a station, a kind and a text.


def of_visit(station: str, seen: Sighting, name: str, reason: Reason, url: str | None) -> Notice:
    """`seen` has its true time, and `name` is the species' common one."""
    where = f"{station}/{seen.camera}"
    who = "Named by a person." if seen.decided_by == "person" else "Named by the model."
    sentences = [
        f"{words.moment(seen.time)}{' by the date of its file' * seen.time_guessed}.",
        *([] if seen.species == UNNAMED else [who]),
        *([f"It is the first at {station}."] if reason == "new" else []),
    ]
    title = f"{name[:1].upper()}{name[1:]} at {where}"
    text = f"{title}, {' '.join(sentences)}"
    item = {"station": station, "kind": "species", "text": text, "camera": seen.camera}
    item |= {"species": seen.species or UNNAMED, "time": seen.time.isoformat(timespec="seconds")}
    return Notice(title=title, text=f"{text}\n{url}" if url else text, items=[item])


def of_concerns(concerns: Sequence[tuple[str, str, str]]) -> Notice:
    """Each is a station, a kind and a text."""
    return Notice(
        title=f"{words.some({station for station, *_ in concerns})}: attention needed",
        text="\n".join(f"{station}: {text}" for station, _, text in concerns),
        items=[dict(zip(("station", "kind", "text"), one, strict=True)) for one in concerns],
    )


def of_day(
    visits: Mapping[str, Counter[str]], held: int, troubled: Sequence[str], remarks: Sequence[str]
) -> Notice:
    """`visits` counts, for each species, its visits at each camera."""
    ranked = sorted(visits, key=lambda name: (-visits[name].total(), name))
    lines = [
        f"{name}: {words.plural(visits[name].total(), 'visit')} at {words.some(visits[name], 3)}"
        for name in ranked[:_DIGEST_LINES]
    ] or ["No animal was reported."]
    if len(ranked) > _DIGEST_LINES:
        lines.append(f"And {len(ranked) - _DIGEST_LINES:,} more species.")
    if held:
        lines.append(f"The hourly limit held back {words.plural(held, 'alert')}.")
    if troubled:
        lines.append(f"Attention needed: {words.some(troubled)}.")
    total, text = sum(counts.total() for counts in visits.values()), "\n".join([*lines, *remarks])
    title = f"{words.plural(total, 'visit')} in the last day"
    return Notice(title=title, text=text, items=[{"station": "", "kind": "digest", "text": text}])


def of_test(person: str) -> Notice:
    text = f"{person} sent this from the dashboard. Alerts will reach you here."
    item = {"station": "", "kind": "test", "text": text}
    return Notice(title="A test from wildsift", text=text, items=[item])
