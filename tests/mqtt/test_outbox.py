import sqlite3

import pytest

from wildsift.core.terms import DAY
from wildsift.mqtt.messages import MAX_PAYLOAD_BYTES, Media
from wildsift.mqtt.outbox import Outbox
from wildsift.mqtt.schema import OUTBOX


class Line(list):
    room = 20

    def publish(self, topic, payload):
        self.append(payload)


@pytest.fixture
def outbox():
    db = sqlite3.connect(":memory:")
    db.row_factory = sqlite3.Row
    db.executescript(OUTBOX)
    yield Outbox(db, "up")
    db.close()


def put(outbox, payload, rank=0):
    message = Media(payload[:8].hex(), "preview", payload)
    outbox.put("oak", message, rank)
    return message.id


def sent(outbox, now, *spend):
    outbox.send(line := Line(), now, *spend)
    return line


def test_a_message_is_resent_ever_more_rarely_until_acknowledged(outbox):
    message = put(outbox, b"a")
    times = [now for now in range(0, 3 * int(DAY), 30) if sent(outbox, now)]
    assert times[:4] == [0, 30, 150, 630]
    assert times[-1] - times[-2] == DAY
    outbox.remove("oak", [message])
    assert not sent(outbox, 9 * DAY)


def test_a_hello_or_a_clock_set_back_ends_the_wait(outbox):
    put(outbox, b"a")
    assert sent(outbox, 9 * DAY) and not sent(outbox, 9 * DAY)
    outbox.hurry("oak")
    assert sent(outbox, 9 * DAY)
    assert sent(outbox, 0)


def test_lower_ranks_go_first_and_what_is_not_paid_for_waits(outbox):
    for rank in (2, 0, 1):
        put(outbox, bytes([rank]), rank)
    assert sent(outbox, 0, lambda size, rank: rank < 2) == [b"\0", b"\1"]
    assert sent(outbox, 1) == [b"\2"]


def test_a_message_over_the_limit_is_never_queued(outbox):
    with pytest.raises(ValueError, match="bytes"):
        put(outbox, bytes(MAX_PAYLOAD_BYTES + 1))
    assert not sent(outbox, 0)
