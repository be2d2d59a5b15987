"""Reads .cf files, and gives the entries that load without a fault and the lines that are left out."""

import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filterd import Fault, FileError, Node, convert
from filterd_plugins.rules.compiler import Refusal, compile_patterns
from filterd_plugins.rules.entries import Name, Points
from filterd_plugins.rules.language import Parser
from filterd_plugins.rules.loader import MAX_CHAIN, NEVER
from filterd_plugins.rules.spamassassin.meta import convert_meta
from filterd_plugins.rules.spamassassin.patterns import When, convert_pattern_rule

_RULES = ("header", "body", "rawbody", "uri", "meta")
_SENDER_LISTS = {"welcomelist_from": "allow", "blocklist_from": "block"}
# The field, the test and the points of SpamAssassin's other lists.
_SCORED_LISTS = {
    "welcomelist_to": ("to", "glob", -6),
    "more_spam_to": ("to", "glob", -20),
    "all_spam_to": ("to", "glob", -100),
    "blocklist_to": ("to", "glob", 10),
    "welcomelist_subject": ("subject", "glob", -100),
    "blocklist_subject": ("subject", "glob", 100),
    "welcomelist_uri_host": ("url.host", "within", -100),
    "blocklist_uri_host": ("url.host", "within", 100),
}
_CONTROL = re.compile(r"[\x00-\x08\x0a-\x1f\x85\u2028\u2029]")
_FOR_OLD_VERSIONS = re.compile(r"\(*\s*(?:!|version\s*<)")


class Line(NamedTuple):
    file: str
    number: int
    keyword: str
    name: str  # the first word after the keyword
    rest: str

    def fault(self, cause: object) -> Fault:
        return Fault(self.file, self.number, f"{self.keyword} {self.name}: {cause}")


def _under(key: str, condition: Any) -> Iterator[str]:
    """The text under each such key, at any depth."""
    if isinstance(condition, dict) and key in condition:
        yield condition[key]
    elif isinstance(condition, dict | list):
        for part in condition.values() if isinstance(condition, dict) else condition:
            yield from _under(key, part)


class Importer:
    def __init__(self, paths: Sequence[Path], taken: Collection[str]) -> None:
        """A rule whose name is among the lower-case `taken` is left out."""
        self.left_out: list[Fault] = []
        files = [file for path in paths for file in (sorted(path.glob("*.cf")) if path.is_dir() else [path])]
        self._lines = [line for file in files for line in self._read(file)]
        self._definitions = {line.name: line for line in self._lines if line.keyword in _RULES}
        self._rules: dict[str, dict[str, Any]] = {}
        self._lists: dict[str, list[str]] = {}
        self._convert_rules({name: name for name in taken})
        self._drop_what_cannot_run()
        for line in self._lines:
            try:
                self._apply(line)
            except (ValueError, FileError) as error:
                self.left_out.append(
                    line.fault(error.faults[0].cause if isinstance(error, FileError) else error)
                )
        self.left_out.sort()

    def entries(self) -> list[dict[str, Any]]:
        entries = list(self._rules.values())
        for keyword, items in ((keyword, items) for keyword, items in self._lists.items() if items):
            if keyword in _SENDER_LISTS:
                entries.append({_SENDER_LISTS[keyword]: items})
            else:
                field, test, score = _SCORED_LISTS[keyword]
                entries.append({"name": keyword, "when": {field: {test: items}}, "score": score})
        return entries

    def _read(self, file: Path) -> Iterator[Line]:
        """Conditional blocks are read as by a current SpamAssassin with all of its plugins."""
        skipping: list[bool] = []
        for number, text in enumerate(file.read_text("utf-8-sig", "backslashreplace").split("\n"), 1):
            words = re.sub(r"(?<!\\)#.*", "", text).strip().split(None, 2)
            keyword, name, rest = [*words, "", "", ""][:3]
            keyword = (
                keyword.lower().replace("-", "_").replace("whitel", "welcomel").replace("blackl", "blockl")
            )
            line = Line(str(file), number, keyword, name, rest)
            if keyword in ("if", "ifplugin"):
                skipping.append(bool(_FOR_OLD_VERSIONS.match(name + rest)))
            elif keyword in ("else", "endif") and skipping:
                skipping[-1:] = [not skipping[-1]] if keyword == "else" else []
            elif keyword and any(skipping):
                self.left_out.append(line.fault("it is for an old SpamAssassin, or one without some plugin"))
            elif _CONTROL.search(name + rest):
                self.left_out.append(line.fault("it holds a control character"))
            elif keyword:
                yield line

    def _convert_rules(self, taken: dict[str, str]) -> None:
        replacing = [line for line in self._lines if line.keyword.startswith("replace_")]
        tags = {f"{line.keyword.removeprefix('replace_')} {line.name}": line.rest for line in replacing}
        tagged = {
            n
            for line in replacing
            if line.keyword == "replace_rules"
            for n in (line.name, *line.rest.split())
        }
        parser = Parser((), lambda _: NEVER, lambda _: [])
        for name, line in self._definitions.items():
            try:
                if (other := taken.setdefault(name.lower(), name)) != name:
                    raise ValueError(f"the rule '{other}' has that name")
                when = self._condition(line, tags if name in tagged else {})
                convert(Node(name), Name, "name")
                parser.condition(Node.of(when))
            except (ValueError, FileError) as error:
                self.left_out.append(
                    line.fault(error.faults[0].cause if isinstance(error, FileError) else error)
                )
            else:
                score = 0 if name.startswith("__") else 0.01 if name.startswith("T_") else 1
                self._rules[name] = {"name": name, "when": when, "score": score}

    def _condition(self, line: Line, tags: dict[str, str]) -> When:
        return (
            convert_meta(line.rest)
            if line.keyword == "meta"
            else convert_pattern_rule(line.keyword, line.rest, tags)
        )

    def _drop(self, name: str, cause: str) -> None:
        del self._rules[name]
        self.left_out.append(self._definitions[name].fault(cause))

    def _drop_what_cannot_run(self) -> None:
        uses = [(name, pattern) for name, rule in self._rules.items() for pattern in _under("matches", rule)]
        for start in range(0, len(uses), 20):  # a batch with a refusal is compiled again one by one
            batch = uses[start : start + 20]
            try:
                compile_patterns([pattern for _, pattern in batch])
            except Refusal as refusal:
                for name, cause in {
                    batch[place][0]: cause for place, cause in refusal.causes.items()
                }.items():
                    if name in self._rules:
                        self._drop(name, cause)
        sound: set[str] = set()
        for _ in range(MAX_CHAIN):
            sound = {name for name, rule in self._rules.items() if sound.issuperset(_under("rule", rule))}
        for name in self._rules.keys() - sound:
            missing = next(used for used in _under("rule", self._rules[name]) if used not in sound)
            self._drop(name, f"it uses {missing}, which was not converted")

    def _apply(self, line: Line) -> None:
        """Takes in a line that is no rule of its own."""
        keyword, rule = line.keyword, self._rules.get(line.name)
        if keyword.removeprefix("un") in (*_SENDER_LISTS, *_SCORED_LISTS):
            self._enlist(line)
        elif keyword in _RULES:
            if self._definitions[line.name] is not line:
                raise ValueError("a later line replaces it")
        elif keyword.startswith("replace_"):
            return
        elif keyword not in ("describe", "score", "tflags"):
            raise ValueError("filterd's rules have no such setting")
        elif not rule:
            raise ValueError("its rule was not converted")
        elif keyword == "describe":
            rule["description"] = " ".join(line.rest.replace(r"\#", "#").split())
        elif keyword == "score" and not line.name.startswith("__"):
            first = [*line.rest.split(), ""][0]  # of four, the one for no network and no Bayes
            points = convert(Node(first.strip("()")), Points, "score")
            rule["score"] = round(points + (rule["score"] if first.startswith("(") else 0), 4)
        elif "nice" in line.rest.split() and not any(
            x.keyword == "score" and x.name == line.name for x in self._lines
        ):
            rule["score"] = -abs(rule["score"])
        elif "multiple" in line.rest.split():
            raise ValueError("the rule counts once, however often it matches")

    def _enlist(self, line: Line) -> None:
        keyword, text = line.keyword.removeprefix("un"), f"{line.name} {line.rest}".strip()
        items = (
            [f"*{text.replace('[', '[[]')}*"]
            if keyword.endswith("subject")
            else text.replace(",", " ").split()
        )
        parser = Parser((), lambda _: NEVER, lambda _: [])
        if keyword in _SENDER_LISTS:
            parser.sender(Node.of(items), keyword)
        else:
            parser.condition(Node.of({"to": {_SCORED_LISTS[keyword][1]: items}}))
        known = self._lists.setdefault(keyword, [])
        if keyword == line.keyword:
            known += items
        else:
            known[:] = [item for item in known if item not in items]
