import os
import struct
import time
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from PIL import Image
from PIL.ExifTags import IFD, Base

from wildsift.core.errors import UnreadableError
from wildsift.media.picture.exif import capture_time, reconyx_time
from wildsift.media.sound.decode import duration, read_blocks, read_span
from wildsift.media.sound.headers import start_time
from wildsift.media.times import time_in_name


def told(found):
    return found.taken.isoformat(), found.source


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG_20250307_214509", "2025-03-07T21:45:09"),
        ("2025-03-07_214509_02", "2025-03-07T21:45:09"),
        ("17-20250307214509-03", "2025-03-07T21:45:09"),
        ("ridge__2025-03-07__21-45-09(1)", "2025-03-07T21:45:09"),
        ("Image 2025-03-07 at 9.45.09", None),
        ("Image 2025-03-07 at 09.45.09 PM", "2025-03-07T21:45:09"),
        ("2025-03-07-birdnet-RTSP_2-21:45:09", "2025-03-07T21:45:09"),
        ("20250307T214509-0330_REC", "2025-03-07T21:45:09-03:30"),
        ("20250307_214509Z", "2025-03-07T21:45:09+00:00"),
        ("20250307_214509-0100", "2025-03-07T21:45:09"),
        ("S20250307T214509.5000+0930", "2025-03-07T21:45:09.500000+09:30"),
        ("S20250307T214509.125000+0930_E20250307T2245", "2025-03-07T21:45:09.125000+09:30"),
        ("860000000000002-90-4-03072025214509-SYFW00301", "2025-03-07T21:45:09"),
        ("cam_27032025_214509", "2025-03-27T21:45:09"),
        ("cam_03072025_214509", None),
        ("20251307_214509", None),
        ("IMG_0001", None),
        ("SwiftOne_20240501_053000(-0400)", "2024-05-01T05:30:00-04:00"),
        ("2024-05-01T05_30_00+09_30", "2024-05-01T05:30:00+09:30"),
        ("20240501T053000+02_north", "2024-05-01T05:30:00+02:00"),
        ("20240501_053000_UTC", "2024-05-01T05:30:00+00:00"),
        ("20240501_053000_UTC-3", "2024-05-01T05:30:00-03:00"),
        ("20240501T053000-03", "2024-05-01T05:30:00"),
    ],
)
def test_stamps_in_names(name, expected):
    found = time_in_name(name)
    assert (found and found.isoformat()) == expected


def picture(path, **tags):
    exif = Image.Exif()
    exif[IFD.Exif] = {Base[name]: value for name, value in tags.items()}
    Image.new("RGB", (8, 8)).save(path, exif=exif)
    os.utime(path, (1e9, 1e9))
    return path


def test_a_pictures_own_time_beats_its_name_and_that_its_files(tmp_path):
    tags = {"DateTimeOriginal": "2022:02:03 04:05:06", "SubsecTimeOriginal": "07"}
    named = tmp_path / "20250307_214509.jpg"
    assert told(capture_time(picture(named, **tags))) == ("2022-02-03T04:05:06.070000", "metadata")
    assert told(capture_time(picture(named))) == ("2025-03-07T21:45:09", "name")
    assert capture_time(picture(tmp_path / "a.jpg")) == (datetime.fromtimestamp(1e9, UTC), "file")


def test_a_file_without_a_stamp_falls_on_the_local_day(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "America/Lima")
        time.tzset()
        found = capture_time(picture(tmp_path / "a.jpg"))
    time.tzset()
    assert told(found) == ("2001-09-08T20:46:40-05:00", "file")


@pytest.mark.parametrize(
    "note",
    [
        b"\x01\xf1".ljust(22, b"\0") + struct.pack("<6H", 6, 5, 4, 2, 3, 2022),
        b"\x01\xf1".ljust(22, b"\0") + struct.pack(">6H", 6, 5, 4, 2, 3, 2022),
        b"RECONYXUF".ljust(59, b"\0") + struct.pack("<5BH", 6, 5, 4, 3, 2, 2022),
        b"RECONYXH2".ljust(62, b"\0") + struct.pack("<6H", 6, 5, 4, 2, 3, 2022),
    ],
)
def test_reconyx_maker_notes(tmp_path, note):
    found = capture_time(picture(tmp_path / "a.jpg", MakerNote=note))
    assert told(found) == ("2022-02-03T04:05:06", "metadata")
    assert capture_time(picture(tmp_path / "a.jpg", MakerNote=note[:-3])).source == "file"


def test_real_maker_notes_agree_with_their_exif(data):
    pairs = []
    for path in (data / "cameras").glob("*-reconyx-*"):
        with Image.open(path) as image:
            if noted := reconyx_time(image.getexif().get_ifd(IFD.Exif).get(Base.MakerNote)):
                pairs.append((noted, capture_time(path).taken))
    assert len(pairs) >= 7
    assert all(abs((noted - taken).total_seconds()) <= 1 for noted, taken in pairs)


def wav(path, samples=(0,) * 100, comment=None, guano=None):
    with soundfile.SoundFile(path, "w", 8000, 1, "PCM_16") as file:
        if comment:
            file.comment = comment
        file.write(np.array(samples, np.int16))
    if guano:
        text = f"GUANO|Version: 1.0\nTimestamp: {guano}\n".encode()
        data = path.read_bytes()[8:] + b"guan" + struct.pack("<I", len(text)) + text
        path.write_bytes(b"RIFF" + struct.pack("<I", len(data)) + data)
    return path


DEPLOYED = "Recorded at 21:45:09 07/03/2025 (UTC-3:30) during deployment 0A1B at low gain."


@pytest.mark.parametrize(
    ("name", "facts", "expected"),
    [
        ("20250307_214509", {"comment": DEPLOYED}, ("2025-03-07T21:45:09-03:30", "name")),
        ("20250307_220000", {"comment": DEPLOYED}, ("2025-03-07T22:00:00-03:30", "name")),
        ("owl", {"comment": DEPLOYED}, ("2025-03-07T21:45:09-03:30", "metadata")),
        ("owl", {"guano": "2025-03-07 21:45:09+09:30"}, ("2025-03-07T21:45:09+09:30", "metadata")),
        ("owl", {"guano": "2025-03-07T21:45:09.5"}, ("2025-03-07T21:45:09.500000", "metadata")),
        ("20250307_214509-0400", {"guano": "soon"}, ("2025-03-07T21:45:09-04:00", "name")),
    ],
)
def test_when_a_recording_began(tmp_path, name, facts, expected):
    assert told(start_time(wav(tmp_path / f"{name}.wav", **facts))) == expected


def triggered(path, *pieces):
    """Each piece is samples, or a number of silent blocks. Returns what was heard."""
    header = wav(path, [], DEPLOYED).stat().st_size
    stored = [np.full(-header % 512 // 2, 77)]
    heard = stored.copy()
    for piece in pieces:
        silent = isinstance(piece, int)
        bits = [1 if piece >> bit & 1 else -1 for bit in range(32)] if silent else []
        stored.append(np.pad(bits, (0, 224)) if silent else piece)
        heard.append(np.zeros(min(piece, 1000) * 256) if silent else piece)
    wav(path, np.concatenate(stored), DEPLOYED)
    return np.concatenate(heard) / 2**15


def test_a_triggered_recording_gets_its_silences_back(tmp_path):
    path, noise = tmp_path / "20250307_214509T.WAV", np.random.default_rng(0).integers(9, 999, 5120)
    heard = triggered(path, 300, noise, 1, noise[::-1], 700, 5, noise, 40)
    assert duration(path) == len(heard) / 8000
    assert np.allclose(np.concatenate(list(read_blocks(path, 8000))), heard, atol=1e-4)
    for start in (0, 9, 10, 30, 32):
        span = heard[start * 8000 : (start + 5) * 8000]
        assert np.allclose(read_span(path, start, start + 5, 8000), span, atol=1e-4)


def test_endless_silence_is_refused(tmp_path):
    triggered(path := tmp_path / "20250307_214509T.WAV", 2**31)
    with pytest.raises(UnreadableError, match="limit of a day"):
        duration(path)
