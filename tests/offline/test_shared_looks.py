"""A look that tells whether a picture is empty also serves to name its visit."""

import shutil

from tests.station.rig import Rig
from wildsift.media.picture import crops
from wildsift.offline.classify.pictures import classify_pictures
from wildsift.station.settings import StationSettings


def test_no_crop_is_looked_at_twice(data, tmp_path, embedder, remembering, monkeypatch):
    (folder := tmp_path / "camera").mkdir()
    for number in (4, 5, 6, 49, 50, 51):  # Two visits that are doubtful at first.
        shutil.copy(data / f"rainforest/EK{number:06}.JPG", folder)
    (labels := tmp_path / "labels.csv").write_text(
        "file,label,species\ncamera/EK000004.JPG,animal,tapir\n"
    )
    looks, crop = [], crops.crop
    monkeypatch.setattr(crops, "crop", lambda *look: looks.append(look) or crop(*look))
    monkeypatch.setattr(embedder.crops, "_recent", {})

    settings = StationSettings(labels=labels, name_species=True)
    classify_pictures(folder, settings, empties_only=True)
    assert looks
    classify_pictures(folder, settings)
    assert len(looks) == len(set(looks)) == 6

    looks.clear()
    station = Rig(tmp_path, embedder, name_species=True, labels=labels)
    station.catch_up()
    assert len(looks) == len(set(looks)) == 6
