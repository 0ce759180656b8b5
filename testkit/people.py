"""Voices to detect, and a detector for when people are beside the point."""

from pathlib import Path

import soundfile

from testkit.support import missing
from wildsift.media.detector import Detector
from wildsift.media.sound.speech import RATE

VOICES = Path("/usr/share/pocketsphinx/test/data")


class SeesNobody(Detector):
    """Spares a test or benchmark the wait for the real ones."""

    def prepare(self):
        pass

    def detect(self, source):
        return [[]]

    def unload(self):
        pass


NOBODY = {"picture": SeesNobody(), "sound": SeesNobody()}


def voices():
    """Real speech of a few people at 16 kHz, from Debian's pocketsphinx-testdata."""
    files = [*VOICES.glob("*.raw"), *VOICES.glob("*/*.raw"), *VOICES.glob("*/*.wav")]
    raw = {"samplerate": RATE, "channels": 1, "subtype": "PCM_16"}
    return [
        soundfile.read(file, dtype="float32", **raw if file.suffix == ".raw" else {})[0]
        for file in sorted(files) or missing("pocketsphinx-testdata is not installed")
    ]


def talked_over(birds, voice, decibels=0):
    """`decibels` is the voice's mean level against that of the birds' clip."""
    mix, voice = birds - birds.mean(), voice[: len(birds)]
    mix[: len(voice)] += voice * mix.std() / voice.std() * 10 ** (decibels / 20)
    return mix
