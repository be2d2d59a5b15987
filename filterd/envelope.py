"""What is known of a message beside its bytes."""

import time

import msgspec


class Envelope(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The SMTP transaction. None means that the door was not told."""

    sender: str | None = None  # "" is the null sender of a bounce (RFC 5321, 4.5.5)
    recipients: tuple[str, ...] = ()
    client_ip: str | None = None
    client_name: str | None = None
    helo: str | None = None
    login: str | None = None
    submitted: bool = False  # it came to the submission listener
    relayed: bool = False  # it came through a trusted relay, whose Received line named the client
    queue_id: str | None = None
    arrived: float = msgspec.field(default_factory=time.time)

    @property
    def local(self) -> bool:
        """Whether one of the site's own users sent it. MAIL FROM is no evidence: anyone can forge it."""
        return self.submitted or bool(self.login)
