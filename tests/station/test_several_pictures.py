"""Only a file's first picture is judged, so a file with more is never lost."""

import os

import pytest

from testkit.frames import burst
from wildsift.core.terms import DAY

SHORT_OF_SPACE = {"discard.free_percent": 100, "discard.free_gigabytes": 1e6}


@pytest.mark.parametrize("set_aside_before", [False, True])
def test_an_animal_behind_an_empty_picture_is_kept(trained, monkeypatch, set_aside_before):
    rig = trained(**SHORT_OF_SPACE)
    rig.catch_up()
    empty = next(frame for frame in rig.placed("quarantine") if frame["id"] in rig.truth)
    animal = next(frame.data for frame in burst(1, True) if frame.label == "animal")
    data = (rig.folder / os.fsdecode(empty["shelf"])).read_bytes() + animal
    with monkeypatch.context() as patch:
        if set_aside_before:  # As version 0.1.0 did.
            patch.setattr("wildsift.media.picture.decode.extra_content", lambda data: None)
        both = rig.put("two.jpg", data + bytes(set_aside_before))
        rig.catch_up()
    assert rig.frame(both)["place"] == ("quarantine" if set_aside_before else "folder")
    rig.work(15 * DAY)
    rig.catch_up()
    assert rig.placed("deleted")
    assert rig.frame(both)["reason"] == "holds more than one picture"
    assert (rig.folder / "two.jpg").read_bytes().startswith(data)
