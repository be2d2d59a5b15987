"""Fuzzes one parser: `uv run --with atheris python -m tests.fuzz TARGET [SECONDS]`.

An input that fails is saved in tests/fuzz/findings, where pytest replays it. Rename it for what it shows.
"""

import argparse
import sys
import tempfile
import zlib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["filterd", "filterd_plugins"], enable_loader_override=False):
    from tests.fuzz.seeds import SEEDS
    from tests.fuzz.targets import TARGETS

FINDINGS = Path(__file__).parent / "findings"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("target", choices=TARGETS)
parser.add_argument("seconds", type=int, nargs="?", default=40)
options = parser.parse_args()


def attempt(data):
    """libFuzzer itself saves what hangs or crashes, but not always what raises."""
    try:
        TARGETS[options.target](data)
    except Exception:
        (FINDINGS / f"{options.target}.{zlib.crc32(data):08x}").write_bytes(data)
        raise


corpus = Path(tempfile.mkdtemp(prefix="filterd-fuzz-"))
for number, seed in enumerate(SEEDS[options.target]):
    (corpus / str(number)).write_bytes(seed)
limits = [f"-max_total_time={options.seconds}", "-timeout=10", "-rss_limit_mb=1024", "-verbosity=0"]
saving = f"-artifact_prefix={FINDINGS}/{options.target}."
atheris.Setup([sys.argv[0], str(corpus), saving, "-print_final_stats=1", *limits], attempt)
atheris.Fuzz()
