"""Milter version 6 as bytes, with no I/O. The letters and bits are those of libmilter's mfdef.h.

A packet is a length of four bytes, a letter, and data whose strings end in NUL.
"""

from struct import Struct

from filterd.envelope import Envelope
from filterd.server.streams import ProtocolError
from filterd.server.told import envelope_as_told

VERSION = 6
MAX_PACKET = 2 << 20
MAX_HEAD = 2 << 20
MAX_RECIPIENTS = 10_000
MAX_ADDRESS = 4096  # twice Postfix's longest command

_START, _LENGTH, _OPTIONS = Struct(">Ic"), Struct(">I"), Struct(">III")
_ACTIONS = 0x01 | 0x08 | 0x10  # add headers, delete recipients, change headers
_SKIPPED = 0x40 | 0x100 | 0x200  # the end of the headers, unknown commands, DATA
_LEADING_SPACE = 0x100000
_NO_REPLY = {
    b"C": 0x1000,  # connect
    b"H": 0x2000,  # HELO
    b"M": 0x4000,  # MAIL
    b"R": 0x8000,  # RCPT
    b"T": 0x10000,  # DATA
    b"U": 0x20000,  # an unknown command
    b"L": 0x80,  # a header
    b"N": 0x40000,  # the end of the headers
    b"B": 0x80000,  # a piece of the body
}
_ASKED = _SKIPPED | _LEADING_SPACE | sum(_NO_REPLY.values())


def packet(letter: bytes, data: bytes = b"") -> bytes:
    return _START.pack(len(data) + 1, letter) + data


CONTINUE, ACCEPT, DISCARD, TEMPFAIL = map(packet, (b"c", b"a", b"d", b"t"))


def refuse(reply: str) -> bytes:
    return packet(b"y", reply.replace("%", "%%").encode() + b"\0")


def delete_recipient(as_sent: bytes) -> bytes:
    return packet(b"-", as_sent + b"\0")


def insert_header(name: bytes, value: bytes) -> bytes:
    """At the very top."""
    return packet(b"i", b"\0\0\0\0%s\0%s\0" % (name, value))


def change_header(name: bytes, index: int, value: bytes) -> bytes:
    """`index` counts the headers of that name from 1. An empty value deletes."""
    return packet(b"m", b"%s%s\0%s\0" % (_LENGTH.pack(index), name, value))


def text(data: bytes) -> str:
    return data.decode(errors="replace")


class Mail:
    """One message, as far as it has come."""

    def __init__(self, leading_space: bool) -> None:
        self.leading_space = leading_space  # whether header values keep what follows the colon
        self.sender: bytes | None = None
        self.recipients: list[bytes] = []
        self.head = bytearray()  # for each header: its name, NUL, its value and NUL
        self.body = bytearray()
        self.is_cut = False
        self.names: list[bytes] = []
        self.values: list[bytes] = []

    def add_body(self, piece: bytes, max_size: int) -> None:
        room = max_size - len(self.body)
        self.body += piece[:room]
        self.is_cut |= len(piece) > room

    def finish(self) -> bytes:
        """Sets `names` and `values`, and gives the message as its sender signed it."""
        *strings, rest = bytes(self.head).split(b"\0")
        if rest or len(strings) % 2:
            raise ProtocolError("a header is not a name and a value")
        self.names, self.values = strings[::2], strings[1::2]
        fields = map((b":" if self.leading_space else b": ").join, zip(self.names, self.values, strict=True))
        # Mail servers pass folded lines with a bare LF.
        head = b"\n".join([*fields, b"", b""]).replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
        body, self.body = self.body, bytearray()
        return head + body


class Session:
    """One connection from a mail server, which carries many messages, perhaps of several clients."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self.is_over = False
        self._leading_space = False
        self._answered = set(_NO_REPLY)  # the steps whose sender waits for a reply
        self._client: tuple[bytes, bytes] = (b"", b"")
        self._helo = b""
        self._macros: dict[int, bytearray] = {}  # by the letter of their step
        self.mail = Mail(False)

    def receive(self, buffer: bytearray) -> tuple[bytes, tuple[Mail, Envelope] | None]:
        """Takes whole packets, up to the end of a message. Gives the replies due, and that message."""
        replies, whole, at, size, start_at = bytearray(), None, 0, len(buffer), _START.unpack_from
        while at + 5 <= size:
            length, letter = start_at(buffer, at)
            if not 0 < length <= MAX_PACKET:
                raise ProtocolError(f"a packet of {length} bytes is not the milter protocol")
            if (end := at + 4 + length) > size:
                break
            content, at = buffer[at + 5 : end], end
            # Headers, and the macros that Postfix repeats before each, are nearly all the packets.
            if letter == b"L":
                if len(self.mail.head) <= MAX_HEAD:
                    self.mail.head += content
            elif letter == b"D":
                self._macros[content[0] if content else 0] = content
            elif letter == b"O":
                replies += self._negotiate(content)
            elif (whole := self._step(letter, bytes(content))) or self.is_over:
                break
            if letter in self._answered:
                replies += CONTINUE
        del buffer[:at]
        return bytes(replies), whole

    def _negotiate(self, content: bytearray) -> bytes:
        if len(content) < _OPTIONS.size:
            raise ProtocolError("the options are cut short")
        version, actions, steps = _OPTIONS.unpack_from(content)
        if version < 2 or _ACTIONS & ~actions:
            raise ProtocolError("the mail server must let filterd change headers and delete recipients")
        self._answered = {letter for letter, bit in _NO_REPLY.items() if not steps & bit}
        self._leading_space = bool(steps & _LEADING_SPACE)
        self._forget_mail()
        return packet(b"O", _OPTIONS.pack(min(version, VERSION), _ACTIONS, steps & _ASKED))

    def _step(self, letter: bytes, content: bytes) -> tuple[Mail, Envelope] | None:
        match letter:
            case b"B":
                self.mail.add_body(content, self.max_size)
            case b"R":
                if len(self.mail.recipients) == MAX_RECIPIENTS:
                    raise ProtocolError(f"a message has over {MAX_RECIPIENTS} recipients")
                self.mail.recipients.append(content[:MAX_ADDRESS].partition(b"\0")[0])
            case b"M":
                self.mail = Mail(self._leading_space)
                self.mail.sender = content.partition(b"\0")[0]
            case b"E":
                self.mail.add_body(content, self.max_size)
                whole = self.mail, self._envelope()
                self._forget_mail()
                return whole
            case b"A":
                self._forget_mail()
            case b"C":
                name, _, rest = content.partition(b"\0")  # then a family, a port of two bytes and an address
                self._client = name, rest[3:].rstrip(b"\0") if rest[:1] in (b"4", b"6") else b""
                self._helo = b""
            case b"H":
                self._helo = content.rstrip(b"\0")
            case b"K":  # another client follows
                self._macros, self._client, self._helo = {}, (b"", b""), b""
                self._forget_mail()
            case b"Q":
                self.is_over = True
            case b"T" | b"N" | b"U":
                pass
            case _:
                raise ProtocolError(f"{letter!r} is no milter command")
        return None

    def _forget_mail(self) -> None:
        """A message's macros, its login among them, must not pass to the next."""
        self._macros = {step: self._macros[step] for step in b"CH" if step in self._macros}
        self.mail = Mail(self._leading_space)

    def _envelope(self) -> Envelope:
        macros: dict[str, str] = {}
        for content in self._macros.values():
            words = iter(content[1:].decode(errors="replace").split("\0"))
            for name, value in zip(words, words, strict=False):
                if value:
                    macros[name.strip("{}")] = value
        name, ip = map(text, self._client)
        unconfirmed = macros.get("_", "").endswith("(may be forged)")  # Sendmail's words
        return envelope_as_told(
            None if self.mail.sender is None else text(self.mail.sender),
            map(text, self.mail.recipients),
            ip=macros.get("client_addr", ip),
            name=None if unconfirmed else macros.get("client_name", name),
            helo=text(self._helo),
            login=macros.get("auth_authen"),
            queue_id=macros.get("i"),
        )
