import hashlib
import os
import tracemalloc
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from tests.formats.validators import read_csv, valid_camtrap, valid_coco, valid_megadetector
from wildsift.core.boxes import Box
from wildsift.core.clips import Clip
from wildsift.core.errors import WildsiftError
from wildsift.core.records import Deployment, Record
from wildsift.formats.read.project import Project
from wildsift.formats.read.sightings import read_sightings
from wildsift.formats.write.export import write_export
from wildsift.results.season import Source, season_of

CAMERA = "Forêt, nord"
NOON = datetime(2026, 3, 28, 12)
PROJECT = Project(
    title="Lynx",
    contact="Field office",
    sampling_design="targeted",
    capture_method="timeLapse",
    license="CC0-1.0",
)
DEPLOYMENT = Deployment(
    place="=Clairière",
    latitude=-33.9,
    longitude=7.5,
    start="2026-03-01",
    end="2026-04-30",
    time_zone="Europe/Berlin",
)


def record(file, burst=0, **facts):
    frame = hashlib.sha256(f"{file}{burst}".encode()).hexdigest()
    usual = {"camera": CAMERA, "taken": NOON + timedelta(hours=burst), "model": "m1"}
    return Record(frame=frame, file=file, burst=burst, **usual | facts)


SEASON = [
    record("=1+1.jpg", 1, p_animal=0.9),
    record("été/a..b, c.JPG", 2, p_animal=0.02, verdict="empty", place="quarantine"),
    record("deleted.jpg", 3, p_animal=0.01, verdict="empty", place="deleted"),
    record("doubt.png", 4, p_animal=0.2),
    record("new.jpg", 5),
    record("broken.jpg", 6, verdict="unreadable", reason="cut off"),
    record("hiker.jpg", 7, p_animal=0.99, label="person", species=["Canis lupus"]),
    record("hiker2.jpg", 7, p_animal=0.98),
    record("car.jpg", 8, p_animal=0.3, label="vehicle"),
    record("leaf.jpg", 9, p_animal=0.8, label="empty"),
    record("blur.jpg", 10, p_animal=0.01, label="unsure"),
    record(
        "two.jpg",
        48,
        p_animal=0.1,
        label="animal",
        species=["Lynx lynx", "Sus scrofa"],
        labelled_by="@ranger",
        labelled_at=datetime(2026, 4, 2, tzinfo=UTC),
    ),
]
SOUND = [
    record("dawn.wav", medium="sound", start_s=5, end_s=10, detections={"A a": 0.7, "B b": 0.6}),
    record("dawn.wav", medium="sound", start_s=0, end_s=5, detections={"A a": 0.9}, label="empty"),
]


@pytest.fixture
def export(tmp_path):
    def write(format, records=SEASON, name="out", deployments=None, project=PROJECT):
        deployments = {CAMERA: DEPLOYMENT} if deployments is None else deployments
        several = {name: d if isinstance(d, list) else [d] for name, d in deployments.items()}
        write.summary = write_export(format, iter(records), several, project, tmp_path / name)
        return tmp_path / name

    return write


def test_csv_says_what_each_frame_shows_and_who_decided(export):
    rows = read_csv(export("csv", reversed(SEASON)))
    assert [(row["observation"], row["decided_by"], row["probability"]) for row in rows] == [
        ("animal", "model", "0.9"),
        ("empty", "model", "0.98"),
        ("empty", "model", "0.99"),
        ("unsure", "model", ""),
        ("unclassified", "", ""),
        ("unclassified", "", ""),
        ("person", "person", ""),
        ("person", "model", "0.98"),
        ("vehicle", "person", ""),
        ("empty", "person", ""),
        ("unsure", "person", ""),
        ("animal", "person", ""),
        ("animal", "person", ""),
    ]
    assert [row["stored"] for row in rows[:3]] == ["folder", "quarantine", "deleted"]
    assert [row["species"] for row in rows if row["species"]] == ["Lynx lynx", "Sus scrofa"]
    assert (rows[0]["decider"], rows[-1]["decider"]) == ("wildsift m1", "'@ranger")
    assert (rows[0]["file"], rows[0]["place"]) == ("'=1+1.jpg", "'=Clairière")
    assert rows[0]["latitude"] == "-33.9"


def test_a_clip_is_exported_as_a_video(export, data):
    clip = Clip(seconds=10, frame_rate=30, samples_s=(2.5, 0, 9.9), closely_sampled=True)
    records = [
        record("a.MP4", 1, p_animal=0.9, clip=clip),
        record("b.avi", 2, verdict="unreadable", reason="cut off"),
    ]
    whole, broken = valid_megadetector(export("megadetector", records, "md.json"))["images"]
    assert (whole["frames_processed"], whole["detections"][0]["frame_number"]) == ([0, 75, 297], 75)
    assert broken["failure"] == "cut off"
    media = valid_camtrap(export("camtrap-dp", records), data)[2]
    assert [row["fileMediatype"] for row in media] == ["video/mp4", "video/x-msvideo"]


def test_csv_has_a_row_for_each_detection_in_sound(export):
    rows = read_csv(export("csv", SOUND))
    assert [(row["time"][11:], row["species"], row["probability"]) for row in rows] == [
        ("12:00:00+01:00", "", ""),
        ("12:00:05+01:00", "A a", "0.7"),
        ("12:00:05+01:00", "B b", "0.6"),
    ]


def test_megadetector(export):
    document = valid_megadetector(export("megadetector", SEASON + SOUND))
    names = document["detection_categories"]
    found = {
        image["file"]: image.get("failure")
        or [(names[box["category"]], box["conf"]) for box in image["detections"]]
        for image in document["images"]
    }
    assert found == {
        "=1+1.jpg": [("animal", 0.9)],
        "été/a..b, c.JPG": [("animal", 0.02)],
        "deleted.jpg": [("animal", 0.01)],
        "doubt.png": [("animal", 0.2)],
        "new.jpg": "not scored yet",
        "broken.jpg": "cut off",
        "hiker.jpg": [("person", 1.0)],
        "hiker2.jpg": [("person", 0.98)],
        "car.jpg": [("vehicle", 1.0)],
        "leaf.jpg": [],
        "blur.jpg": [("animal", 0.5)],
        "two.jpg": [("animal", 1.0)],
    }
    assert "2 others are left out" in export.summary.notes[0]


def test_coco(export):
    document = valid_coco(export("coco"))
    names = {category["id"]: category["name"] for category in document["categories"]}
    images = {image["id"]: image for image in document["images"]}
    found = {}
    for note in document["annotations"]:
        found.setdefault(images[note["image_id"]]["file_name"], []).append(note["category_id"])
    assert found["leaf.jpg"] == found["deleted.jpg"] == [0]
    assert [names[n] for n in found["two.jpg"] + found["hiker.jpg"]] == [
        "Lynx lynx",
        "Sus scrofa",
        "person",
    ]
    assert "new.jpg" not in found
    hikers = [image for image in images.values() if image["file_name"].startswith("hiker")]
    assert [(image["frame_num"], image["seq_num_frames"]) for image in hikers] == [(0, 2), (1, 2)]


def test_camtrap(export, data):
    descriptor, deployments, media, observations = valid_camtrap(export("camtrap-dp"), data)
    observations = [row for row in observations if row["observationLevel"] == "media"]
    assert " ".join(row["observationType"] for row in observations) == (
        "animal blank blank unknown unclassified unclassified human human vehicle blank unknown"
        " animal animal"
    )
    assert [row["filePath"] for row in media[:2]] == ["%3D1+1.jpg", "été/a.%2Eb, c.JPG"]
    # Summer time began between the two, and the camera took no notice.
    assert media[0]["timestamp"] == "2026-03-28T13:00:00+01:00"
    assert media[-1]["timestamp"] == "2026-03-30T12:00:00+01:00"
    assert deployments[0]["deploymentEnd"] == "2026-04-30T23:59:59+02:00"
    assert deployments[0]["timestampIssues"] == ""
    assert descriptor["spatial"]["coordinates"] == [[7.5, -33.9]]
    assert [taxon["scientificName"] for taxon in descriptor["taxonomic"]] == [
        "Animalia",
        "Lynx lynx",
        "Sus scrofa",
    ]


def test_camtrap_as_a_zip_marks_a_reset_clock(export, data, tmp_path):
    archive = export("camtrap-dp", [record("a.jpg", taken=datetime(1970, 1, 1))], "package.zip")
    zipfile.ZipFile(archive).extractall(tmp_path / "unpacked")
    _, deployments, media, _ = valid_camtrap(tmp_path / "unpacked", data)
    assert deployments[0]["timestampIssues"] == "true"
    assert media[0]["mediaComments"] == "taken outside the deployment"
    assert "outside its deployment" in export.summary.notes[0]


def test_camtrap_names_every_missing_fact_at_once(export, tmp_path):
    records = [record("a.jpg", camera=name) for name in "abc"]
    deployments = {"a": DEPLOYMENT.model_copy(update={"end": None})}
    with pytest.raises(WildsiftError) as refusal:
        export("camtrap-dp", records, deployments=deployments, project=Project(title="Lynx"))
    assert str(refusal.value) == (
        "Camtrap DP needs more facts. Give contact, sampling_design, capture_method for the"
        ' project; end for camera "a"; latitude, longitude, start, end, time_zone for camera'
        ' "b", "c".'
    )
    assert not any(tmp_path.iterdir())


def test_a_reused_file_name_stays_with_the_picture_that_is_in_the_folder(export):
    deer = record("IMG_0001.JPG", 1, p_animal=0.9)
    empty = record("IMG_0001.JPG", 2, p_animal=0.1, verdict="empty", place="quarantine")
    images = valid_megadetector(export("megadetector", [deer, empty]))["images"]
    assert [image["file"] for image in images] == [
        "IMG_0001.JPG",
        f"IMG_0001~{empty.frame[:8]}.JPG",
    ]


@pytest.mark.parametrize(
    ("cameras", "paths"),
    [
        (["north/a"], ["x.jpg"]),
        (["north/a", "north/b"], ["a/x.jpg", "b/x.jpg"]),
        (["north/a", "south/a"], ["north/a/x.jpg", "south/a/x.jpg"]),
    ],
)
def test_paths_start_at_the_folder_that_holds_all_cameras(export, cameras, paths):
    document = valid_coco(export("coco", [record("x.jpg", camera=name) for name in cameras]))
    assert [image["file_name"] for image in document["images"]] == paths


def test_notes_name_a_misspelt_camera_and_times_without_offset(export):
    rows = read_csv(export("csv", deployments={"Foret": DEPLOYMENT}))
    assert rows[0]["time"] == "2026-03-28T13:00:00"
    assert "Foret is unused" in export.summary.notes[0]
    assert f"compare the name with {CAMERA}" in export.summary.notes[0]
    assert "no UTC offset" in export.summary.notes[1]


@pytest.mark.parametrize("format", ["csv", "camtrap-dp"])
def test_a_failed_export_leaves_the_last_one_whole(export, tmp_path, monkeypatch, format):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    def full_disk(_):
        raise OSError(28, "No space left on device")

    export(format)
    before = contents()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(WildsiftError, match="No space left"):
        export(format, SEASON[:1])
    assert contents() == before


def test_a_package_touches_only_its_own_files_in_a_folder(export, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/media.csv").write_text("mine")
    with pytest.raises(WildsiftError, match=r"media\.csv is not part of an export"):
        export("camtrap-dp")
    (tmp_path / "out/media.csv").rename(tmp_path / "out/notes.csv")
    export("camtrap-dp")
    out = export("camtrap-dp", SEASON[:1])
    assert (out / "notes.csv").read_text() == "mine"
    assert len(read_csv(out / "media.csv")) == 1


@pytest.mark.parametrize(
    ("format", "records", "message"),
    [
        ("csv", [], "no records"),
        ("coco", SOUND, "only picture"),
        ("excel", SEASON, "Choose from csv"),
    ],
)
def test_refusals(export, format, records, message):
    with pytest.raises(WildsiftError, match=message):
        export(format, records)


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_only_a_file_is_replaced(export, tmp_path, make):
    make(tmp_path / "out")
    with pytest.raises(WildsiftError, match="is not a file"):
        export("csv")


@pytest.mark.parametrize("format", ["csv", "megadetector", "coco", "camtrap-dp"])
def test_memory_does_not_grow_with_the_records(export, format):
    def peak(count):
        tracemalloc.start()
        export(format, (record(f"{n}.jpg", n // 3, p_animal=0.7) for n in range(count)))
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2000)  # Fills pydantic's cache of strings, which has a fixed size.
    assert peak(200) + 100_000 > peak(2000)


def test_a_deployment_that_fits_no_camera_is_named_even_if_each_camera_has_one(export):
    export("coco", deployments={CAMERA: DEPLOYMENT, "Foret": Deployment(clock_correction_s=60)})
    assert any("Foret" in note and CAMERA in note for note in export.summary.notes)

    recorder = [one.model_copy(update={"camera": "pond"}) for one in SOUND]
    export("coco", SEASON + recorder, deployments={"pond": DEPLOYMENT})
    assert not any("pond" in note for note in export.summary.notes)


def test_a_recording_runs_on_through_a_change_of_daylight_saving(export):
    clock = Deployment(time_zone="Europe/Berlin", clock_follows_daylight_saving=True)
    night = {"medium": "sound", "taken": datetime(2026, 10, 25, 1, 30)}
    segment = record("owl.wav", start_s=7200, end_s=7205, **night)
    (row,) = read_csv(export("csv", [segment], deployments={CAMERA: clock}))
    assert row["time"] == "2026-10-25T02:30:00+01:00"


def test_sound_that_was_heard_without_a_detection_names_its_model(export):
    heard = record("a.wav", 1, medium="sound", start_s=0, end_s=5)
    waiting = record("b.wav", 2, medium="sound", start_s=0, end_s=5, model="")
    rows = read_csv(export("csv", [heard, waiting]))
    said = [(row["observation"], row["decider"]) for row in rows]
    assert said == [("unsure", "wildsift m1"), ("unclassified", "")]


def test_gbif_gets_one_occurrence_an_event_and_the_cameras_that_saw_nothing(export, data):
    """By the rules of the R package camtrapdp, in write_dwc.R and read_camtrapdp.R."""
    lynx = {"label": "animal", "species": ["Lynx lynx"]}
    minutes = [0, 0, 30, 61, 3 * 24 * 60]
    records = [
        record(f"{n}.jpg", max(n, 1), taken=NOON + timedelta(minutes=at), p_animal=0.9, **lynx)
        for n, at in enumerate(minutes)
    ]
    records[1].label = None  # The model's animal, in a burst that a person has named.
    records += [record("x.jpg", 20, p_animal=0.9), record("y.jpg", 21, label="person")]
    moved = DEPLOYMENT.model_copy(update={"start": datetime(2026, 3, 30), "latitude": 1.0})
    first = DEPLOYMENT.model_copy(update={"end": datetime(2026, 3, 30)})
    out = export("camtrap-dp", records, deployments={CAMERA: [first, moved], "quiet": DEPLOYMENT})
    descriptor, deployments, media, observations = valid_camtrap(out, data)

    places = {row["deploymentID"]: row["latitude"] for row in deployments}
    assert places == {f"{CAMERA}#1": "-33.9", f"{CAMERA}#2": "1.0", "quiet": "-33.9"}
    occurrences = [
        (row["scientificName"], row["count"], places[row["deploymentID"]], pictures)
        for row in observations
        if (row["observationLevel"], row["observationType"]) == ("event", "animal")
        for pictures in [
            [
                medium["fileName"]
                for medium in media
                if medium["deploymentID"] == row["deploymentID"]
                and row["eventStart"] <= medium["timestamp"] <= row["eventEnd"]
            ]
        ]
    ]
    assert sorted(occurrences) == [
        ("Animalia", "1", "-33.9", ["x.jpg"]),
        ("Lynx lynx", "1", "-33.9", ["0.jpg", "1.jpg", "2.jpg"]),
        ("Lynx lynx", "1", "-33.9", ["3.jpg"]),
        ("Lynx lynx", "1", "1.0", ["4.jpg"]),
    ]
    assert {"name": "CC0-1.0", "scope": "data"} in descriptor["licenses"]
    assert {"scientificName": "Animalia"} in descriptor["taxonomic"]

    sightings, known, _ = read_sightings(out)
    season = season_of(Source(sightings, known))
    assert season.events == {"Lynx lynx": 3, "unknown animal": 1}
    assert [round(camera.nights) for camera in season.cameras] == [61, 61]
    assert season.decided == {"person": 5, "model": 2}


def test_a_person_beside_a_labelled_dog_is_told_of(export):
    boxes = [Box(0.1, 0.1, 0.2, 0.6, "person", 0.9), Box(0.5, 0.6, 0.2, 0.2, "animal", 0.8)]
    dog = {"label": "animal", "species": ["Canis familiaris"], "width": 80, "height": 60}
    walk = [record("a.jpg", detected="person", boxes=boxes, **dog), record("b.jpg", 1, **dog)]
    images = valid_megadetector(export("megadetector", walk, "md.json"))["images"]
    assert [[(d["category"], d["conf"]) for d in one["detections"]] for one in images] == [
        [("1", 1), ("2", 0.9)],
        [("1", 1)],
    ]
    images = valid_coco(export("coco", walk, "coco.json"))["images"]
    assert [one.get("may_show_person") for one in images] == [True, None]
    media = read_csv(export("camtrap-dp", walk) / "media.csv")
    assert [row["mediaComments"] for row in media] == ["may show a person", ""]
