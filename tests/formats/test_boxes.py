from tests.formats.test_formats import export, record  # noqa: F401
from tests.formats.validators import valid_camtrap, valid_coco, valid_megadetector
from wildsift.core.boxes import Box

BOXES = [Box(0.1, 0.2, 0.3, 0.4, "animal", 0.99), Box(0.6, 0.6, 0.2, 0.1, "animal", 0.7)]
FACTS = {"boxes": BOXES, "width": 2000, "height": 1000, "p_animal": 0.9}
RECORDS = [
    record("fox.jpg", 1, **FACTS),
    record("hiker.jpg", 2, label="person", **FACTS),
    record("leaf.jpg", 3, label="empty", **FACTS),
]


def test_megadetector_has_each_box_under_what_the_frame_holds(export):  # noqa: F811
    fox, hiker, leaf = valid_megadetector(export("megadetector", RECORDS))["images"]
    assert [(one["bbox"], one["conf"]) for one in fox["detections"]] == [
        ([0.1, 0.2, 0.3, 0.4], 0.9),
        ([0.6, 0.6, 0.2, 0.1], 0.7),
    ]
    assert {one["category"] for one in hiker["detections"]} == {"2"}
    assert leaf["detections"] == []


def test_coco_has_boxes_in_pixels(export):  # noqa: F811
    annotations = valid_coco(export("coco", RECORDS))["annotations"]
    boxes = [[200, 200, 600, 400], [1200, 600, 400, 100]]
    assert [one.get("bbox") for one in annotations] == [*boxes, *boxes, None]


def test_camtrap_has_the_likeliest_box(export, data):  # noqa: F811
    *_, observations = valid_camtrap(export("camtrap-dp", RECORDS), data)
    rows = [row for row in observations if row["observationLevel"] == "media"]
    assert [(row["bboxX"], row["bboxHeight"]) for row in rows] == [("0.1", "0.4")] * 2 + [("", "")]
