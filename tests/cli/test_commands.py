import json
import os
import re
import subprocess
import sys

import pytest

from filterd import load_config
from tests.running import COMMAND, GTUBE, free_port, mail


def test_check_gives_a_line_for_each_message_in_order(install, tmp_path):
    messages = [mail(f"Number {number}", GTUBE if number % 7 == 0 else "Hello") for number in range(250)]
    mbox = tmp_path / "mbox"
    mbox.write_bytes(b"".join(b"From a@example.net Mon Oct  5 09:00:00 2026\n%s\n" % raw for raw in messages))
    site = install()
    rows = [json.loads(line) for line in site.run("check", mbox, "--json").stdout.splitlines()]
    assert [row["verdict"] for row in rows] == ["HAM" if number % 7 else "SPAM" for number in range(250)]
    assert rows[0]["action"] == "junk"
    assert set(rows[0]["votes"][0]) == {"plugin", "vote", "score", "reasons"}
    assert not (site.folder / "var").exists()


def test_check_starts_without_the_heavy_libraries(install):
    command = [
        sys.executable,
        "-X",
        "importtime",
        *COMMAND[1:],
        "--config",
        install().config_file,
        "check",
        "-",
    ]
    imports = subprocess.run(command, input=mail(), capture_output=True, check=True).stderr.decode()
    assert not {"sqlalchemy", "aiohttp", "dns", "rich"} & set(imports.split())


@pytest.mark.parametrize(
    "arguments", [["check", "absent"], ["learn", "--spam", "absent"], ["explain", "absent"]]
)
def test_something_missing_is_one_clear_line(install, arguments):
    done = install().run(*arguments, check=False)
    assert done.returncode == 1
    assert "absent" in done.stderr
    assert done.stderr.count("\n") == 1


def test_pipe_adds_headers_and_keeps_the_rest(install):
    raw = b"From a@example.net Mon Oct  5 09:00:00 2026\n" + mail(body=GTUBE).replace(b"\r", b"")
    lines = install().run("check", "--pipe", stdin=raw).stdout.splitlines(keepends=True)
    assert lines[1].startswith("X-Spam-Status: Yes")
    assert "".join(line for line in lines if not line.startswith(("X-", " "))) == raw.decode()


def test_pipe_exits_75_on_any_failure_and_loses_nothing(install):
    site = install(workres=1)
    done = site.run("check", "--pipe", stdin=mail(), check=False)
    assert (done.returncode, done.stdout) == (75, mail().decode())
    assert site.run("check", "--pipe", "--nonsense", check=False).returncode == 75


def test_pipe_exits_75_even_if_the_installation_is_broken(install, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['filterd.cli.check'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert install().run("check", "--pipe", stdin=mail(), check=False).returncode == 75


@pytest.mark.parametrize("http", [{}, {"listen": "unix:../http.sock"}])
def test_pipe_asks_the_service_when_the_state_is_closed_to_its_user(install, http):
    site, raw = install(http=http).start(), mail(body=GTUBE, X_Spam_Status="No").replace(b"\r", b"")
    user = install(state="/dev/null/closed", http=site.config["http"])
    stamped = user.run("check", "--pipe", "--to", "ann@example.org", "--from", "", stdin=raw).stdout
    assert stamped.startswith("X-Spam-Status: Yes")
    assert stamped.endswith(mail(body=GTUBE).replace(b"\r", b"").decode())
    site.stop()
    row = json.loads(site.run("history", "--json").stdout)
    assert (row["id"] in stamped, row["recipients"], row["outcome"]) == (
        True,
        ["ann@example.org"],
        "delivered",
    )
    done = user.run("check", "--pipe", stdin=raw, check=False)
    assert (done.returncode, done.stdout, "does not answer" in done.stderr) == (75, raw.decode(), True)


def test_labels_are_listed_and_undone(install):
    site = install()
    site.run("learn", "--spam", "-", stdin=mail("One"))
    site.run("learn", "--ham", "-", stdin=mail("Two"))
    assert site.run("labels", "undo", check=False).returncode == 2
    assert "Took back 1 label." in site.run("labels", "undo", "-", stdin=mail("One")).stdout
    assert json.loads(site.run("labels", "list", "--json").stdout)["subject"] == "Two"


def test_root_leaves_files_to_the_owner_of_the_state(install, program):
    program("chown", root=True)
    site = install()
    state = site.folder / "var/state"
    state.mkdir(parents=True)
    os.chown(state, 4321, 4321)
    assert str(state) in site.run("learn", "--spam", "-", stdin=mail()).stdout
    assert {path.stat().st_uid for path in state.rglob("*")} == {4321}


def test_init_writes_a_config_that_works_and_overwrites_nothing(install, tmp_path):
    site = install()
    site.run("init", tmp_path / "new")
    assert load_config(tmp_path / "new/config.yaml").rules[0].is_file()
    assert "overwrite" in site.run("init", tmp_path / "new", check=False).stderr


@pytest.mark.parametrize("setting", ["postfix-milter", "postfix-proxy", "postfix-filter", "exim", "mx"])
def test_init_for_a_mail_server(install, tmp_path, setting, program):
    steps = install().run("init", "--for", setting, tmp_path / "new").stdout
    assert all((tmp_path / "new" / name).exists() for name in re.findall(r" (\w+\.(?:cf|conf))", steps))
    assert "authentication" in load_config(tmp_path / "new/config.yaml").plugins
    assert list((tmp_path / "new/dovecot").iterdir())
    verify = [program("systemd-analyze"), "verify", tmp_path / "new/filterd.service"]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, "filterd" in done.stderr) == (0, False), done.stderr


def test_a_new_plugin_passes_its_test_and_is_typed(install):
    site = install()
    site.run("plugins", "new", "my-plugin")
    for command in (["pytest", "-q"], ["mypy", "--strict", "my_plugin"]):
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=site.folder / "my-plugin", capture_output=True
        )
        assert done.returncode == 0, done.stdout


def test_only_enabled_plugins_are_imported(install, tmp_path):
    (tmp_path / "unused.py").write_text("raise SystemExit('imported')")
    (tmp_path / "broken.py").write_text("import nowhere")
    site = install(plugin_folders=[str(tmp_path)], plugins={"broken": {}, "logistic": {"shadow": True}})
    rows = map(json.loads, site.run("plugins", "list", "--json").stdout.splitlines())
    states = {row["name"]: row["state"] for row in rows}
    assert [states[name] for name in ("rules", "logistic", "unused", "broken")] == [
        "on",
        "shadow",
        "off",
        "broken",
    ]


def test_status_says_what_would_help(install):
    site = install()
    site.run("learn", "--spam", "-", stdin=mail())
    status = json.loads(site.run("status", "--json").stdout)
    assert {learner["name"]: learner["state"] for learner in status["learners"]}["logistic"] == "silent"
    assert "200 more ham" in site.run("status").stdout


def test_doctor_passes_a_sound_site_whether_or_not_it_serves(install):
    site = install()
    assert "FAIL" not in site.run("doctor").stdout + site.start().run("doctor").stdout
    site.configure(milter={})
    assert "FAIL  milter:\n      filterd is running, but not on" in site.run("doctor", check=False).stdout


def test_doctor_run_by_root_finds_a_file_that_the_service_cannot_read(install, program):
    program("chown", root=True)
    site = install(rules=["private.yaml"])
    (site.folder / "private.yaml").touch(0o600)
    (site.folder / "var/state").mkdir(0o700, parents=True)
    os.chown(site.folder / "var/state", 4321, 4321)
    assert re.search(r"\(4321\) cannot read .*private.yaml", site.run("doctor", check=False).stdout)


def test_doctor_names_each_failure_and_its_remedy(install):
    site = install(rules=["broken.yaml"], smtp={"deliver": f"smtp://127.0.0.1:{free_port()}"})
    (site.folder / "broken.yaml").write_text("- name: x\n  scoer: 1\n")
    (site.folder / "var/state").mkdir(parents=True)
    (site.folder / "var/state").chmod(0o755)
    done = site.run("doctor", check=False)
    assert done.returncode == 1
    assert all(text in done.stdout for text in ("broken.yaml:2", "chmod 700", "correct smtp.deliver"))
