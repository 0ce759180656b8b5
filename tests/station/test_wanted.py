"""A wanted animal's picture goes first, once a visit, through the gate and within the budget."""

import pytest

from tests.station.rig import Rig
from tests.station.test_people import PERSON, Scripted, put
from wildsift.core.watchlist import Watchlist
from wildsift.mqtt.messages import Media, Records, Watch


@pytest.fixture
def rig(tmp_path, embedder):
    flags = {"questions.per_day": 0, "megabytes_per_day": 5}
    rig = Rig(tmp_path, embedder, detectors={"picture": (eye := Scripted())}, **flags)
    rig.eye = eye
    return rig


def visit(rig, minute, person=False):
    """The pictures that a burst sends by itself."""
    frames = put(rig, minute)
    rig.eye.sees(frames, *[PERSON] * person)
    rig.catch_up()
    pictures = rig.mail(Media)
    assert {picture.frame for picture in pictures} <= set(frames)
    return len(pictures)


def test_one_picture_a_visit_also_across_a_restart_and_only_so_many_an_hour(rig):
    assert visit(rig, 0) == 0
    rig.station.receive([Watch(any_animal=True, per_hour=2)])
    assert rig.station.health().watchlist == Watchlist(any_animal=True, per_hour=2).key
    assert visit(rig, 100) == 1
    rig.restart()
    assert [visit(rig, minute) for minute in (125, 150, 200, 300)] == [0, 0, 1, 0]
    rig.work(3600)
    assert visit(rig, 400) == 1


def test_a_chosen_species_goes_ahead_of_what_waits(rig):
    rig.station.receive([Watch(species=["Puma concolor"])])
    elk, puma = put(rig, 0), put(rig, 100)
    rig.catch_up()
    rig.answer({elk[0]: "animal"}, species=["elk"])
    rig.answer({puma[1]: "animal"}, species=["puma concolor"])
    rig.work()
    first, second, *rest = rig.mail(Records | Media)
    assert puma[1] in [record.frame for record in first.records] and second.frame == puma[1]
    assert rest and not any(isinstance(message, Media) for message in rest)


def test_no_picture_of_a_person_and_none_past_the_budget(rig):
    rig.station.receive([Watch(any_animal=True)])
    assert visit(rig, 0, person=True) == 0
    assert visit(rig, 100) == 1
    rig.station.budget.charge(2.5e6)
    assert visit(rig, 200) == 0
