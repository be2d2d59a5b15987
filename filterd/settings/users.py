"""Maps aliases, plus-addresses and logins to one user."""

import msgspec

from filterd.settings import Settings


class Users(Settings):
    domain: str | None = None  # completes a login that has none
    delimiter: str = "+"
    aliases: dict[str, str] = {}  # noqa: RUF012

    def __post_init__(self) -> None:
        aliases = {self._plain(alias): self._plain(user) for alias, user in self.aliases.items()}
        msgspec.structs.force_setattr(self, "aliases", aliases)

    def identify(self, address_or_login: str) -> str:
        address = self._plain(address_or_login)
        local_part, _, domain = address.rpartition("@")
        if other_domain := self.aliases.get(f"@{domain}"):
            moved = local_part + other_domain if other_domain.startswith("@") else other_domain
            address = address if address in self.aliases else moved
        return self.aliases.get(address, address)

    def _plain(self, address: str) -> str:
        address = address.strip().strip("<>").lower()
        local_part, _, domain = (
            address.rpartition("@") if "@" in address else (address, "", self.domain or "")
        )
        for delimiter in self.delimiter:
            local_part = local_part.partition(delimiter)[0] or local_part
        return f"{local_part}@{domain.lower()}" if domain else local_part
