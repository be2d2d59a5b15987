"""Runs rspamd as Debian ships it, but for the checks that need a network."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filterd.config import cores
from tests.running import eventually

SCAN_PORT, LEARN_PORT, REDIS_PORT = 11333, 11334, 16379
COMPILING_SECONDS = 30  # it answers sooner, but slowly, until its patterns are compiled
_NEED_A_NETWORK = [
    "arc",
    "asn",
    "bimi",
    "dkim",
    "dkim_signing",
    "dmarc",
    "emails",
    "fuzzy_check",
    "greylist",
    "hfilter",
    "history_redis",
    "multimap",
    "mx_check",
    "neural",
    "ratelimit",
    "rbl",
    "replies",
    "reputation",
    "rspamd_update",
    "spf",
    "surbl",
    "url_redirector",
    "whitelist",
]


def leave_the_network():
    """Starts this program again in a namespace that has only loopback. Stock rspamd calls public servers."""
    if [name for _, name in socket.if_nameindex()] != ["lo"] and not os.environ.get("FILTERD_BENCH_INSIDE"):
        os.environ["FILTERD_BENCH_INSIDE"] = "1"
        os.execvp("unshare", ["unshare", "--net", *sys.orig_argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    assert not subprocess.check_output(["ip", "route"]), "there is still a route out"


@contextmanager
def rspamd(folder):
    """Gives the process ids of rspamd and its Redis."""
    conf = shutil.copytree("/etc/rspamd", folder / "conf")
    overrides = {f"{module}.conf": "enabled = false;" for module in _NEED_A_NETWORK} | {
        "options.inc": 'filters = "chartable,regexp";'
        'dns {nameserver = ["127.0.0.1:9"]; timeout = 0.01s; retransmits = 1;}',
        "redis.conf": f'servers = "127.0.0.1:{REDIS_PORT}";',
        "worker-normal.inc": f'count = {cores()}; bind_socket = "127.0.0.1:{SCAN_PORT}";',
        "worker-controller.inc": f'bind_socket = "127.0.0.1:{LEARN_PORT}";',
        "worker-proxy.inc": "enabled = false;",
        "logging.inc": 'level = "error";',
    }
    (conf / "override.d").mkdir(exist_ok=True)
    for name, text in overrides.items():
        (conf / "override.d" / name).write_text(text + "\n")
    for module in (conf / "modules.d").glob("*.conf"):  # with no remote maps to retry
        text = re.sub(r'(?m)^\s*"[^#\n]*https?://.*",$', "", module.read_text())
        module.write_text(re.sub(r'https?://[^/"\s]+', "http://127.0.0.1:9", text))
    subprocess.run(["chown", "-R", "_rspamd", folder], check=True)
    places = {"CONFDIR": conf, "LOCAL_CONFDIR": conf, "DBDIR": folder, "RUNDIR": folder, "LOGDIR": folder}
    commands = [
        ["redis-server", "--port", str(REDIS_PORT), "--bind", "127.0.0.1", "--save", "", "--dir", folder],
        [
            "rspamd",
            "-f",
            "-u",
            "_rspamd",
            "-g",
            "_rspamd",
            "-c",
            conf / "rspamd.conf",
            *(f"--var={name}={path}" for name, path in places.items()),
        ],
    ]
    with ExitStack() as stack:
        pids, log = [], stack.enter_context((folder / "output").open("w"))
        for command in commands:
            process = stack.enter_context(subprocess.Popen(command, stdout=log, stderr=log))
            stack.callback(process.terminate)
            pids.append(process.pid)
        eventually(lambda: process.poll() is not None or _listens(LEARN_PORT), 120)
        assert process.poll() is None, (folder / "output").read_text()
        time.sleep(COMPILING_SECONDS)
        yield pids


def forget():
    subprocess.run(["redis-cli", "-p", str(REDIS_PORT), "flushall"], check=True, stdout=subprocess.DEVNULL)


def _listens(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def family(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *(descendant for child in children for descendant in family(int(child)))]


def megabytes(*pids):
    """The proportional set size of these processes and all that they started."""
    reports = (Path(f"/proc/{each}/smaps_rollup").read_text() for pid in pids for each in family(pid))
    return sum(int(re.search(r"Pss: +(\d+)", report)[1]) for report in reports) / 1024
