"""What stations send, in every order, straight into the store."""

import csv
import hashlib
import itertools
import random
from contextlib import closing
from datetime import UTC, datetime

import pytest

from tests.hub.rig import frame_id, jpeg, on_disk, preview, question, record, records
from wildsift.core.finding import find
from wildsift.core.terms import DAY
from wildsift.formats.read.project import Project
from wildsift.formats.write.export import write_export
from wildsift.hub.db import frames, labels, questions, requests
from wildsift.hub.db.records import read_records
from wildsift.hub.db.store import Store, reading
from wildsift.hub.labelling import cards, queue
from wildsift.hub.labelling.claims import CLAIM_S
from wildsift.hub.settings import StorageSettings
from wildsift.hub.sync.inbox import Inbox
from wildsift.mqtt.client import Incoming
from wildsift.mqtt.messages import Ack, Chunk, Media, ModelReport, new_id

NOW = 1_800_000_000.0


class OfflineHub:
    """A store with its inbox, and no broker."""

    def __init__(self, state, **limits):
        self.state, self.store = state, Store(state)
        self.inbox = Inbox(StorageSettings(**limits))
        self.now = NOW

    def close(self):
        self.store.close()

    def receive(self, *messages, station="north"):
        """One transaction each. Gives what was acknowledged: ids with refusals or None."""
        outcomes = {}
        for message in messages:
            incoming = Incoming(station, message.subject, message.payload, False)
            with self.store.writing() as db:
                outcomes |= self.inbox.apply(db, [incoming], self.now)[station].outcomes
        return outcomes

    def act(self, action, number, *arguments):
        self.now += 1
        with self.store.writing() as db:
            frame = frames.find(db, "north", frame_id(number))
            return action(db, frame, *arguments, "tester", self.now)

    def label(self, number, label):
        return self.act(labels.give, number, label, [])

    def column(self, query):
        with reading(self.state) as db:
            return [row[0] for row in db.execute(query)]

    @property
    def waiting(self):
        with self.store.writing() as db:
            questions.pass_time(db, self.now)
            return questions.waiting(db)


@pytest.fixture
def hub(tmp_path):
    with closing(OfflineHub(tmp_path)) as hub:
        yield hub


@pytest.mark.parametrize("seed", range(8))
def test_order_and_duplicates_change_nothing(hub, seed):
    messages = [
        question(1, parts=["preview", "crop"]),
        preview(1),
        preview(1, "crop"),
        records(record(1, p_animal=0.2), record(2, place="quarantine")),
        records(record(1, p_animal=0.7), record(2, place="folder")),
        ModelReport(id=new_id(), version=1, camera="ridge", empty_labels=5),
        ModelReport(id=new_id(), version=2, camera="ridge", empty_labels=4),
    ]
    outcomes = hub.receive(*random.Random(seed).sample(messages * 2, 2 * len(messages)))

    assert outcomes == {message.id: None for message in messages}
    assert [(r.p_animal, r.place) for r in read_records(hub.state)] == [
        (0.7, "folder"),
        (None, "folder"),
    ]
    assert hub.waiting == 1
    assert sorted(hub.column("SELECT part FROM media")) == ["crop", "preview"]
    assert hub.column("SELECT labels FROM models") == [4]


def test_a_late_duplicate_does_not_reopen_an_answered_question_but_a_recheck_does(hub):
    asked = question(1)
    hub.receive(asked, preview(1))
    answer = hub.label(1, "animal")
    hub.receive(asked, Ack(ids=[answer.id]))
    assert hub.waiting == 0

    recheck = question(1, recheck=answer.revision)
    hub.receive(recheck)
    assert hub.waiting == 1
    second = hub.label(1, "empty")
    hub.receive(recheck)
    assert hub.waiting == 0

    hub.act(labels.undo, 1, second.id)
    assert hub.waiting == 1
    assert [r.label for r in read_records(hub.state)] == ["animal"]


def test_undo_gives_the_earlier_label_back_to_its_author(hub):
    hub.receive(records(record(1), record(2, label="empty", labelled_by="ana")))
    with hub.store.writing() as db:
        labels.give(db, frames.find(db, "north", frame_id(1)), "animal", [], "ben", hub.now)
    for number in (1, 2):
        hub.act(labels.undo, number, hub.label(number, "vehicle").id)
    said = [(r.label, r.labelled_by) for r in read_records(hub.state)]
    assert said == [("animal", "ben"), ("empty", "ana")]


def test_a_model_that_knows_nothing_finds_no_animals(hub):
    hub.receive(records(record(1, p_animal=0.5), record(2, p_animal=0.51)))
    assert hub.column("SELECT animal FROM frames ORDER BY taken") == [0, 1]
    assert [find(r, []).observation for r in read_records(hub.state)] == ["unsure", "animal"]


def test_counts_and_pages_say_what_exports_say(hub):
    chances = {1: (1, 0.9), 2: (1, 0.9), 3: (3, 0.9), 4: (4, 0.3), 5: (5, 0.9)}
    hub.receive(records(*(record(n, burst=b, p_animal=p) for n, (b, p) in chances.items())))
    hub.label(1, "vehicle")
    hub.label(3, "unsure")

    def check(*expected):
        write_export("csv", read_records(hub.state), {}, Project(), out := hub.state / "a.csv")
        rows = csv.DictReader(out.read_text().splitlines())
        assert tuple(row["observation"] for row in rows) == expected
        counted = hub.column("SELECT animal FROM frames ORDER BY taken")
        assert counted == [one == "animal" for one in expected]

    check("vehicle", "vehicle", "unsure", "unsure", "animal")
    with hub.store.writing() as db:
        assert cards.guess(db, frames.find(db, "north", frame_id(4))) == "unsure (30% not empty)"
        db.execute("UPDATE frames SET animal = json_extract(record, '$.p_animal') > 0.5")
        frames.recount(db)  # That was how format 1 counted.
    check("vehicle", "vehicle", "unsure", "unsure", "animal")
    hub.receive(records(record(1, burst=5, p_animal=0.9)))
    check("vehicle", "animal", "unsure", "unsure", "vehicle")
    hub.label(1, None)
    check("animal", "animal", "unsure", "unsure", "animal")


def test_a_question_waits_a_while_for_its_crop_and_then_expires(hub):
    hub.receive(question(1, parts=["preview", "crop"]), preview(1))
    assert hub.waiting == 0
    hub.now += 61
    assert hub.waiting == 1
    hub.now += 14 * DAY
    assert hub.waiting == 0


def test_revisions_rise_despite_a_lost_database_or_a_clock_set_back(tmp_path):
    revisions = []
    for life, clock in enumerate([NOW, NOW + 60]):
        with closing(OfflineHub(tmp_path / str(life))) as hub:
            hub.receive(question(1))
            hub.now = clock
            revisions.append(hub.label(1, "animal").revision)
            hub.now -= DAY
            revisions.append(hub.label(1, "empty").revision)
            assert len(hub.column("SELECT id FROM outbox")) == 1
    assert revisions == sorted(set(revisions))


def test_the_later_of_the_hubs_and_the_stations_label_counts(hub):
    def reported(label, at):
        hub.receive(records(record(1, label=label, labelled_at=datetime.fromtimestamp(at, UTC))))
        return next(read_records(hub.state)).label

    hub.receive(question(1), preview(1))
    assert reported("vehicle", NOW - 9) == "vehicle"
    assert hub.waiting == 0
    hub.label(1, "animal")
    assert reported("vehicle", NOW - 9) == "animal"
    assert reported("empty", NOW + DAY) == "empty"
    hub.label(1, "unsure")
    assert next(read_records(hub.state)).label == "unsure"


def test_a_station_cannot_acknowledge_anothers_label(hub):
    hub.receive(question(1))
    answer = hub.label(1, "empty")
    hub.receive(Ack(ids=[answer.id]), station="south")
    assert hub.column("SELECT state FROM labels") == ["waiting"]
    assert hub.column("SELECT id FROM outbox") == [answer.id]


def test_a_person_label_takes_the_bursts_pictures_off_the_disk(hub):
    gone = [preview(1), preview(1, "crop"), preview(2), preview(3, "comparison")]
    kept = preview(3)
    hub.receive(question(1), question(2, burst=1), question(3, comparison=frame_id(2)), *gone, kept)
    assert all(on_disk(hub.state, picture.payload) for picture in gone)

    hub.label(1, "person")
    assert not any(on_disk(hub.state, picture.payload) for picture in gone)
    assert on_disk(hub.state, kept.payload)
    assert hub.waiting == 1


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_persons_pictures_are_not_kept_when_they_come_late_or_bursts_merge(hub, order):
    hub.receive(question(1))
    hub.label(1, "person")
    late = [
        preview(2),
        records(record(2, burst=2)),
        records(record(2, burst=9), record(1, burst=9)),
    ]
    outcomes = hub.receive(*[late[index] for index in order])
    assert outcomes[late[0].id] is None
    assert not on_disk(hub.state, late[0].payload)


def test_a_picture_of_an_unknown_frame_is_neither_stored_nor_acknowledged(hub):
    assert hub.receive(preview(1)) == {}
    assert not on_disk(hub.state, preview(1).payload)


def test_erasure_is_finished_once_a_reader_lets_go(hub):
    hub.receive(question(1), preview(1))
    with reading(hub.state) as db:
        db.execute("BEGIN")
        db.execute("SELECT * FROM media").fetchall()
        hub.label(1, "person")
        assert on_disk(hub.state, preview(1).payload)
    hub.receive(Ack())
    assert not on_disk(hub.state, preview(1).payload)


def test_undoing_person_brings_the_pictures_back(hub):
    hub.receive(question(1), question(2, burst=1), preview(1), preview(2))
    hub.act(labels.undo, 1, hub.label(1, "person").id)
    assert hub.column("SELECT subject FROM outbox ORDER BY rank") == ["label", "fetch"]
    hub.receive(preview(1), preview(2))
    hub.now += 61
    assert hub.waiting == 2


def test_a_human_voice_takes_only_its_own_clip(hub):
    clips = [Media(frame_id(number), "clip", b"OggS" + jpeg(number)) for number in (1, 2)]
    asked = [question(number, medium="sound", burst=1, parts=["clip"]) for number in (1, 2)]
    hub.receive(*asked, *clips)
    hub.label(1, "person")
    assert [on_disk(hub.state, clip.payload) for clip in clips] == [False, True]


def test_only_the_right_kind_of_bytes_is_stored(hub):
    page = b"<html><b>hello</b></html>"
    wrong = [Media(frame_id(1), "preview", page), Media(frame_id(1), "clip", jpeg(1))]
    outcomes = hub.receive(question(1), *wrong)
    assert "image/jpeg" in outcomes[wrong[0].id]
    assert "audio/ogg" in outcomes[wrong[1].id]
    assert hub.column("SELECT part FROM media") == []


@pytest.mark.parametrize("damaged", [False, True])
def test_an_original_is_assembled_in_any_order_and_checked(hub, damaged):
    original = jpeg(1, (400, 300))
    frame = hashlib.sha256(original).hexdigest()
    sent = original[:-9] + bytes(9) if damaged else original
    chunks = [Chunk(frame, at, len(sent), sent[at : at + 9000]) for at in range(0, len(sent), 9000)]
    hub.receive(records(record(1, frame=frame)))
    assert "nobody asked" in hub.receive(chunks[0])[chunks[0].id]

    with hub.store.writing() as db:
        requests.fetch(db, [frames.find(db, "north", frame)], "original", "tester", NOW)
    hub.receive(*random.Random(0).sample(chunks * 2, 2 * len(chunks)))
    assert hub.column("SELECT payload FROM media") == ([] if damaged else [original])
    assert hub.column("SELECT state FROM requests") == ["refused" if damaged else "waiting"]
    assert hub.column("SELECT count(*) FROM chunks") == [0]


def test_a_station_at_its_limit_loses_old_pictures_but_not_open_questions(tmp_path):
    size = len(preview(1).payload) + 300
    with closing(OfflineHub(tmp_path, media_megabytes=3.5 * size / 1e6)) as hub:
        hub.receive(question(1), preview(1), records(*map(record, range(2, 9))))
        hub.receive(*map(preview, range(2, 9)))
        held = "SELECT frame FROM frames JOIN media ON id = frame_id ORDER BY id"
        assert hub.column(held) == [frame_id(1), frame_id(7), frame_id(8)]

        outcomes = hub.receive(*[m for n in (10, 11, 12) for m in (question(n), preview(n))])
        assert "storage.media_megabytes" in outcomes[preview(12).id]
        assert hub.waiting == 3
        assert hub.receive(question(1), preview(1), station="south")[preview(1).id] is None


def test_records_past_the_limit_stay_with_the_station(tmp_path):
    with closing(OfflineHub(tmp_path, record_megabytes=0.001)) as hub:
        first, second = records(*map(record, range(5))), records(record(6))
        assert list(hub.receive(first, second)) == [first.id]
        assert "storage.record_megabytes" in hub.column("SELECT problem FROM stations")[0]


def test_bursts_and_cameras_of_different_stations_stay_apart_in_exports(hub):
    for station in ("south", "north"):
        hub.receive(records(record(1), record(2, burst=1)), station=station)
    found = [(r.camera, r.burst) for r in read_records(hub.state)]
    assert found == [("north/ridge", 1)] * 2 + [("south/ridge", 2)] * 2


def test_stations_take_turns_by_the_value_of_their_questions(hub):
    for name, value in [("rich", 1.0), ("poor", 0.0)]:
        for number in range(30):
            asked = question(number, value=abs(value - number / 1000))
            hub.receive(asked, preview(number), station=name)
    with reading(hub.state) as db:
        _, taken = queue.Queue().take(db, "one", [], 24, hub.now)
        ask = "SELECT station, value FROM questions WHERE frame_id = ?"
        order = [tuple(db.execute(ask, (id_,)).fetchone()) for id_ in taken]
    assert order[0] == ("rich", 1.0)
    assert 4 <= sum(name == "poor" for name, _ in order) <= 5
    for station in ("rich", "poor"):
        values = [value for name, value in order if name == station]
        assert values == sorted(values, reverse=True)


def test_a_claim_holds_until_it_runs_out(hub):
    hub.receive(question(1), preview(1))
    shared = queue.Queue()
    with reading(hub.state) as db:
        frame = frames.find(db, "north", frame_id(1))
        assert shared.take(db, "one", [], 1, NOW) == ([], [frame["id"]])
        assert shared.take(db, "two", [frame], 1, NOW + 1) == ([], [])
        assert shared.take(db, "two", [], 1, NOW + CLAIM_S + 1) == ([], [frame["id"]])
        assert shared.take(db, "one", [frame], 1, NOW + CLAIM_S + 2) == ([], [])


def test_logging_out_frees_frames_and_visits(hub):
    hub.receive(question(1), preview(1))
    shared = queue.Queue()
    with reading(hub.state) as db:
        frame = frames.find(db, "north", frame_id(1))

        def take(holder):
            return shared.take(db, holder, [], 1, NOW)[1], shared.take_visits(
                holder, [frame], 1, NOW
            )

        assert take("one/tab") == ([frame.id], [frame])
        assert take("two/tab") == ([], [])
        shared.release("one")
        assert take("two/tab") == ([frame.id], [frame])
