"""A rule's examples, and the real messages that they stand for."""

import io
import mimetypes
import zipfile
from base64 import b64decode, encodebytes
from typing import Annotated
from urllib.parse import quote

import msgspec

from filterd import Envelope, Message, Node, Settings


class ExampleFile(Settings):
    name: str
    type: str = ""
    content: str = ""
    base64: Annotated[bytes, b64decode] = b""
    zip_names: tuple[str, ...] = ()

    def part(self) -> bytes:
        archive = io.BytesIO()
        if self.zip_names:
            with zipfile.ZipFile(archive, "w") as writer:
                for name in dict.fromkeys(self.zip_names):
                    writer.writestr(name, b"")
        kind = self.type or mimetypes.guess_type(self.name)[0] or "application/octet-stream"
        head = f"Content-Type: {kind}\nContent-Disposition: attachment; filename*=utf-8''{quote(self.name)}\n"
        content = archive.getvalue() or self.base64 or self.content.encode()
        return head.encode() + b"Content-Transfer-Encoding: base64\n\n" + encodebytes(content)


class ExampleEnvelope(Settings):
    sender: str | None = None
    recipients: tuple[str, ...] = ()
    client_ip: str | None = None
    client_name: str | None = None
    helo: str | None = None


class Example(Settings):
    subject: str | None = None
    from_: str | None = msgspec.field(default=None, name="from")
    reply_to: str | None = None
    to: str | None = None
    cc: str | None = None
    headers: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    text: str | None = None
    html: str | None = None
    attachments: tuple[ExampleFile, ...] = ()
    envelope: ExampleEnvelope = ExampleEnvelope()
    facts: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    raw: str | None = None

    def message(self) -> Message:
        envelope = Envelope(**msgspec.structs.asdict(self.envelope))
        return Message(self._head() + self._body() if self.raw is None else self.raw.encode(), envelope)

    def _head(self) -> bytes:
        usual = {
            "From": self.from_,
            "Reply-To": self.reply_to,
            "To": self.to,
            "Cc": self.cc,
            "Subject": self.subject,
        }
        fields = [(name, value) for name, values in self.headers.items() for value in values]
        fields += [(name, value) for name, value in usual.items() if value is not None]
        lines = (
            f"{name}: {value}".strip().replace("\n", "\n ")
            for name, value in [*fields, ("MIME-Version", "1.0")]
        )
        return "".join(f"{line}\n" for line in lines).encode()

    def _body(self) -> bytes:
        texts = {"plain": self.text or "" if self.html is None else self.text, "html": self.html}
        parts = [
            f"Content-Type: text/{kind}; charset=utf-8\n\n{text}\n".encode()
            for kind, text in texts.items()
            if text is not None
        ]
        return _multipart(
            b"mixed", [_multipart(b"alternative", parts), *(file.part() for file in self.attachments)]
        )


def _multipart(kind: bytes, parts: list[bytes]) -> bytes:
    if len(parts) == 1:
        return parts[0]
    boundary = b"=_" + kind
    body = b"".join(b"\n--%s\n%s" % (boundary, part) for part in parts)
    return b'Content-Type: multipart/%s; boundary="%s"\n%s\n--%s--\n' % (kind, boundary, body, boundary)


class Examples(Settings):
    hits: tuple[Node, ...] = ()
    misses: tuple[Node, ...] = ()
