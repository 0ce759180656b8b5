"""Active learning for wildlife cameras and sound recorders."""

from pathlib import Path

__version__ = "0.1.0"

# The repository's models/, config/ and systemd/ folders, which travel with the package.
SHIPPED = Path(__file__).parent / "shipped"
