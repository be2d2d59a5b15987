"""Measures what 1,000 more pattern rules cost, in CPU time.

Run `python -m tests.bench.rules FOLDER_OF_MESSAGES`.
"""

import random
import re
import sys
import tempfile
import time
from pathlib import Path

from filterd import Config, Filter, Message, read_mail

FORMS = [r"\b%s\s+%ss?\b", r"\b%s\b.{0,20}\b%s", r"%s\W+\d+\s%s", r"%s[-_ ]%s\w*"]
FIELDS = ["text", "text", "subject", "url"]


def rules_from_words_of(mail):
    """Words that the mail really has keep the matcher busier than random letters would."""
    words = sorted({word for raw in mail for word in re.findall("[a-z]{5,12}", Message(raw).text)})
    chance = random.Random(1)
    for number in range(1000):
        pattern = chance.choice(FORMS) % tuple(chance.sample(words, 2))
        field = chance.choice(FIELDS)
        yield f"- {{name: r{number}, score: 1, when: {{{field}: {{matches: '{pattern}'}}}}}}\n"


def seconds(job, *arguments):
    start = time.process_time()
    job(*arguments)
    return time.process_time() - start


def main(path, scratch):
    mail = [raw for _, raw in read_mail(path)]
    (scratch / "more.yaml").write_text("".join(rules_from_words_of(mail)))
    plain, more = Config(state=scratch), Config(state=scratch, rules=(scratch / "more.yaml",))
    filters = [Filter(plain)]
    print(f"first load of 1,000 rules: {seconds(lambda: filters.append(Filter(more))):.2f} s")
    rounds = [[seconds(list, map(each.check, mail)) / len(mail) for each in filters] for _ in range(7)]
    before, after = (min(column) * 1000 for column in zip(*rounds, strict=True))
    print(f"a scan: {before:.2f} ms, and {after:.2f} ms with them: {after / before:.2f} times")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1], Path(folder))
