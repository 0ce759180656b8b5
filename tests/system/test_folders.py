import pytest

from wildsift.system.folders import media_files, medium_of, unread_summary


def fill(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_thumbnails_and_recycle_bins_are_left_out_and_counted(tmp_path):
    fill(
        tmp_path, "a.jpg @eaDir/a.jpg/M.jpg x/#recycle/b.jpg $RECYCLE.BIN/c.jpg 1.CR2 2.cr2 ._a.jpg"
    )
    fill(tmp_path, ".wildsift-quarantine/d.jpg")
    assert media_files(tmp_path) == [tmp_path / "a.jpg"]
    [line] = unread_summary(tmp_path, "picture")
    assert sorted(line.rstrip(".").split(": ", 1)[1].split(", ")) == [
        *("#recycle folder: 1", "$RECYCLE.BIN folder: 1", ".cr2: 2", "@eaDir folder: 1"),
        "hidden: 1",
    ]


@pytest.mark.parametrize(
    ("names", "medium"),
    [
        ("a.wav site.jpg", "sound"),
        ("a.mp3 a.mp3.png b.WAV b.png site.jpg map.png", "sound"),
        ("a.jpg b.jpg memo.wav", "picture"),
        ("notes.txt", "picture"),
    ],
)
def test_a_stray_file_does_not_change_what_a_folder_is(tmp_path, names, medium):
    fill(tmp_path, names)
    assert medium_of(tmp_path) == medium
