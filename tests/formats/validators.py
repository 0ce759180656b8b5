"""Each format's own validator. They return what they read, for further assertions."""

import csv
import json

import frictionless
import jsonschema
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT4

from testkit.support import missing

TABLES = ("deployments", "media", "observations")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def valid_megadetector(path):
    try:
        from megadetector.postprocessing.validate_batch_results import validate_batch_results
    except ImportError as error:  # It loads OpenCV, which wants a desktop's libraries.
        missing(f"MegaDetector's validator does not load: {error}")
    result = validate_batch_results(str(path))["validation_results"]
    assert (result["errors"], result["warnings"]) == ([], [])
    document = json.loads(path.read_text())
    for image in document["images"]:  # The validator lets any number pass.
        assert all(0 <= detection["conf"] <= 1 for detection in image["detections"] or [])
    assert len({image["file"] for image in document["images"]}) == len(document["images"])
    return document


def valid_coco(path, pictures=None):
    try:
        from megadetector.data_management import integrity_check_json_db as check
    except ImportError as error:
        missing(f"MegaDetector's validator does not load: {error}")
    options = check.IntegrityCheckOptions()
    options.verbose, options.requireInfo = False, True
    if pictures:
        options.baseDir, options.bCheckImageSizes = str(pictures), True
    _, _, problems = check.integrity_check_json_db(str(path), options)
    assert problems["validation_errors"] == []
    return json.loads(path.read_text())


def valid_camtrap(folder, data):
    """The standard's schemas are expected in schemas/ beside the real data."""
    schemas = data.parent / "schemas" / "camtrap-dp-1.0.2"
    if not schemas.is_dir():
        missing(f"{schemas} does not hold the Camtrap DP schemas")
    descriptor = json.loads((folder / "datapackage.json").read_text())
    # The profile's two remote parts are left open; frictionless checks the package itself.
    offline = Registry(retrieve=lambda _: Resource({}, DRAFT4))
    profile = json.loads((schemas / "camtrap-dp-profile.json").read_text())
    formats = jsonschema.FormatChecker()
    jsonschema.Draft4Validator(profile, registry=offline, format_checker=formats).validate(
        descriptor
    )
    local = {key: value for key, value in descriptor.items() if key != "profile"}
    local["resources"] = [
        part | {"schema": json.loads((schemas / part["schema"].split("/")[-1]).read_text())}
        for part in descriptor["resources"]
    ]
    report = frictionless.Package(local, basepath=str(folder)).validate()
    assert report.valid, report.flatten(["type", "message"])
    assert len(report.tasks) == len(TABLES)
    return descriptor, *(read_csv(folder / f"{name}.csv") for name in TABLES)
