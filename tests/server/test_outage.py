import pytest

from filterd.server.outage import Outage


def test_a_cause_is_logged_once_until_it_changes_or_a_try_succeeds(capfd):
    outage = Outage("it waits", OSError)
    for cause in ("full", "full", "gone", None, "gone"):
        with outage:
            if cause:
                raise OSError(cause)
    lines = capfd.readouterr().err.splitlines()
    assert [line.rpartition("it waits: ")[2] for line in lines] == ["full", "gone", "gone"]


def test_other_errors_pass():
    with pytest.raises(KeyError), Outage("it waits", OSError):
        raise KeyError
