"""The real detectors, at their edges."""

import io
import shutil

import numpy as np
import psutil
import pytest
from PIL import Image

from testkit.people import voices
from wildsift.core.errors import UnreadableError
from wildsift.core.people import SURE
from wildsift.media.detector import DetectorError
from wildsift.media.picture.detector import PersonDetector
from wildsift.media.sound.clip import _opus
from wildsift.media.sound.speech import SpeechDetector


def test_a_man_in_gray_is_boxed_and_the_memory_is_given_back(data, model_file):
    Image.open(data / "walkers/arenaW/00235.jpg").convert("L").save(gray := io.BytesIO(), "PNG")
    detector, process = PersonDetector(), psutil.Process()
    (boxes,) = detector.detect(gray.getvalue())
    man = max((box for box in boxes if box.x > 0.5), key=lambda box: box.confidence)
    assert man.category == "person" and man.confidence >= SURE["person"]
    assert man[:4] == pytest.approx((0.655, 0.13, 0.095, 0.21), abs=0.03)
    loaded = process.memory_info().rss
    detector.unload()
    assert process.memory_info().rss < loaded - 50e6


def test_a_missing_model_is_named_with_its_cure(model_file, tmp_path, monkeypatch):
    monkeypatch.setenv("WILDSIFT_CACHE", str(tmp_path))
    alone = shutil.copy(model_file, tmp_path / "inception-v3.tflite")
    with pytest.raises(DetectorError, match=r"detector is missing.*model fetch --out"):
        PersonDetector(alone).prepare()


def test_a_bad_file_is_no_failure_of_a_detector():
    for detector in (PersonDetector(), SpeechDetector()):
        with pytest.raises(UnreadableError):
            detector.detect(b"junk")


def test_a_saved_clip_is_heard_too():
    voice = np.repeat(voices()[0], 3)[::2]  # At the clip's 24 kHz.
    detector = SpeechDetector()
    assert detector.detect(_opus(voice)) != [[]] == detector.detect(_opus(np.zeros_like(voice)))
