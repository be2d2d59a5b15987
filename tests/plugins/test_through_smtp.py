"""The sender checks in a running server, behind a mail server that names the client."""

import smtplib
from email import message_from_bytes

from tests.running import GTUBE, mail
from tests.sink import Sink


def test_an_allowed_sender_gains_nothing_by_forgery_and_loses_nothing_to_dead_dns(install, zone, tmp_path):
    zone.add("example.net", "TXT", "v=spf1 ip4:192.0.2.1 -all")
    (rules := tmp_path / "local.yaml").write_text("- allow: sender@example.net\n")
    with Sink() as sink:
        site = install(
            hostname="mx.example.org",
            rules=[str(rules)],
            smtp={"deliver": sink.url},
            dns={"servers": [zone.address], "timeout": 1},
            plugins={"authentication": {}, "dns_lists": {"lists": {"mine": {"zone": "list.example"}}}},
        ).start()

        def outcome(ip):
            raw = mail(body=GTUBE, Authentication_Results="mx.example.org; spf=pass")
            with smtplib.SMTP("127.0.0.1", site.ports["smtp"], local_hostname="mx.example.org") as client:
                client.ehlo()
                client.docmd("XFORWARD", f"ADDR={ip}")
                client.sendmail("sender@example.net", ["reader@example.org"], raw)
            delivered = message_from_bytes(sink.messages[-1].data)
            [results] = delivered.get_all("Authentication-Results")
            assert "failed=" not in delivered["X-Spam-Status"]
            return results.split()[1], delivered["X-Spam-Flag"]

        assert outcome("192.0.2.1") == ("spf=pass", None)
        assert outcome("203.0.113.9") == ("spf=fail", "YES")
        zone.dead = True
        assert outcome("192.0.2.1") == ("spf=temperror", None)
