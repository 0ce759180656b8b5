import pytest

from wildsift.core.errors import WildsiftError
from wildsift.core.names import Spelling
from wildsift.formats.read.annotations import are_of_sound, label_segments, read_notes

TIT, OWL = "Parus major", "Strix aluco"
RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\t"
HEADER = "file,start_s,end_s,species\n"


@pytest.fixture
def read(tmp_path):
    """The labels that a table gives to recordings of 15 s."""
    for name in ["dawn.wav", "north/dusk.WAV", "north/same.wav", "south/same.wav"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()

    def read(text, name="labels.csv", whole_folder=False):
        (tmp_path / name).write_text(text)
        spell = Spelling({TIT: "Great Tit", OWL: "Tawny Owl"})
        notes = read_notes(tmp_path if whole_folder else tmp_path / name)
        return {
            path.relative_to(tmp_path).as_posix(): label_segments(found, [0, 5, 10], 15, spell)
            for path, found in notes.items()
        }

    return read


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}dawn.wav,4.5 s,5.5 s,{TIT}\ndawn.wav,5,10,{OWL}",
        "Survey\n\nFile;Start (s);End (s);Common name\nDAWN.wav;4,5;5,5;great tit\n"
        ";;;\ndawn.wav;5;10;Strix aluco_Tawny Owl",
        f'{HEADER}dawn.wav,1,1,parus  MAJOR\ndawn.wav,6,7,"{TIT}, {OWL}"\ndawn.wav,10,15,No bird',
        f"{RAVEN}Begin File\tFile Offset (s)\tAnnotation\n"
        f"1\tSpectrogram 1\t1\t64.5\t65.5\tdawn.wav\t4.5\t{TIT}\n"
        f"2\tSpectrogram 1\t1\t65.1\t70.1\tdawn.wav\t5.0\t{OWL}\n",
    ],
)
def test_a_call_labels_the_segments_that_it_touches(read, text):
    assert read(text) == {"dawn.wav": {0: {TIT}, 1: {TIT, OWL}, 2: set()}}


def test_a_row_without_times_covers_the_recording(read):
    assert read(f"file,species\ndawn.wav,{OWL}\ndusk.wav,") == {
        "dawn.wav": {0: {OWL}, 1: {OWL}, 2: {OWL}},
        "north/dusk.WAV": {0: set(), 1: set(), 2: set()},
    }


@pytest.mark.parametrize("name", ["", "NA", "nan", "unknown", "????", f"{TIT}?"])
def test_a_sound_without_a_name_teaches_nothing(read, name):
    labels = read(f"{HEADER}dawn.wav,1,2,{name}\ndawn.wav,1,6,{OWL}")
    assert labels == {"dawn.wav": {1: {OWL}, 2: set()}}


def test_raven_tables_are_matched_to_recordings_by_name(read, tmp_path):
    (tmp_path / "dusk.Table.1.selections.txt").write_text(f"{RAVEN}Species\n")
    rows = [f"1\t{view} 1\t1\t11\t12\t{TIT}\n" for view in ("Waveform", "Spectrogram")]
    labels = read(f"{RAVEN}Species\n{''.join(rows)}", "south/same.Table.1.selections.txt", True)
    assert labels == {
        "north/dusk.WAV": {0: set(), 1: set(), 2: set()},
        "south/same.wav": {0: set(), 1: set(), 2: {TIT}},
    }


def test_of_our_own_tables_only_what_people_said_is_a_label(read):
    rows = f"dawn.wav,0,5,{TIT},model\ndawn.wav,5,10,{OWL},person"
    assert read(f"file,start_s,end_s,species,decided_by\n{rows}") == {"dawn.wav": {1: {OWL}}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "holds no labels"),
        (f"{HEADER}dawn.wav,1,2,", "names no species"),
        (f"{HEADER}dawn.wav,1,2,{'x' * 300}", "over 255 letters"),
        (f"file,species,decided_by\ndawn.wav,{TIT},model", "decided_by"),
        ("file,bird\ndawn.wav,x", "no column named species"),
        (f"name,species\ndawn.wav,{TIT}", "column named file"),
        (f"file,start_s,species\ndawn.wav,1,{TIT}", "both start_s and end_s"),
        (f"file,start_ms,end_ms,species\ndawn.wav,1,2,{TIT}", "both start_s and end_s"),
        (f"{HEADER}noon.wav,1,2,{TIT}", "row 2: there is no recording 'noon.wav'"),
        (f"{HEADER}same.wav,1,2,{TIT}", "more than one recording"),
        (f"{HEADER}east/dusk.wav,1,2,{TIT}", "no recording"),
        (f"{HEADER}dawn.wav,0:01,0:02,{TIT}", "'0:01' is not a time"),
        (f"{HEADER}dawn.wav,-1,nan,{TIT}", "not a time"),
        (f"{HEADER}dawn.wav,3,2,{TIT}", "before its start"),
        (f"{HEADER}dawn.wav,1500,2500,{TIT}", "recording ends at 15 s"),
        (f'{HEADER}dawn.wav,1.5,"1,200",{TIT}', "one decimal mark"),
    ],
)
def test_a_mistake_is_named(read, text, cause):
    with pytest.raises(WildsiftError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("text", "sound"),
    [
        ('species;file\r\nParus major;"a.WAV"\r\n', True),
        (f"{RAVEN}Species", True),
        ("file,label,species\nat.wave/a.jpg,animal,Parus major", False),
    ],
)
def test_labels_of_sound_are_told_from_those_of_pictures(tmp_path, text, sound):
    (tmp_path / "labels.csv").write_text(text)
    assert are_of_sound(tmp_path / "labels.csv") == sound
