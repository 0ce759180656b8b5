"""Where something is in a frame."""

from typing import Annotated, Literal, NamedTuple

from pydantic import Field

Category = Literal["animal", "person", "vehicle"]
_Share = Annotated[float, Field(ge=0, le=1)]


class Box(NamedTuple):
    """In shares of the upright frame, from its top left. In JSON it is a list of these six."""

    x: _Share
    y: _Share
    width: _Share
    height: _Share
    category: Category = "animal"
    confidence: _Share = 1.0

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        width = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        height = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        shared = max(width, 0) * max(height, 0)
        return shared and shared / (self.width * self.height + other.width * other.height - shared)
