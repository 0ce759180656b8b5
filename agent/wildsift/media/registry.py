"""The table of media."""

from wildsift.core.terms import Medium
from wildsift.media.base import MediaType
from wildsift.media.picture.medium import PictureMedium
from wildsift.media.sound.medium import SoundMedium

MEDIA: dict[Medium, MediaType] = {one.name: one for one in (PictureMedium(), SoundMedium())}
