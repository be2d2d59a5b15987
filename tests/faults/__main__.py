"""The long fault campaign: `uv run python -m tests.faults`. Only root can fill a disk."""

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from tests.faults import campaign
from tests.faults.stage import Stage
from tests.postgres import Postgres

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--messages", type=int, default=100_000)
parser.add_argument("--faults", type=int, default=200)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--postgres", action="store_true", help="on a private PostgreSQL, not SQLite")
options = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="filterd-faults-"))
print(f"The log is in {folder}, which stays if anything goes wrong.")
with (
    Postgres() if options.postgres else nullcontext() as postgres,
    Stage(folder, disk_size=None if os.geteuid() else "400m", postgres=postgres) as stage,
):
    plan = campaign.planned(stage, options.faults, options.seed)
    # The longest faults outlast the five seconds for which a locked database is waited for.
    findings = campaign.run(
        stage, plan, options.messages, options.seed, (0.5, 1, 2, 7), partial(print, flush=True)
    )
print(findings)
if not findings.is_clean:
    sys.exit(1)
shutil.rmtree(folder)
