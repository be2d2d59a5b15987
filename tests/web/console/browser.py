"""Starts Chromium."""

from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium(path):
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=path, args=_OFFLINE)) as one,
    ):
        yield one
