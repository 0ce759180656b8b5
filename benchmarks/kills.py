"""200 kills of a real station on a real Mosquitto, which is restarted now and then too.

It ends only if every file is in place, in quarantine or in the ledger, and the labels are the
latest answers. The second half has its quarantine on another file system.
"""

import tempfile
from contextlib import closing
from pathlib import Path

from testkit.faults import Storm

KILLS = 100


def main() -> None:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_drive:
        for seed, quarantine in enumerate([None, Path(other_drive)]):
            with (
                tempfile.TemporaryDirectory() as root,
                closing(Storm(Path(root), seed, quarantine)) as storm,
            ):
                print(f"{KILLS} kills, nothing lost: {dict(storm.run(KILLS))}", flush=True)


if __name__ == "__main__":
    main()
