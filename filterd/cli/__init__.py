"""The `filterd` command. Each module here that defines `command` is a subcommand, imported when it is run."""

import logging
import os
import pkgutil
import sys
import traceback
from importlib import import_module

import click

from filterd import log
from filterd.config import load_config
from filterd.errors import FilterdError, TemporaryError
from filterd.plugins import load_plugins
from filterd.text import printable
from filterd.yamlfile import suggest


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Lets --config stand anywhere, for the commands of plugins too."""
        for place, word in enumerate(args):
            if word == "--":
                break
            if word == "--config" or word.startswith("--config="):
                end = place + 1 + (word == "--config")
                args = args[place:end] + args[:place] + args[end:]
                break
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        try:
            return sorted({*_own_commands(), *_plugin_commands()})
        except FilterdError:
            return _own_commands()

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in _own_commands():
            command: click.Command = import_module(f"{__name__}.{name}").command
            return command
        if name not in (commands := _plugin_commands()):
            ctx.fail(f"no command '{name}'; {suggest(name, self.list_commands(ctx))}")
        return commands[name]


def _own_commands() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_")]


def _plugin_commands() -> dict[str, click.Command]:
    manifests = (plugin.manifest for plugin in load_plugins(load_config()))
    return {str(command.name): command for m in manifests if m.commands for command in m.commands()}


def _choose_config(_context: click.Context, _option: click.Parameter, path: str | None) -> None:
    if path:  # so that every `load_config()` finds it
        os.environ["FILTERD_CONFIG"] = path


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "--config",
    metavar="FILE",
    is_eager=True,
    expose_value=False,
    callback=_choose_config,
    help="Before or after the command. "
    "Default: $FILTERD_CONFIG, else /etc/filterd/config.yaml, else ./config.yaml.",
)
@click.version_option(package_name="filterd")
def cli() -> None:
    """A spam filter that explains every verdict and learns from what users report."""


def main() -> None:
    log.configure("text", logging.WARNING)
    status = _run()
    # To a delivery agent, any other status means "bounce".
    sys.exit(os.EX_TEMPFAIL if status and "--pipe" in sys.argv else status)


def _run() -> int | str | None:
    try:
        cli.main(prog_name="filterd")
    except SystemExit as end:
        return end.code
    except (FilterdError, OSError) as error:
        cause = str(error)
        if isinstance(error, OSError) and error.filename:
            cause = f"{error.filename}: {error.strerror}"
        for line in cause.split("\n"):
            click.echo(f"filterd: {printable(line)}", err=True)
        return os.EX_TEMPFAIL if isinstance(error, TemporaryError) else 1
    except Exception:  # such as a broken installation, which must not make --pipe bounce mail
        traceback.print_exc()
        return 1
