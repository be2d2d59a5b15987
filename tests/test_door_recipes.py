"""The manual quotes the recipes that the Postfix and Exim tests run, and `filterd init` writes them."""

import pytest

from filterd.config import load_config
from tests.doors import recipe
from tests.test_docs import PAGES


@pytest.mark.parametrize(
    ("name", "lines", "door"), [("postfix-milter", "main.cf", "milter"), ("exim", "exim.conf", "spamd")]
)
def test_the_manual_and_init_give_the_very_text(install, name, lines, door):
    site = install()
    site.run("init", "--for", name, "written")
    for file in "config.yaml", lines:
        assert f"\n{recipe(name, file)}```" in PAGES["milter-and-spamd.md"]
        assert (site.folder / "written" / file).read_text() == recipe(name, file)
    listeners = load_config(site.folder / "written/config.yaml").listeners()
    assert set(listeners) == {door, "http"}
    assert str(listeners[door].port) in recipe(name, lines)
