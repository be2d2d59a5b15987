import json

from click.testing import CliRunner

from filterd.cli.inspect import command
from tests.message.samples import file_part, multipart

RAW = b"From: Jo <jo@example.com>\n" + multipart(b"\n\x1b[2J https://a.example/x", file_part(b"a.pdf", b"MZ"))


def test_json_has_what_rules_see():
    fields = json.loads(CliRunner().invoke(command, ["-", "--json"], input=RAW).output)
    assert (fields["source"], fields["subject"], fields["from"]["domain"]) == ("-", "hello", "example.com")
    assert (fields["urls"][0]["url"], fields["attachments"][0]["name"]) == ("https://a.example/x", "a.pdf")


def test_the_readable_form_cannot_steer_a_terminal():
    output = CliRunner().invoke(command, ["-"], input=RAW, color=True).output
    assert "\\x1b[2J" in output
    assert "\x1b[2J" not in output
    assert "really application/x-msdownload" in output
