"""How the hub treats each medium. Nothing else in it tests a medium's name.

Some facts repeat those of media/registry.py, whose libraries would cost a hub over 20 MB.
"""

from collections.abc import Mapping
from typing import NamedTuple

from wildsift.core.terms import Label, Medium
from wildsift.mqtt.messages import Part


class Traits(NamedTuple):
    device: str
    unit: str  # What one record is called.
    shown: Part  # What a person needs to answer a question.
    preview_parts: int  # The messages that answer a request for a preview.
    by_burst: bool  # A question or a person label covers the whole burst.
    quarantines: bool
    reports_all: bool  # Else the hub has records only of what was detected or labelled.
    tables_days: bool  # Its page counts each species by day.
    has_originals: bool  # Whole files can be fetched.
    has_species_list: bool  # Its pretrained model comes with names to complete from.
    label_names: Mapping[Label, str]  # Where they differ from the label itself.


TRAITS: dict[Medium, Traits] = {
    "picture": Traits(
        device="camera",
        unit="frame",
        shown="preview",
        preview_parts=1,
        by_burst=True,
        quarantines=True,
        reports_all=True,
        tables_days=False,
        has_originals=True,
        has_species_list=False,
        label_names={},
    ),
    "sound": Traits(
        device="recorder",
        unit="segment",
        shown="clip",
        preview_parts=2,
        by_burst=False,
        quarantines=False,
        reports_all=False,
        tables_days=True,
        has_originals=False,
        has_species_list=True,
        label_names={"empty": "No bird", "animal": "Unknown bird", "person": "Human voice"},
    ),
}
