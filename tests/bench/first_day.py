"""How much of each corpus an untrained, offline filterd junks.

python -m tests.bench.first_day CORPUS... [--thirds 2] [--rules]
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from filterd.api import Filter
from filterd.config import config_from
from filterd.mailboxes import read_index
from filterd.yamlfile import Node


@dataclass
class Tally:
    size: int = 0
    junked: int = 0
    hits: Counter = field(default_factory=Counter)


def untrained(state):
    """The default config runs only offline plugins."""
    return Filter(config_from(Node.of({"state": state})))


def measure(spam_filter, corpus, thirds, ham_only=False):
    """Tallies "spam", "ham" and "HTML ham", over the rows whose place modulo 3 is in `thirds`."""
    tallies = defaultdict(Tally)
    for place, (spam, path) in enumerate(read_index(corpus / "index.tsv")):
        if place % 3 not in thirds or (spam and ham_only):
            continue
        scan = spam_filter.check(path.read_bytes())
        if scan.verdict.failures:
            raise RuntimeError(f"{path}: {scan.verdict.failures}")
        for kind in ["spam"] if spam else ["ham", "HTML ham"] if scan.message.html else ["ham"]:
            tallies[kind].size += 1
            tallies[kind].junked += scan.verdict.mildest.is_spam
            tallies[kind].hits.update(scan.verdict.hits)
    return tallies


def print_table(heading, rows):
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(row), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="+", type=Path, help="folders that hold an index.tsv")
    parser.add_argument("--thirds", default="01", help="which rows, by place modulo 3; 2 is held out")
    parser.add_argument("--ham-only", action="store_true", help="skip the spam")
    parser.add_argument("--rules", action="store_true", help="also print each rule's hit rates")
    options = parser.parse_args()
    thirds = [third for third in range(3) if str(third) in options.thirds]
    with tempfile.TemporaryDirectory() as state, untrained(Path(state)) as spam_filter:
        tallies = {
            f"`{corpus.name}` {kind}": tally
            for corpus in options.corpora
            for kind, tally in sorted(measure(spam_filter, corpus, thirds, options.ham_only).items())
        }
    rows = [(name, f"{t.size:,}", f"{t.junked:,}", f"{t.junked / t.size:.2%}") for name, t in tallies.items()]
    print_table(["Mail", "Messages", "Junked", "Share"], rows)
    if options.rules:
        rules = sorted({rule for tally in tallies.values() for rule in tally.hits})
        rates = [[rule, *(f"{t.hits[rule] / t.size:.2%}" for t in tallies.values())] for rule in rules]
        print()
        print_table(["Rule", *tallies], rates)


if __name__ == "__main__":
    main()
