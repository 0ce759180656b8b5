"""After a label, older frames wait for a pause in the labelling."""

from tests.station.test_quarantine import SHORT_OF_SPACE, discarding
from wildsift.core.terms import DAY
from wildsift.station.scoring import model_cache


def test_older_frames_wait_for_a_pause_and_none_is_deleted_meanwhile(trained, monkeypatch):
    monkeypatch.setattr(model_cache, "_CHUNK", 20)
    monkeypatch.setattr(model_cache, "AT_ONCE", 40)
    rig = discarding(trained, **SHORT_OF_SPACE)
    rig.mail()
    rig.now += 15 * DAY
    animals = [frame for frame, label in rig.truth.items() if label == "animal"]

    def scored_by_today():
        model = rig.station.learners.of("camera", "color").model
        return rig.store.value("SELECT count(*) FROM frames WHERE model = ?", model)

    for frame in animals[:3]:
        rig.answer({frame: "animal"})
        rig.work(model_cache.PAUSE_S - 1)
        assert scored_by_today() == 40
        assert not rig.placed("deleted")
    rig.work(1)
    assert scored_by_today() == len(rig.before)
    rig.catch_up()
    assert rig.placed("deleted")
