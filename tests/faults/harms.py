"""The faults. Each is a function that does its harm while mail flows, and then puts things right."""

import os
import socket
import sqlite3
import struct
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import NamedTuple

from tests.faults.stage import Stage, is_running, kill
from tests.faults.traffic import BOB, Traffic, message, recipients
from tests.running import eventually
from tests.sink import DIE, GARBLE, STALL


class Scene(NamedTuple):
    stage: Stage
    traffic: Traffic
    chance: object  # a seeded random.Random
    seconds: float  # for which a lasting fault lasts


def kill_a_worker(scene):
    kill(scene.chance.choice(eventually(scene.stage.workers)))


def kill_the_learner(scene):
    kill(eventually(scene.stage.learner, 90))


def kill_the_supervisor(scene):
    """The others must notice, finish their mail and leave."""
    site = scene.stage.site
    orphans = site.children()
    site.process.kill()
    site.process.wait()
    eventually(lambda: not any(map(is_running, orphans)), 90)
    site.start()


def kill_everything(scene):
    site = scene.stage.site
    children = site.children()
    site.kill()
    eventually(lambda: not any(map(is_running, children)))
    site.start()


def truncate_the_snapshot(scene):
    snapshot = scene.stage.state / "model.snapshot"
    eventually(snapshot.exists)
    os.truncate(snapshot, int(scene.chance.random() * snapshot.stat().st_size))
    kill_the_learner(scene)


def reload_to_the_other_hop(scene):
    stage = scene.stage
    stage.configure(stage.lmtp if stage.hop is stage.smtp else stage.smtp)
    stage.reload()


def reload_a_bad_config(scene):
    scene.stage.site.config_file.write_text("smtp: {deliver: [")
    scene.stage.reload()
    scene.stage.configure(scene.stage.hop)


def stop_the_hop(scene):
    scene.stage.hop.stop()
    time.sleep(scene.seconds / 4)
    scene.stage.hop.start()


def _misbehave(scene, step, reply, whom=None):
    """The hop gives this reply once."""
    hop, unsaid = scene.stage.hop, [reply]
    step = "LHLO" if step == "EHLO" and hop.lmtp else step

    def script(argument):
        with suppress(IndexError):
            return unsaid.pop() if whom in (None, argument) else None

    def is_said():
        if unsaid and step in ("CONNECT", "EHLO", "LHLO"):
            hop.drop_connections()  # these steps come only on a new connection
        return not unsaid

    hop.script[step] = script
    eventually(is_said, 90)
    del hop.script[step]


def take_some_lmtp_recipients(scene):
    if not scene.stage.hop.lmtp:
        reload_to_the_other_hop(scene)
    for reply in ("452 4.2.2 The mailbox is full", DIE):
        _misbehave(scene, "DOT", reply, BOB)


def _lasts(scene):
    """Meanwhile a process may die too, and its successor has to start amid the trouble."""
    time.sleep(scene.seconds / 2)
    kill(scene.chance.choice(scene.stage.site.children()))
    time.sleep(scene.seconds / 2)


def fill_the_disk(scene):
    state = scene.stage.state
    if not scene.stage.postgres:  # or SQLite would go on writing into its log's spare room
        with closing(sqlite3.connect(state / "filterd.db", timeout=1)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    with (state / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(1 << 20))
    _lasts(scene)
    (state / "filler").unlink()


def lock_the_database(scene):
    with closing(sqlite3.connect(scene.stage.state / "filterd.db", timeout=60)) as database:
        database.execute("BEGIN EXCLUSIVE")
        _lasts(scene)


def restart_the_database(scene):
    scene.stage.postgres.stop()
    _lasts(scene)
    scene.stage.postgres.start()


def _half_a_message(scene):
    """A client in the middle of a message, none of which may arrive."""
    number, client = next(scene.traffic.numbers), scene.traffic.connect()
    if client.begin(*recipients(number)).startswith("354"):
        text = message(number).replace(b"\n.", b"\n..")
        client.socket.sendall(text[: scene.chance.randrange(len(text))])
    return client


def stall_clients(scene):
    with suppress(OSError), ExitStack() as stalled:
        for _ in range(10):
            stalled.callback(_half_a_message(scene).close)
        time.sleep(scene.seconds)


def vanish_clients(scene):
    for reset in (True, False) * 5:
        with suppress(OSError), closing(_half_a_message(scene)) as client:
            client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))


def _reply_fault(step, reply):
    harm = partial(_misbehave, step=step, reply=reply)
    harm.__name__ = f"{'garble' if reply == GARBLE else reply}_at_{step}"
    return harm


def possible(stage):
    """The faults in the hop's replies, and the others."""
    steps = "CONNECT", "EHLO", "XFORWARD", "MAIL", "RCPT", "DATA", "DOT"
    return [_reply_fault(step, reply) for step in steps for reply in (DIE, STALL, GARBLE)], [
        *(kill_a_worker, kill_the_learner, kill_the_supervisor, kill_everything, truncate_the_snapshot),
        *(reload_to_the_other_hop, reload_a_bad_config, stop_the_hop, take_some_lmtp_recipients),
        *(stall_clients, vanish_clients, restart_the_database if stage.postgres else lock_the_database),
        *[fill_the_disk] * bool(stage.disk_size),
    ]
