"""Runs the manual's examples, and fails if something public is undocumented."""

import inspect
import os
import re
import subprocess
import sys
from dataclasses import fields
from importlib import metadata
from pathlib import Path
from typing import get_args

import click
import msgspec
import pytest

import filterd
from filterd import Config, Manifest, Settings, hookspecs
from filterd.cli import cli
from filterd.plugins import ENTRY_POINTS, Switches

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page.read_text() for page in (ROOT / "docs").glob("*.md")}
MANUAL = "\n".join(PAGES.values())


@pytest.mark.parametrize("page", ["plugins.md", "python-api.md"])
def test_the_examples_run(page, tmp_path):
    """A block that starts with a file's name is saved. Each line that a console block shows must appear."""
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    (tmp_path / "config.yaml").touch()
    environment["FILTERD_CONFIG"] = str(tmp_path / "config.yaml")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", PAGES[page], re.DOTALL):
        if language != "console":
            file = tmp_path / block.splitlines()[0].removeprefix("# ")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(block)
            continue
        for command, *expected in map(str.splitlines, f"\n{block}".split("\n$ ")[1:]):
            done = subprocess.run(
                command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            assert all(line in done.stdout for line in expected), done.stdout


def test_every_hook_is_documented_with_its_arguments():
    specs = [function for function in vars(hookspecs).values() if hasattr(function, "filterd_spec")]
    specs = [function for function in specs if inspect.isfunction(function)]
    assert specs
    for spec in specs:
        arguments = list(inspect.signature(spec).parameters)
        assert f"`{spec.__name__}({', '.join(arguments)})`" in PAGES["hooks.md"]
        assert all(f"| `{argument}` |" in PAGES["hooks.md"] for argument in arguments)
    assert all(f"| `{field.name}` |" in PAGES["hooks.md"] for field in fields(Manifest))


def test_every_public_name_is_documented():
    code = " ".join(re.findall(r"`([^`\n]+)`", PAGES["hooks.md"] + PAGES["python-api.md"]))
    assert set(filterd.__all__) - set(re.findall(r"\w+", code)) == set()


def keys_of(kind):
    if isinstance(kind, type) and issubclass(kind, Settings):
        for field in msgspec.structs.fields(kind):
            yield field.encode_name
            yield from keys_of(field.type)
    for inner in get_args(kind):
        yield from keys_of(inner)


def test_every_setting_is_documented():
    bundled = metadata.distribution("filterd").entry_points.select(group=ENTRY_POINTS)
    kinds = [Config, Switches, *(entry.load().manifest.settings for entry in bundled)]
    documented = set(re.findall(r"[`.](\w+)(?=[`.:])", MANUAL))
    assert {key for kind in kinds for key in keys_of(kind)} - documented == set()


def test_every_command_is_documented():
    names = cli.list_commands(click.Context(cli))
    assert [name for name in names if f"filterd {name}" not in PAGES["operations.md"]] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [name for name in PAGES if f"(docs/{name})" not in readme] == []
    for folder, text in [(ROOT, readme), (ROOT / "docs", MANUAL)]:
        targets = re.findall(r"\]\((?!https?:)([\w./-]+)[#)]", text)
        assert [target for target in targets if not (folder / target).exists()] == []
