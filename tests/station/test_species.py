"""Species on two stations with a real hub between them."""

import pytest

from testkit.frames import bursts_of
from tests.station.fleet import Fleet
from tests.station.rig import Rig
from wildsift.core.finding import find
from wildsift.core.terms import DAY
from wildsift.hub.db import frames, labels, species_list, visits
from wildsift.mqtt.messages import Examples, Hello, Learn, VisitQuestion
from wildsift.station.db.records import read_records

DEER, FOXES = bursts_of("deer", 3), bursts_of("fox", 1)


def rig(root, embedder, name, **flags):
    (root / name).mkdir()
    return Rig(root / name, embedder, name=name, name_species=True, **flags)


def show(station, *numbers):
    """The id of each burst's middle frame."""
    ids = [list(station.put_burst(number, True))[1] for number in numbers]
    station.catch_up()
    return ids


def species(station, frame):
    (record,) = (one for one in read_records(station.state) if one.frame == frame)
    return list(find(record, []).species)


def name(fleet, frame, names, station="north"):
    fleet._act(visits.name, station, frame, names, None)
    fleet.settle()


@pytest.fixture
def fleet(tmp_path, embedder):
    north = rig(tmp_path, embedder, "north")
    south = rig(tmp_path, embedder, "south", **{"questions.per_day": 0})
    fleet = Fleet(tmp_path, north, south)
    fleet.north, fleet.south = north, south
    (fleet.seen,), (fleet.unseen, fleet.fox) = show(north, DEER[0]), show(south, DEER[1], *FOXES)
    fleet.settle()
    return fleet


def test_one_answer_teaches_the_fleet_as_do_its_correction_and_withdrawal(fleet):
    sizes = []
    fleet.on_delivery = lambda one: isinstance(one, Examples) and sizes.append(len(one.payload))
    assert species(fleet.south, fleet.unseen) == []
    for names in (["elk"], ["deer"], None):
        name(fleet, fleet.seen, names)
        assert species(fleet.north, fleet.seen) == (names or [])
        assert species(fleet.south, fleet.unseen) == (names or [])
        assert list(find(fleet.records("south")[fleet.unseen], []).species) == (names or [])
    assert 0 < max(sizes) < 1000


def test_a_label_with_a_species_teaches_too_and_a_rename_reaches_every_record(fleet):
    fleet._act(labels.give, "north", fleet.seen, "animal", ["deer"])
    fleet.settle()
    with fleet.store.writing() as db:
        species_list.add(db, {"Cervus elaphus": "Deer"}, by_person=True)
    fleet.settle()
    assert species(fleet.north, fleet.seen) == ["Cervus elaphus"]
    assert species(fleet.south, fleet.unseen) == ["Cervus elaphus"]
    assert fleet.records("north")[fleet.seen].species == ["Cervus elaphus"]


def test_names_survive_either_ends_backup_and_reach_a_new_station(fleet, tmp_path, embedder):
    old_station, old_hub = fleet.back_up(fleet.north), fleet.back_up_hub()
    name(fleet, fleet.seen, ["deer"])
    fleet.restore(fleet.north, old_station)
    fleet.settle()
    assert species(fleet.north, fleet.seen) == ["deer"]

    fleet.restart_hub(old_hub)
    fleet.rigs.append(new := rig(tmp_path, embedder, "new"))
    (frame,) = show(new, DEER[2])
    fleet.loss = 0.4
    for _ in range(5):
        fleet.exchange()
    fleet.settle()
    assert species(new, frame) == ["deer"]


def test_a_name_changes_no_score_and_keeps_its_visit(fleet):
    def judged():
        return fleet.north.store.rows("SELECT id, model, p_animal FROM frames")

    before = judged()
    (empty, *_) = fleet.north.put_burst(500, False)
    name(fleet, fleet.seen, ["wrong"])
    assert judged()[:3] == before
    fleet.north.catch_up()
    fleet.settle()
    name(fleet, empty, ["mouse"])
    assert fleet.north.frame(empty)["reason"] == "its visit was named"
    assert species(fleet.north, empty) == ["mouse"]


def test_species_questions_take_half_the_budget_and_go_only_to_a_hub_that_knows_them(
    tmp_path, embedder
):
    station = rig(tmp_path, embedder, "north", **{"questions.per_day": 0})
    show(station, *DEER, *FOXES)
    station.station.receive([Hello(hub="old")])
    station.restart(**{"questions.per_day": 4})
    station.work()
    assert not station.mail(VisitQuestion | Learn)

    station.station.receive([Hello(hub="new", visits=True)])
    station.work(100)
    assert not station.mail(VisitQuestion)  # Today's have gone to empties.
    station.store.write("DELETE FROM vectors")  # Nothing more to ask about those.
    station.work(DAY)
    station.work(100)
    asked = station.mail(VisitQuestion)
    assert len({question.burst for question in asked}) == len(asked) == 2
    assert all(question.parts == ["preview", "crop"] for question in asked)


def test_an_unseen_species_is_asked_about(fleet):
    name(fleet, fleet.seen, ["deer"])
    fleet.south.restart(**{"questions.per_day": 40})
    for _ in range(3):
        fleet.south.work(100)
        fleet.settle()
    with fleet.store.writing() as db:
        asked = db.execute("SELECT frame_id, guess FROM visit_questions WHERE station = 'south'")
        bursts = {frames.get(db, row.frame_id).burst: row.guess for row in asked.fetchall()}
        assert bursts[frames.find(db, "south", fleet.fox).burst] is None


def test_a_visit_that_the_model_has_named_is_checked_once_it_wants_nothing_more(fleet):
    name(fleet, fleet.seen, ["deer"])
    fleet.south.restart(**{"questions.per_day": 40})
    fleet.south.station._namer.model.pick = lambda *_: []
    fleet.south.work()
    assert [question.check for question in fleet.south.mail(VisitQuestion)] == ["deer"]
    fleet.south.work(DAY / 2)
    assert not fleet.south.mail(VisitQuestion)
    assert fleet.south.status()["named_visits"] >= 1


def test_second_looks_wait_for_the_end_of_a_long_backlog(tmp_path, embedder, monkeypatch):
    station = rig(tmp_path, embedder, "north")
    with monkeypatch.context() as patch:
        patch.setattr("wildsift.station.db.visits.files_wait", lambda *_: True)
        patch.setattr(
            namer := station.station._namer, "work", lambda _: type(namer).work(namer, True)
        )
        show(station, DEER[0])
    assert station.store.row("SELECT vector FROM visits").vector is None
    station.restart()
    station.work()
    assert station.store.row("SELECT vector FROM visits").vector


def test_examples_wait_for_a_stations_data_budget(fleet):
    name(fleet, fleet.seen, ["deer"])
    fleet.south.restart(megabytes_per_day=0.1)
    fleet.south.station.budget.charge(60_000)
    name(fleet, fleet.seen, ["elk"])  # It had asked for one more.
    name(fleet, fleet.seen, ["moose"])
    assert species(fleet.south, fleet.unseen) == ["elk"]
    fleet.south.work(DAY)
    fleet.settle()
    assert species(fleet.south, fleet.unseen) == ["moose"]
