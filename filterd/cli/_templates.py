"""Writes the files under filterd/recipes for a user, never over one of theirs."""

from collections.abc import Mapping
from pathlib import Path

import click

from filterd.errors import FilterdError

RECIPES = Path(__file__).parent.parent / "recipes"


def recipe(name: str, under: str = "") -> dict[Path, Path]:
    """Each file of a recipe, by the place that it is written to."""
    files = (file for file in sorted((RECIPES / name).rglob("*")) if file.is_file())
    return {under / file.relative_to(RECIPES / name): file for file in files}


def write_files(files: Mapping[Path, Path], folder: Path, words: Mapping[str, str]) -> None:
    """Each of `words` is replaced, in the files' names and text."""

    def filled(text: str) -> str:
        for word, value in words.items():
            text = text.replace(word, value)
        return text

    targets = {folder / filled(str(place)).removesuffix(".in"): source for place, source in files.items()}
    if taken := [str(target) for target in targets if target.exists()]:
        raise FilterdError(f"nothing was written, so as not to overwrite {', '.join(taken)}")
    for target, source in targets.items():
        text = filled(source.read_text())
        target.parent.mkdir(parents=True, exist_ok=True)
        target.touch(0o777 if text.startswith("#!") else 0o666)
        target.write_text(text)
        click.echo(f"Wrote {target}")
