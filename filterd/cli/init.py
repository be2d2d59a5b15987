"""`filterd init`."""

import sys
import sysconfig
from pathlib import Path

import click

from filterd.cli._templates import recipe, write_files

_POSTFIX = "Add the lines in {files} to Postfix's own, and run: postfix reload"
_MAIL_SERVER_STEP = {
    "postfix-milter": _POSTFIX.format(files="main.cf"),
    "postfix-proxy": _POSTFIX.format(files="master.cf"),
    "postfix-filter": _POSTFIX.format(files="master.cf"),
    "exim": "Add the lines in exim.conf to Exim's config where its comments say, and restart Exim.",
    "mx": "Make the mail server listen where `smtp.deliver` points, and leave port 25 to filterd.",
}
_STEPS = """
Nothing else was changed. Read config.yaml, then, as root in {folder}:

  useradd --system --home-dir /var/lib/filterd --shell /usr/sbin/nologin filterd
  install -D -m 644 -g filterd config.yaml /etc/filterd/config.yaml
  install -d -o filterd -g filterd /etc/filterd/rules
  install -m 644 -o filterd -g filterd rules/local.yaml /etc/filterd/rules/
  install -m 644 filterd.service /etc/systemd/system/
  systemctl enable --now filterd

{mail_server}
The files in dovecot/ file spam in Junk and learn from moves.
docs/reporting.md has the commands that install them.
Then run: filterd doctor"""


@click.command("init", short_help="Write a config, and what a mail server needs.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--for",
    "setting",
    type=click.Choice(list(_MAIL_SERVER_STEP), case_sensitive=False),
    help="Also write the mail server's lines, the Dovecot files and a systemd unit.",
)
def command(folder: Path, setting: str | None) -> None:
    """Write a commented config.yaml and rules/local.yaml in FOLDER, which is this one by default."""
    files = recipe("trial")
    if setting:
        files |= recipe(setting) | recipe("dovecot", "dovecot") | recipe("systemd")
    program = Path(sysconfig.get_path("scripts"), "filterd")
    write_files(files, folder, {"$command": str(program)})
    if not setting:
        config = "" if folder == Path() else f" --config {folder / 'config.yaml'}"
        click.echo(f"Next: filterd serve{config}")
        return
    click.echo(_STEPS.format(folder=folder.absolute(), mail_server=_MAIL_SERVER_STEP[setting]))
    if any(
        path.is_relative_to(home) for path in (program, Path(sys.base_prefix)) for home in ("/home", "/root")
    ):
        click.echo("\nThis filterd or its Python is in a home folder, which the unit hides from the service.")
        click.echo("Install it under /opt, as docs/deploying.md shows, and run `filterd init` from there.")
