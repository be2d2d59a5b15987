"""Sets files that are being edited among the live ones, whose lists and rules they may use."""

from collections.abc import Sequence
from pathlib import Path

from filterd import Config, FileError, FilterdError, Node, read_yaml
from filterd_plugins.rules.entries import key_of
from filterd_plugins.rules.files import rule_files
from filterd_plugins.rules.loader import load_rules
from filterd_plugins.rules.ruleset import Rule


def _names(file: Path) -> set[str]:
    try:
        entries = [entry for entry in read_yaml(file, []).value or () if isinstance(entry, Node)]
    except FilterdError:
        return set()  # loading will report it
    return {
        str(name.value).lower()
        for entry in entries
        for key in ("name", "list")
        if (name := key_of(entry, key))
    }


class Draft:
    """A live file is compared with its absence. Any other replaces those that share a name with it."""

    def __init__(self, config: Config, paths: Sequence[Path]) -> None:
        self._config, self._files = config, rule_files(paths)
        self._resolved = {file.resolve() for file in self._files}
        names = set().union(*map(_names, self._files))
        self.before = tuple(file for file in rule_files(config.rules) if not self.holds(file))
        self.after = (*(file for file in self.before if not names & _names(file)), *self._files)

    def holds(self, file: Path | str) -> bool:
        return Path(file).resolve() in self._resolved

    def check(self) -> Sequence[Rule]:
        """Raises a FileError with the faults that are the draft's own."""
        try:
            return load_rules(self._config, self.after)
        except FileError as error:
            if own := [fault for fault in error.faults if self.holds(fault.file)]:
                raise FileError(own) from None
        return load_rules(self._config, self._files)
