import io
import os
import tracemalloc
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile
from PIL import Image

from wildsift.core.errors import UnreadableError
from wildsift.media.sound.clip import clip
from wildsift.media.sound.decode import read_blocks
from wildsift.media.sound.embedder import SoundEmbedder, segment_starts
from wildsift.media.sound.headers import start_time

# In place of a model: a segment's vector is its strongest frequency.
PITCH = SimpleNamespace(
    rate=16_000, run=lambda x: np.abs(np.fft.rfft(x)).argmax() * 16_000 / len(x)
)


def scale(path, seconds, rate=32_000, channels=1, **options):
    """A tone that rises by 1 kHz every 5 s, on the last channel only."""
    time = np.arange(round(seconds * rate)) / rate
    samples = np.zeros((len(time), channels))
    samples[:, -1] = 0.3 * np.sin(2 * np.pi * 1000 * (1 + time // 5) * time)
    samples += np.random.default_rng(0).normal(0, 0.003, samples.shape)
    soundfile.write(path, samples, rate, **options)
    return path


def until_damage(path, cause):
    segments = []
    with pytest.raises(UnreadableError, match=cause):
        segments.extend(SoundEmbedder.embed(PITCH, path))
    return segments


@pytest.mark.parametrize(
    ("name", "rate", "channels"),
    [
        ("a.WAV", 8_000, 1),
        ("a.wav", 384_000, 1),
        ("a.wav", 22_050, 6),
        ("a.flac", 48_000, 2),
        ("a.ogg", 44_100, 2),
        ("a.mp3", 44_100, 2),
        (os.fsdecode(b"caf\xe9.wav"), 16_000, 1),
    ],
)
def test_any_format_rate_and_channel_count(tmp_path, name, rate, channels):
    path = scale(tmp_path / f"plain{name[name.rindex('.') :]}", 12, rate, channels)
    segments = list(SoundEmbedder.embed(PITCH, path.rename(tmp_path / name)))
    assert np.ravel(segments) == pytest.approx([0, 5, 1000, 5, 10, 2000, 10, 12, 3000], abs=0.01)


@pytest.mark.parametrize(
    ("seconds", "ends"), [(0.2, [0.2]), (5, [5]), (5.9, [5.9]), (6, [5, 6]), (10.1, [5, 10.1])]
)
def test_a_short_end_joins_the_last_segment(tmp_path, seconds, ends):
    segments = list(SoundEmbedder.embed(PITCH, scale(tmp_path / "a.wav", seconds)))
    assert [segment.end_s for segment in segments] == ends
    assert [segment.start_s for segment in segments] == list(segment_starts(seconds))


@pytest.mark.parametrize("format", ["WAV", "RF64", "FLAC", "OGG", "MP3"])
def test_a_cut_off_file_is_read_as_far_as_it_goes_then_reported(tmp_path, format):
    path = scale(tmp_path / "a", 24, format=format)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert [s.vector for s in until_damage(path, "cut off")][:2] == [1000, 2000]


def test_a_header_that_was_never_finished_is_reported(tmp_path):
    path = scale(tmp_path / "a.wav", 12)
    path.write_bytes(scale(tmp_path / "b.wav", 2).read_bytes()[:44] + path.read_bytes()[44:])
    assert len(until_damage(path, "no true length")) == 1


def test_a_tagged_mp3_that_states_no_length_is_whole(tmp_path):
    path = scale(tmp_path / "a.mp3", 7, bitrate_mode="CONSTANT", compression_level=0.5)
    data = path.read_bytes()
    path.write_bytes(b"ID3\3\0\0\0\1\0\0" + bytes(2**14) + data[data.index(data[:2], 100) :])
    assert len(list(SoundEmbedder.embed(PITCH, path))) == 2


@pytest.mark.parametrize("content", [b"", b"not sound" * 100, bytes(50_000)], ids=len)
def test_junk_is_unreadable(tmp_path, content):
    (path := tmp_path / "20240501_053000.wav").write_bytes(content)
    assert until_damage(path, "Not a readable") == []
    assert start_time(path).taken == datetime(2024, 5, 1, 5, 30)


def test_an_absurd_rate_is_refused_before_it_is_resampled(tmp_path):
    assert until_damage(scale(tmp_path / "a.wav", 50_000, rate=1), "rate of 1 Hz") == []


def test_a_long_file_streams(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", np.zeros(600 * 16_000, np.int16), 16_000)
    tracemalloc.start()
    count = sum(1 for _ in SoundEmbedder.embed(SimpleNamespace(rate=48_000, run=len), path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 120
    assert peak < 8e6


@pytest.mark.parametrize(
    ("name", "zone", "expected"),
    [
        ("20240501_053000.WAV", "UTC", "2024-05-01T05:30:00+00:00"),
        ("24F3190361DA539A_20240501_053000T.WAV", "UTC+2", "2024-05-01T05:30:00+02:00"),
        ("20240501_053000.WAV", "UTC-3:30", "2024-05-01T05:30:00-03:30"),
        ("5E92B380.WAV", None, "2020-04-12T06:21:52+00:00"),
        ("S4A01234_20240501_053000.wav", None, "2024-05-01T05:30:00"),
        ("POND__0__20240501$053000.wav", None, "2024-05-01T05:30:00"),
        ("20241399_053000.wav", None, None),
        ("60000001.wav", None, None),
        ("dawn.wav", None, None),
    ],
)
def test_start_time(tmp_path, name, zone, expected):
    with soundfile.SoundFile(path := tmp_path / name, "w", 8000, 1) as file:
        if zone:
            file.comment = f"Recorded at 05:30:00 01/05/2024 ({zone}) by AudioMoth 24F319."
        file.write(np.zeros(100))
    os.utime(path, (1e9, 1e9))
    assert start_time(path).taken.isoformat() == (
        expected or datetime.fromtimestamp(1e9, UTC).isoformat()
    )


def test_a_clip_sounds_and_shows_its_own_segment(tmp_path):
    parts = clip(scale(tmp_path / "a.flac", 17), 10, 15)
    samples, rate = soundfile.read(io.BytesIO(parts["clip"]))
    assert len(samples) / rate == pytest.approx(5, abs=0.02)
    assert np.abs(np.fft.rfft(samples)).argmax() / 5 == pytest.approx(3000, abs=2)
    rows = np.asarray(Image.open(io.BytesIO(parts["preview"]))).mean(axis=1)
    assert (1 - rows.argmin() / len(rows)) * 12_000 == pytest.approx(3000, abs=100)


@pytest.mark.parametrize(("level", "seconds"), [(0, 5), (0.3, 6), (0.3, 0.001), (np.nan, 1)])
def test_clips_fit_their_budget(tmp_path, level, seconds):
    noise = level * np.random.default_rng(0).normal(size=round(48_000 * seconds))
    soundfile.write(path := tmp_path / "a.wav", noise, 48_000, "FLOAT")
    sizes = list(map(len, clip(path, 0, seconds).values()))
    assert max(sizes) <= 31_000
    assert sum(sizes) <= 56_000


def test_a_clip_past_the_end_is_unreadable(tmp_path):
    with pytest.raises(UnreadableError):
        clip(scale(tmp_path / "a.wav", 3), 10, 15)


def test_an_mp3_of_few_bits_loses_no_sound_between_blocks(tmp_path):
    path = scale(tmp_path / "a.mp3", 4, 22_050, bitrate_mode="CONSTANT", compression_level=0.9)
    whole, rate = soundfile.read(path, dtype="float32")
    assert np.allclose(np.concatenate(list(read_blocks(path, rate))), whole, atol=1e-5)
