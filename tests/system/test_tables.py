import pytest

from wildsift.core.errors import WildsiftError
from wildsift.system.tables import read_table, write_csv


def test_formulas_are_written_as_text_and_read_back_as_typed(tmp_path):
    path = tmp_path / "table.csv"
    with path.open("w", newline="") as out:
        write_csv(out, ["Name", "Value (m)"], [["=1+1", -2.5], ["@a,b", None]])
    assert path.read_text().splitlines()[1:] == ["'=1+1,-2.5", '"\'@a,b",']
    assert list(read_table(path, ["name"])) == [
        (2, {"name": "=1+1", "value_m": "-2.5"}),
        (3, {"name": "@a,b", "value_m": ""}),
    ]


def test_a_columns_own_name_wins_over_its_alias(tmp_path):
    (tmp_path / "table.csv").write_text("path;file\nx;y\n")
    assert (
        next(read_table(tmp_path / "table.csv", ["file"], {"file": ["path"]})).cells["file"] == "y"
    )


def test_an_open_quote_does_not_swallow_the_rows_after_it(tmp_path):
    (tmp_path / "table.csv").write_text('file,note\na,"far\nb,near\n')
    with pytest.raises(WildsiftError, match=r"row 2: .*quotes"):
        list(read_table(tmp_path / "table.csv", ["file"]))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(WildsiftError, match=r"Cannot read .*absent\.csv"):
        list(read_table(tmp_path / "absent.csv", ["file"]))
