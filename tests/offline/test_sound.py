"""classify and evaluate on real recordings, with the real model."""

import csv
import shutil

import numpy as np
import pytest
import soundfile

from testkit.birdnet import birdnet_file
from testkit.support import wildsift
from wildsift.core.errors import WildsiftError
from wildsift.formats.read.annotations import read_notes
from wildsift.media.sound.embedder import SoundEmbedder
from wildsift.offline.classify.sound import classify_recordings
from wildsift.offline.evaluate import sound
from wildsift.offline.evaluate.sound import Arm, evaluate_recordings
from wildsift.offline.evaluate.sound_report import write_report
from wildsift.station.settings import StationSettings

SPARROW = "Petronia petronia"


def table(path, **options):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, **options))


@pytest.fixture
def card(tmp_path, data, monkeypatch):
    """Two recorders, which each recorded 5 s of noise and then a Rock Sparrow."""
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path / "cache"))
    song, rate = soundfile.read(data / "birds/audio/nips4b_birds_trainfile003.ogg")
    noise = np.random.default_rng(0).normal(0, 0.01, 5 * rate)
    for recorder in ("north", "south"):
        (folder := tmp_path / "card" / recorder).mkdir(parents=True)
        soundfile.write(folder / "20240501_053000.WAV", np.r_[noise, song[: 5 * rate]], rate)
    return tmp_path / "card"


def classify(card, labels=None, **options):
    return classify_recordings(
        card, StationSettings(labels=labels, sound_model=birdnet_file(), **options)
    )


def test_classify_detects_without_labels_and_reports_broken_files(card, tmp_path):
    (card / "broken.flac").write_bytes(b"fLaC")
    done = wildsift("classify", card, "--model", birdnet_file(), "--out", tmp_path / "out.csv")
    assert done.returncode == 0, done.stderr
    broken, north, south = table(tmp_path / "out.csv")
    assert "Not a readable" in broken["flaw"]
    assert "broken.flac" in done.stdout
    assert list(north.values())[:5] == [
        *("north/20240501_053000.WAV", "5.0", "10.0", SPARROW, "Rock Sparrow")
    ]
    assert north["probability"] == south["probability"] > "0.9"


def test_a_raven_table_places_each_call_and_reads_back_once_checked(card, tmp_path):
    out = tmp_path / "all.selections.txt"
    done = wildsift("classify", card, "--model", birdnet_file(), "--format", "raven", "--out", out)
    assert done.returncode == 0, done.stderr
    columns = ["Selection", "Begin Time (s)", "End Time (s)", "File Offset (s)", "Annotation"]
    assert [[row[name] for name in columns] for row in table(out, delimiter="\t")] == [
        ["1", "5.000", "10.000", "5.000", SPARROW],
        ["2", "15.000", "20.000", "5.000", SPARROW],
    ]
    out.write_text(out.read_text().replace("\tmodel\t", "\tperson\t"))
    notes = read_notes(out, card)[card / "south/20240501_053000.WAV"]
    assert [note[1:] for note in notes] == [(5, 10, {SPARROW}, True)]


def test_labels_serve_their_own_recorder_only(card, tmp_path):
    shutil.copy(card / "north/20240501_053000.WAV", card / "north/later.wav")
    labels = tmp_path / "labels.csv"
    labels.write_text("file,start_s,end_s,species\nnorth/20240501_053000.WAV,6,7,great tit\n")
    rows = classify(card, labels, camera_per_subfolder=True).rows
    assert [(row[0], row[3], row[6]) for row in rows] == [
        ("north/20240501_053000.WAV", "no bird", "person"),
        ("north/20240501_053000.WAV", "Parus major", "person"),
        ("north/later.wav", "Parus major", "model"),
        ("south/20240501_053000.WAV", SPARROW, "model"),
    ]


def test_only_changed_recordings_are_embedded_again(card, monkeypatch):
    first, embedded, embed = classify(card), [], SoundEmbedder.embed
    monkeypatch.setattr(SoundEmbedder, "embed", lambda e, p: embedded.append(p) or embed(e, p))
    (changed := card / "north/20240501_053000.WAV").touch()
    assert classify(card).rows == first.rows
    assert embedded == [changed]


def test_too_few_labels_are_refused(card):
    with pytest.raises(WildsiftError, match="Give --labels"):
        classify(card, method="paper")
    (card / "labels.csv").write_text(f"file,species\nnorth/20240501_053000.WAV,{SPARROW}\n")
    with pytest.raises(WildsiftError, match="Too few labels"):
        evaluate_recordings(card / "labels.csv", model=birdnet_file())


def test_no_recording_is_in_both_pool_and_test():
    recordings = np.repeat(np.arange(9), 6)
    sample = sound.Sample(np.zeros((54, 1)), [{"a"}, set()] * 27)
    splits = [sound._split(sample, recordings, [], [0, run]) for run in range(5)]
    for pool, test in splits:
        assert (len(pool), len(test)) == (36, 18)
        assert not set(recordings[pool]) & set(recordings[test])
    assert len({tuple(test) for _, test in splits}) > 1


def test_the_default_needs_fewer_labels_than_the_paper(data, tmp_path):
    """A short form of the trial in docs/sound.md."""
    evaluation = evaluate_recordings(
        data / "birds/labels.csv", runs=1, rounds=20, model=birdnet_file()
    )
    cmap = {
        arm: {count: metrics.cmap for count, metrics in run.metrics.items()}
        for arm, [run] in evaluation.curves.items()
    }
    default = cmap[Arm("default", "emoc", prior=True)]
    paper = [curve for arm, curve in cmap.items() if arm.method == "paper"]
    assert len(paper) == 4
    assert default[110] >= max(curve[210] for curve in paper)
    assert all(default[count] > curve[count] for curve in paper for count in (50, 110, 210))

    lines = write_report(evaluation, tmp_path)
    assert "524 segments to ask about and 150 to test on" in lines[0]
    assert f"{default[110]:.3f}" in next(line for line in lines if line.startswith("default, emoc"))
    assert (tmp_path / "report.html").read_text().count("<svg") == 6
    assert len(table(tmp_path / "curves.csv")) == sum(map(len, cmap.values()))
