"""The columns of the default method's vectors, which the cues write and the classifier reads."""

ODDS = 0  # The log odds of an animal before any label.
STILL_ODDS = 1  # The same without the motion cues, which miss a resting animal.
VIEW = 2  # A number that changes when the camera is moved or its scene transformed.
CUES = slice(3, 24)
SCENERY = slice(24, 24 + 512)  # The pooled features, folded to fewer numbers.

WIDTH = SCENERY.stop
