"""Runs filterd and its peers in turn on the same mail, and prints medians and ratios.

    uv run python -m tests.bench CORPORA [GROUP...]

CORPORA holds the folders trec07p, phishing and lists, each with an index.tsv. It needs root, and Debian's
rspamd, redis-server, iproute2, bogofilter and spamassassin. Run nothing else meanwhile.
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from tests.bench import peers, work
from tests.bench.stage import staged


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of: {' '.join(work.GROUPS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--messages", type=int, default=3000, help="in each timed run")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.groups) - set(work.GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    peers.leave_the_network()
    with (
        tempfile.TemporaryDirectory() as folder,
        staged(Path(folder), arguments.corpora, arguments.messages) as stage,
    ):
        print("| Work | filterd | Peer | filterd ÷ peer |\n|---|---|---|---|")
        for group in arguments.groups or work.GROUPS:
            rounds = defaultdict(list)
            for _ in range(arguments.rounds):
                for name, unit, ours, theirs in work.GROUPS[group](stage):
                    rounds[name, unit].append((ours, theirs))
            for (name, unit), pairs in rounds.items():
                print(row(name, unit, pairs), flush=True)


def row(name, unit, pairs):
    def shown(values):
        median = statistics.median(values)
        return f"{median:,.0f}" if median >= 100 else f"{median:.3g}"

    ours, theirs = zip(*pairs, strict=True)
    if None in theirs:
        return f"| {name} | {shown(ours)} {unit} | | |"
    return f"| {name} | {shown(ours)} {unit} | {shown(theirs)} {unit} | {shown(a / b for a, b in pairs)} |"


main()
