"""`filterd explain`."""

import click

from filterd.api import Filter
from filterd.cli._show import explanation, json_option, print_json_lines
from filterd.text import local_time, printable


@click.command("explain", short_help="Say why a message got its verdict.")
@click.argument("scan_id", metavar="ID")
@json_option
def command(scan_id: str, as_json: bool) -> None:
    """Say why the message with this X-Filterd-Id got its verdict, and what it would get now."""
    with Filter() as spam_filter:
        then = spam_filter.run(spam_filter.site.find(scan_id))
        now = spam_filter.run(spam_filter.site.rescan(then.message, then.facts, explain=True))
    message, envelope = then.message, then.message.envelope
    about = {
        "id": then.id,
        "time": local_time(envelope.arrived),
        "client": envelope.client_ip,
        "sender": envelope.sender,
        "to": ", ".join(envelope.recipients),
        "from": message.header("from"),
        "subject": message.subject,
    }
    if as_json:
        print_json_lines(
            [{**about, "facts": then.facts, **then.verdict.as_dict(), "now": now.verdict.as_dict()}]
        )
        return
    for name, value in {**about, **then.facts}.items():
        if value not in (None, "", []):
            click.echo(printable(f"{name}: {value}"))
    click.echo(f"\n{explanation('When it came', then.verdict)}\n\n{explanation('Now', now.verdict)}")
