"""Small mail's latency beside idle clients and huge messages, and memory over a long run.

    uv run python -m tests.bench.endurance [--messages 500000] [--seconds 280]

Memory is the proportional set size of the supervisor, the workers and the learner together. Linux only.
"""

import argparse
import asyncio
import base64
import multiprocessing
import random
import re
import resource
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import uvloop

from tests.bench import load
from tests.running import Installation, free_port, mail
from tests.smtp.proxy import Client

IDLE, HUGE, BATCH = 1000, 10, 5000
PAUSE = 0.01  # between small messages
WORDS = [base64.b32encode(random.Random(number).randbytes(5)).decode().lower() for number in range(50_000)]


def small(number):
    """Each has its own sender, link and words, so that any cache without a bound would grow."""
    body = f"{' '.join(random.Random(number).choices(WORDS, k=60))}\nhttps://host{number}.example/"
    return mail(f"Note {number}", body, f"sender@host{number}.example", Message_ID=f"<{number}@example.net>")


def huge(kind, size):
    lines = base64.encodebytes(random.Random(0).randbytes(size * 57 // 78)).replace(b"\n", b"\r\n")
    headers = {"Content_Type": "application/pdf", "Content_Transfer_Encoding": "base64"}
    return mail(body="", **headers if kind == "file" else {}) + lines


def _status(pid, file, field):
    return int(re.search(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/{file}").read_text())[1]) >> 10


def megabytes(site):
    return sum(_status(pid, "smaps_rollup", "Pss") for pid in [site.process.pid, *site.children()])


def _discard(listener):
    async def serve():
        await (await asyncio.get_running_loop().create_server(load.Discard, sock=listener)).serve_forever()

    uvloop.run(serve())


def _upload(address, raw):
    with closing(Client(address)) as client:
        client.begin()
        client.socket.sendall(raw)
        assert (reply := client.ask(".")).startswith("250"), reply


def latency(address, goes_on):
    """Each message has a new connection, and is timed from its start to the 250."""
    waits = []
    while goes_on(waits):
        raw, started = small(len(waits)), time.perf_counter()
        with closing(Client(address)) as client:
            assert (reply := client.send(raw=raw)).startswith("250"), reply
        waits.append(1000 * (time.perf_counter() - started))
        time.sleep(PAUSE)
    return waits


def beside_huge_mail(address, raw, rounds):
    waits = []
    for _ in range(rounds):
        uploads = [multiprocessing.Process(target=_upload, args=[address, raw]) for _ in range(HUGE)]
        for upload in uploads:
            upload.start()
        waits += latency(address, lambda _, uploads=uploads: any(each.is_alive() for each in uploads))
        assert not any(upload.exitcode for upload in uploads), "a huge message was not delivered"
    return waits


def _show(site, title, waits):
    p50, *_, p99 = statistics.quantiles(waits, n=100, method="inclusive")[49:]
    peak = max(_status(pid, "status", "VmHWM") for pid in site.children())
    times = f"median {p50:.1f} ms, p99 {p99:.1f} ms, worst {max(waits):.0f} ms of {len(waits)} messages"
    print(f"{title}: {times}; the largest process has peaked at {peak} MB resident", flush=True)


def crowded(site, size):
    address = "127.0.0.1", site.ports["smtp"]
    with ExitStack() as idle:
        for _ in range(IDLE):
            idle.callback(Client(address).close)
        _show(site, f"{IDLE} idle connections", latency(address, lambda waits: len(waits) < 200))
        for kind, rounds in ("file", 3), ("text", 1):
            waits = beside_huge_mail(address, huge(kind, size), rounds)
            _show(site, f"and {HUGE} messages of {size // 10**6} MB of {kind}", waits)


def long_run(site, messages, deadline):
    sent, shown, started = 0, 0, time.monotonic()
    while sent < messages and time.monotonic() < deadline:
        batch = [small(number) for number in range(sent, min(sent + BATCH, messages))]
        uvloop.run(load.drive(site.ports["smtp"], load.smtp(reuse=True), batch))
        sent += len(batch)
        if sent - shown >= messages // 10 or sent == messages or time.monotonic() > deadline:
            shown, seconds = sent, time.monotonic() - started
            print(f"{sent:8} messages in {seconds:4.0f} s: {megabytes(site)} MB in all", flush=True)
    if sent < messages:
        print(f"Out of time before {messages} messages: raise --seconds.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--messages", type=int, default=500_000)
    parser.add_argument("--seconds", type=int, default=280, help="after which the long run is cut short")
    parser.add_argument("--size", type=int, default=50, help="of a huge message, in MB")
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    listener = socket.create_server(("127.0.0.1", port := free_port()))
    multiprocessing.Process(target=_discard, args=[listener], daemon=True).start()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        site = Installation(folder, workers=options.workers, smtp={"deliver": f"smtp://127.0.0.1:{port}"})
        stack.callback(site.start().stop)
        processes = site.children()
        crowded(site, options.size * 10**6)
        long_run(site, options.messages, deadline)
        assert site.children() == processes, "a process was replaced, which would hide a leak"


if __name__ == "__main__":
    main()
