from pathlib import Path

import pytest

from tests.fuzz.seeds import SEEDS
from tests.fuzz.targets import TARGETS

FINDINGS = sorted((Path(__file__).parent / "findings").glob("[a-z]*"))


@pytest.mark.parametrize("name", TARGETS)
def test_each_parser_keeps_its_promise_on_its_seeds(name):
    assert SEEDS[name]
    for seed in SEEDS[name]:
        TARGETS[name](seed)


@pytest.mark.parametrize("finding", FINDINGS, ids=lambda path: path.name)
def test_what_the_fuzzer_found_stays_mended(finding):
    TARGETS[finding.name.partition(".")[0]](finding.read_bytes())
