import pytest

from testkit.birdnet import birdnet_file
from wildsift.media.sound.embedder import SoundEmbedder


@pytest.fixture(scope="session")
def birdnet():
    return SoundEmbedder(file=birdnet_file())
