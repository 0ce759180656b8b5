"""Inception's file, changed in memory so that it takes pictures of other sizes too.

Only its last mean depends on the size. Two numbers are changed in place, since 32-bit ARM has no
schema with which to write a file anew.
"""

import mmap
from pathlib import Path

from flatbuffers.number_types import Int32Flags
from flatbuffers.table import Table

# The places of fields in their tables, from TFLite's schema.
_SUBGRAPHS, _INPUTS, _OUTPUTS, _OPERATORS, _OPTIONS, _PADDING = 8, 6, 8, 10, 12, 4
_SAME = 0


def without_last_mean(path: Path) -> bytes:
    """Its output is then the tensor "halved" in place of "pooled"."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as data:
        graph = _item(_table_at(data, 0), _SUBGRAPHS, 0)
        mean = _item(graph, _OPERATORS, -2)  # Only the logits follow it.
        halved, pooled = (_numbers(mean, field)[0] for field in (_INPUTS, _OUTPUTS))
        place = graph.Vector(graph.Offset(_OUTPUTS)) + 4 * _numbers(graph, _OUTPUTS).index(pooled)
        data[place : place + 4] = halved.to_bytes(4, "little")
        # Nothing reads the mean now, but it must fit its input, which padding sees to.
        options = _table_at(data, mean.Pos + mean.Offset(_OPTIONS))
        data[options.Pos + options.Offset(_PADDING)] = _SAME
        return bytes(data)


def _table_at(data: mmap.mmap, pointer: int) -> Table:
    return Table(data, Table(data, 0).Indirect(pointer))


def _item(table: Table, field: int, index: int) -> Table:
    offset = table.Offset(field)
    return _table_at(table.Bytes, table.Vector(offset) + 4 * (index % table.VectorLen(offset)))


def _numbers(table: Table, field: int) -> list[int]:
    return list(table.GetVectorAsNumpy(Int32Flags, table.Offset(field)).tolist())
