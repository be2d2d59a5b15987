"""`filterd inspect`: shows what rules and learners see of a message."""

import json
from collections.abc import Iterator

import click

from filterd.mailboxes import read_mail
from filterd.message import Address, Message
from filterd.text import printable


@click.command("inspect")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print every field, as a line of JSON a message.")
def command(paths: tuple[str, ...], as_json: bool) -> None:
    """Show what rules see of a message.

    A PATH is a message, an mbox, a Maildir, a folder of messages, or - for standard input.
    """
    for path in paths:
        for mail in read_mail(path):
            message = Message(mail.raw)
            if as_json:
                click.echo(json.dumps({"source": mail.source, **message.as_dict()}))
            else:
                click.secho(printable(mail.source), bold=True)
                click.echo("".join(f"  {printable(line)}\n" for line in _describe(message)))


def _mailbox(address: Address) -> str:
    return f"{address.name} <{address.address}>".strip() if address.address else address.name


def _describe(message: Message) -> Iterator[str]:
    fields = {
        "subject": [message.subject],
        "from": [_mailbox(message.from_)],
        "reply_to": map(_mailbox, message.reply_to),
        "to": map(_mailbox, message.to),
        "cc": map(_mailbox, message.cc),
        "urls": (
            f"{url.kind}: {url.url}" + f' shown as "{url.text}"' * bool(url.text) for url in message.urls
        ),
        "attachments": _attachments(message),
        "obfuscated": [" ".join(message.obfuscated_words)],
        "defects": [", ".join(sorted(message.defects))],
        "hidden_text": message.hidden_text.splitlines(),
        "text": message.text.splitlines(),
        "attached": (line for attached in message.attached for line in _describe(attached)),
    }
    for name, lines in fields.items():
        for number, line in enumerate(filter(None, lines)):
            yield f"{'' if number else name:<13}{line}"


def _attachments(message: Message) -> Iterator[str]:
    for file in message.attachments:
        really = f", really {file.real_type}" if file.real_type not in ("", file.declared_type) else ""
        yield f"{file.name or '(no name)'}: {file.declared_type}{really}, {file.size:,} bytes"
        yield from (f"  holds {name}" for name in file.zip_names)
