"""Signs test mail with dkimpy and a fixed Ed25519 key."""

from base64 import b64encode

import dkim
from nacl.signing import SigningKey

_KEY = SigningKey(bytes(range(32)))
KEY_RECORD = f"v=DKIM1; k=ed25519; p={b64encode(bytes(_KEY.verify_key)).decode()}"


def signed(raw, domain="example.com", selector="ed", **options):
    key, algorithm = b64encode(bytes(_KEY)), b"ed25519-sha256"
    return (
        dkim.sign(raw, selector.encode(), domain.encode(), key, signature_algorithm=algorithm, **options)
        + raw
    )
