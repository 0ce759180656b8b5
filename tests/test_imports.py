import re

import pytest

from testkit.support import ROOT


@pytest.mark.parametrize("package", ["tests", "benchmarks", "testkit"])
def test_tests_and_benchmarks_share_code_only_through_testkit(package):
    others = "|".join({"tests", "benchmarks"} - {package})
    crossing = re.compile(rf"^\s*(from|import) ({others})\b", re.MULTILINE)
    files = list((ROOT / package).rglob("*.py"))
    assert files
    assert not [file for file in files if crossing.search(file.read_text())]
