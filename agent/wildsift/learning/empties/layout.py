"""The columns of the default method's vectors, which the cues write and the classifier reads."""

ODDS = 0  # The log odds of an animal before any label.
STILL_ODDS = 1  # The same without the motion cues, which miss a resting animal.
VIEW = 2  # A number that changes when the camera is moved or its scene transformed.
LOOKED = 3  # 1 if the odds include the second look, else 0.
CUES = slice(4, 25)
SCENERY = slice(25, 25 + 512)  # The pooled features, folded to fewer numbers.

WIDTH = SCENERY.stop
