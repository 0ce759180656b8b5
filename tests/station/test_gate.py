"""Nothing of a burst that shows a person leaves the station, by any way."""

import re

from testkit.support import ROOT
from wildsift.mqtt.messages import Chunk, Fetch, Media


def test_a_persons_burst_is_not_fetched_and_what_waited_is_taken_back(rig):
    person, *mates = rig.put_burst(1, True)
    other = next(iter(rig.put_burst(2, True)))
    rig.restart(**{"questions.per_day": 0})
    rig.catch_up()
    fetches = [
        Fetch(id=str(original), frames=[person, *mates], original=original)
        for original in (False, True)
    ]
    assert not rig.station.receive([*fetches, Fetch(frames=[other])]).refused
    rig.work()
    assert rig.store.value("SELECT count(*) FROM outbox WHERE instr(subject, ?)", mates[0]) > 1

    rig.answer({person: "person"})
    assert set(rig.station.receive(fetches).refused.values()) == {"That burst shows a person."}
    rig.work()
    assert {message.frame for message in rig.mail(Media | Chunk)} == {other}


def test_only_the_gate_makes_messages_of_media():
    sources = (ROOT / "agent/wildsift/station").rglob("*.py")
    makers = [path.name for path in sources if re.search(r"\b(Media|Chunk)\(", path.read_text())]
    assert makers == ["gate.py"]
