"""The words that every part of wildsift shares."""

from typing import Literal

Medium = Literal["picture", "sound"]
Task = Literal["empties", "species"]  # What a model learns to tell of a frame.
Light = Literal["color", "gray"]
Method = Literal["default", "paper"]
Strategy = Literal["emoc", "random", "entropy", "typiclust", "badge"]

# All but "empty" mean keep. For sound, "empty" is no bird and "person" a human voice.
Label = Literal["empty", "animal", "person", "vehicle", "unsure"]
Verdict = Literal["keep", "empty", "unreadable"]

# Where a capture time came from. "file" is only when the file was written, often by a copy.
TimeSource = Literal["metadata", "name", "file"]

Detected = Literal["person", "vehicle"]  # What the detectors find. In sound, a person is a voice.

# Where a frame's file is. "gone" means that something other than wildsift removed it.
Place = Literal["folder", "quarantine", "deleted", "gone"]

# What each label teaches; "unsure" teaches nothing.
TARGETS: dict[Label, float] = {"empty": -1.0, "animal": 1.0, "person": 1.0, "vehicle": 1.0}

DAY = 86_400.0
