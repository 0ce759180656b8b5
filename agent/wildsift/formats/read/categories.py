"""What other tools call the things in a picture."""

import re
from functools import lru_cache

from wildsift.core.terms import Label
from wildsift.system.tables import given

# A fault of the camera or the weather says nothing of what was there, so it is never "empty".
_WORDS: dict[Label, str] = {
    "empty": """empty, empties, blank, blanks, nothing, nothing here, none, background, misfire,
        false trigger, false detection, no animal, no animals, ghost""",
    "animal": """animal, animals, wildlife, unknown animal, unidentified animal, other animal,
        animal unknown, unknown species, unidentified species""",
    "person": """person, persons, people, human, humans, homo sapiens, homo, hiker, hikers, hunter,
        researcher, ranger, staff, tourist, pedestrian, cyclist, camera trapper, human staff""",
    "vehicle": """vehicle, vehicles, car, cars, truck, trucks, motorcycle, motorbike, bicycle, bike,
        atv, quad, tractor, bus, van, boat, snowmobile, motor vehicle""",
    "unsure": """unsure, unknown, unclassified, unclassifiable, unidentified, unidentifiable,
        undetermined, undefined, uncertain, no cv result, other, ignore, problem, blurred, blurry,
        corrupt, corrupted, malfunction, misdirected, tilted, fire, sun, eye shine, foggy lens,
        foggy weather, snow on lens, lens obscured, vegetation obstruction, start, end, setup,
        set up, pickup, setup pickup, calibration, test, timelapse, time lapse""",
}
_LABELS = {word.strip(): label for label, words in _WORDS.items() for word in words.split(",")}


@lru_cache(1024)
def spelling(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))


def is_category(text: str) -> bool:
    """Of what a picture shows, "none" is an answer and no missing value."""
    return bool(known_label(text) or given(spelling(text)))


def known_label(text: str) -> Label | None:
    return _LABELS.get(spelling(text))


def read_category(name: str) -> tuple[Label, str | None]:
    """The label and species. Every name that is not known as something else is a species."""
    if label := known_label(name):
        return label, None
    return ("animal", " ".join(name.split())) if is_category(name) else ("unsure", None)
