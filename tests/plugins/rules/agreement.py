"""Measures how imported rules agree with SpamAssassin's own hits.

Run `python -m tests.plugins.rules.agreement FOLDER_OF_RULES FOLDER_OF_MESSAGES`.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from filterd import Message
from filterd_plugins.rules.conditions import Reading
from filterd_plugins.rules.files import Sources
from filterd_plugins.rules.loader import load
from tests.running import COMMAND

PATTERN_RULE = re.compile(r"^\s*(?:header|body|rawbody|uri)\s+(\w+)\s+(?!eval:)\S", re.MULTILINE)
SETTINGS = ["use_bayes 0", "report_safe 0", "fold_headers 0", "add_header all Hits _TESTS_,_SUBTESTS_"]


def their_hits(messages, home, *options):
    command = ["spamassassin", "-L", "-x", *(f"--cf={line}" for line in SETTINGS), *options, *messages]
    output = subprocess.run(command, capture_output=True, check=True, env={**os.environ, "HOME": str(home)})
    lines = re.findall(rb"^X-Spam-Hits:(.*)", output.stdout, re.MULTILINE)
    return [set(re.findall(r"\w+", line.decode())) for line in lines]


def compare(rules, messages, theirs):
    """How often both hit, and for each rule how often only one side did."""
    both, differences = 0, Counter()
    for path, names in zip(messages, theirs, strict=True):
        reading = Reading(Message(path.read_bytes()), {})
        for rule in rules:
            ours = bool(rule.condition.holds(reading))
            if ours != (rule.name in names):
                differences[rule.name, "filterd" if ours else "SpamAssassin"] += 1
            else:
                both += ours
    return both, differences


def measure(rule_folder, messages, scratch):
    """The names of the pattern rules, those converted, and what `compare` gives."""
    texts = (file.read_text(errors="replace") for file in rule_folder.glob("*.cf"))
    names = {name for text in texts for name in PATTERN_RULE.findall(text)}
    imported = scratch / "imported.yaml"
    subprocess.run(
        [*COMMAND, "rules", "import", rule_folder, "-o", imported], check=True, capture_output=True
    )
    rules = [rule for rule in load(Sources([imported]), (), scratch).rules if rule.name in names]
    # SpamAssassin does not run a rule whose score is zero.
    running = [rule for rule in rules if rule.score or rule.name.startswith("__")]
    return names, rules, *compare(running, messages, their_hits(messages, scratch, "-C", rule_folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        names, rules, both, differences = measure(
            Path(sys.argv[1]), sorted(Path(sys.argv[2]).iterdir()), Path(folder)
        )
    print(f"converted {len(rules)} of {len(names)}; both hit {both} of {both + differences.total()} times")
    print(differences.most_common(20))
