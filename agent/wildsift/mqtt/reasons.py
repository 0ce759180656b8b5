"""Which changes of a frame's reason a station reports. Station and hub both ask here."""

from wildsift.learning.empties.verdict import KEPT_WITH_BURST, Opinion

# Frames shift between these two with every label, which is not worth the bytes.
IN_DOUBT = (Opinion.DOUBTFUL.value, KEPT_WITH_BURST)


def is_news(old: str, new: str) -> bool:
    return old != new and not (old in IN_DOUBT and new in IN_DOUBT)
