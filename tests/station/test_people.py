"""What a station does about the people that its detector sees. The detector here is scripted."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from testkit.frames import sha
from testkit.people import SeesNobody
from tests.station.rig import Rig
from wildsift.core.boxes import Box
from wildsift.core.finding import find
from wildsift.demo.simulator import draw_burst
from wildsift.media.detector import DetectorError
from wildsift.mqtt.messages import Chunk, Fetch, Media, Question, Records
from wildsift.station.db.audits import draws
from wildsift.station.db.records import read_records
from wildsift.station.scoring.checks import RETRY_S

PERSON, STUMP = Box(0.1, 0.3, 0.1, 0.4, "person", 0.99), Box(0.7, 0.5, 0.1, 0.3, "person", 0.9)
CAR = Box(0.4, 0.6, 0.3, 0.2, "vehicle", 0.99)


class Scripted(SeesNobody):
    def __init__(self):
        self.boxes, self.seen, self.broken, self.loaded = {}, [], False, False

    def prepare(self):
        if self.broken:
            raise DetectorError("It is broken.")

    def detect(self, source):
        self.prepare()
        self.seen.append(source.id)
        self.loaded = True
        return [self.boxes.get(source.id, [])]

    def unload(self):
        self.loaded = False

    def sees(self, frames, *boxes):
        self.boxes |= {frame: list(boxes) for frame in frames}


@pytest.fixture
def eye():
    return Scripted()


@pytest.fixture
def rig(tmp_path, embedder, eye):
    return Rig(tmp_path, embedder, detectors={"picture": eye}, **{"questions.per_day": 0})


def put(rig, minute):
    """A burst with the same pixels at any time, which the network then sees only once."""
    start = datetime(2026, 5, 1, 9) + timedelta(minutes=minute)
    burst = draw_burst(np.random.default_rng(1), start, False, True)
    return [rig.put(f"{minute}-{index}.jpg", frame.data) for index, frame in enumerate(burst)]


def fetch_all(rig, frames):
    """The frames of which anything left."""
    ack = rig.station.receive([Fetch(id=str(o), frames=frames, original=o) for o in (False, True)])
    rig.refusals, left = set(ack.refused.values()), set()
    for _ in range(len(frames) + 1):
        rig.work()
        left |= {message.frame for message in rig.mail(Media | Chunk)}
    return left


def observations(rig, frames):
    found = {one.frame: find(one, []).observation for one in read_records(rig.state)}
    return {found[frame] for frame in frames}


@pytest.mark.parametrize("at", [0, -1])
def test_one_frame_withholds_its_burst_and_what_adjoins_it(rig, eye, at):
    before, burst, after, later = (put(rig, minute) for minute in (0, 2, 4, 6))
    eye.sees([burst[at]], PERSON)
    rig.catch_up()
    withheld = before + burst + after

    assert fetch_all(rig, withheld + later) == set(later)
    assert observations(rig, withheld) == {"person"}
    assert "person" not in observations(rig, later)
    assert {rig.frame(frame).reason for frame in withheld} == {"may show a person"}
    assert len(eye.seen) == len(set(eye.seen))
    assert not eye.loaded


def test_a_burst_without_a_trace_of_a_person_costs_one_look(rig, eye):
    put(rig, 0)
    rig.catch_up()
    assert len(eye.seen) == 1


def test_no_label_from_the_hub_lets_a_withheld_frame_leave_or_go(rig, eye):
    eye.sees(burst := put(rig, 0), PERSON)
    rig.catch_up()
    rig.answer(dict.fromkeys(burst, "empty"))
    rig.work()
    assert not fetch_all(rig, burst)
    assert rig.refusals == {"That burst shows a person."}
    assert {rig.frame(frame).verdict for frame in burst} == {"keep"}


def test_a_person_who_comes_next_takes_back_the_question_that_waits(rig, eye):
    rig.restart(**{"questions.per_day": 20})
    first = put(rig, 0)
    rig.catch_up()
    assert rig.status()["open_questions"]
    eye.sees(put(rig, 1), PERSON)
    rig.catch_up()

    mail = rig.mail()
    assert not [one for one in mail if isinstance(one, Question | Media)]
    newest = {one.frame: one for many in mail if isinstance(many, Records) for one in many.records}
    assert all(newest[frame].withheld for frame in first)


def test_an_audit_counts_a_withheld_frame_as_not_empty(rig, eye):
    rig.restart(**{"questions.per_day": 20})
    eye.sees(put(rig, 0), PERSON)
    rig.catch_up()
    assert [draw.label for draw in draws(rig.store, "camera", "color")] == ["person"]
    assert not rig.mail(Question | Media)


def test_a_stump_is_scenery_but_hides_nobody(rig, eye):
    bursts = [put(rig, 60 * hour) for hour in range(2)]
    eye.sees(bursts[0] + bursts[1], STUMP)
    rig.catch_up()
    assert not fetch_all(rig, bursts[0])
    for hour in range(2, 6):
        bursts.append(put(rig, 60 * hour))
        eye.sees(bursts[-1], STUMP, *[PERSON] * (hour == 4))
    rig.catch_up()

    assert fetch_all(rig, [burst[0] for burst in bursts]) == {
        burst[0] for burst in bursts if burst is not bursts[4]
    }
    assert "person" not in observations(rig, bursts[0])


def test_a_vehicle_is_reported_when_it_comes_and_not_while_it_is_parked(rig, eye):
    bursts = [put(rig, 60 * hour) for hour in range(4)]
    eye.sees([frame for burst in bursts[1:] for frame in burst], CAR)
    rig.catch_up()
    assert ["vehicle" in observations(rig, burst) for burst in bursts] == [0, 1, 0, 0]
    assert fetch_all(rig, bursts[1][:1])


def test_without_its_detector_a_station_sends_nothing_says_why_and_recovers(rig, eye):
    eye.broken = True
    rig.restart(**{"questions.per_day": 20})
    burst = put(rig, 0)
    rig.catch_up()
    mail = rig.mail()
    assert any(isinstance(one, Records) for one in mail)
    assert not any(isinstance(one, Question | Media) for one in mail)
    assert not fetch_all(rig, burst)
    (alert,) = rig.station.health().alerts
    assert alert.startswith("No picture is sent") and alert.endswith("It is broken.")

    eye.broken = False
    rig.work(RETRY_S)
    assert rig.mail(Media) and not rig.status()["alerts"]


def test_a_detector_that_fails_halfway_through_a_burst_vouches_for_none_of_it(rig, eye):
    burst = put(rig, 0)
    rig.catch_up()
    eye.broken = True
    assert not fetch_all(rig, eye.seen[:1])
    eye.broken = False
    rig.work(RETRY_S)
    assert {message.frame for message in rig.mail(Media)} == {eye.seen[0]}
    assert set(eye.seen) == set(burst)


def test_a_file_that_may_hold_a_second_picture_stays(rig):
    put(rig, 0)
    data = (rig.folder / "0-0.jpg").read_bytes()
    rig.put("0-0.jpg", data := data + data)
    rig.catch_up()
    rig.station.receive([Fetch(frames=[sha(data)], original=True)])
    rig.work()
    assert rig.frame(sha(data)).flaw and not rig.mail(Chunk)


def test_with_withholding_off_people_are_marked_and_can_be_corrected(rig, eye):
    rig.restart(withhold_people=False, **{"questions.per_day": 20})
    eye.sees(burst := put(rig, 0), PERSON)
    rig.catch_up()
    assert {question.detected for question in rig.mail(Question)} == {"person"}
    rig.answer({burst[0]: "animal"})
    rig.work()
    assert "person" not in observations(rig, burst)


def test_pictures_that_waited_from_before_pass_the_gate_again(rig, eye):
    rig.detectors = {}
    rig.restart(withhold_people=False)
    walker, deer = put(rig, 0), put(rig, 60)
    eye.sees(walker, PERSON)
    rig.catch_up()
    rig.station.receive([Fetch(frames=[walker[0], deer[0]], original=o) for o in (False, True)])
    rig.work()
    rig.detectors = {"picture": eye}
    rig.restart(withhold_people=True)
    assert not rig.mail(Media | Chunk)
    rig.work()
    assert {message.frame for message in rig.mail(Media | Chunk)} == {deer[0]}


@pytest.mark.parametrize("walker", [True, False])
def test_a_named_visits_vector_leaves_only_once_its_frames_are_checked(rig, eye, walker):
    """Someone with a dog may be labelled `animal` in every frame before the detector has looked."""

    def vectors():
        return [one for many in rig.mail(Records) for one in many.records if one.example]

    eye.broken = True
    rig.restart(name_species=True)
    eye.sees((burst := put(rig, 0))[-1:], *[PERSON] * walker)
    rig.catch_up()
    rig.answer(dict.fromkeys(burst, "animal"), species=["dog"])
    rig.work(60)
    assert not vectors()

    eye.broken = False
    rig.work(RETRY_S)
    rig.work(60)
    assert bool(vectors()) != walker
