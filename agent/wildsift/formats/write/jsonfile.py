"""JSON too long to hold in memory."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path


def write_json(out: Path, document: Mapping[str, object]) -> None:
    """Members are written in order, an iterator as an array with one item a line.

    The file is ASCII, since its readers open it in whatever encoding their system has.
    """
    with out.open("w", encoding="ascii") as file:
        for position, (key, value) in enumerate(document.items()):
            file.write(f"{',' if position else '{'}\n{json.dumps(key)}: ")
            if isinstance(value, Iterator):
                file.write("[")
                for index, item in enumerate(value):
                    file.write(f"{',' if index else ''}\n {json.dumps(item)}")
                file.write("\n]")
            else:
                file.write(json.dumps(value, indent=1))
        file.write("\n}\n")
