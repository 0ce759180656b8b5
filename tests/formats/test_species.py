import pytest

from wildsift.core.errors import WildsiftError
from wildsift.formats.read.species import read_species

BOTH = {"Lynx rufus": "Bobcat", "Canis latrans": None}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("scientificName,vernacularName\nLynx  rufus,Bobcat\nCanis latrans,NA\n", BOTH),
        ("latin,common\nLynx rufus,Bobcat\nCanis latrans,NULL\n#N/A,None\n", BOTH),
        ("Species;Common name\nLynx rufus;Bobcat\nlynx rufus;\nCanis latrans;\n", BOTH),
        ("Name,Latin\nBobcat,Lynx rufus\n,Canis latrans\n", BOTH),
        ("genus,species,common_name\nLynx,rufus,Bobcat\nCanis,Canis latrans,\n", BOTH),
        ("species\nbobcat\n\ncoyote\n", {"bobcat": None, "coyote": None}),
    ],
)
def test_a_species_table_is_read_as_people_lay_it_out(tmp_path, text, expected):
    (table := tmp_path / "species.csv").write_text(text)
    assert read_species(table) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("latin,common\nTurdus migratorius,Robin\nErithacus rubecula,robin\n", "rows 2 and 3"),
        ("animal\nbobcat\n", "no column named"),
        ("species\n", "names no species"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, cause):
    (table := tmp_path / "species.csv").write_text(text)
    with pytest.raises(WildsiftError, match=cause):
        read_species(table)
