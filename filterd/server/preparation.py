"""What is done once before forking: faults show at the start, and the workers share the memory."""

import resource

from filterd.pipeline import Pipeline
from filterd.server import metrics
from filterd.server.worker import door
from filterd.store.database import Store


def prepare(pipeline: Pipeline, *, first: bool) -> None:
    config = pipeline.config
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    store = Store(config)
    try:
        with store.transaction():
            pass
    finally:
        store.close()
    metrics.prepare(config.state, from_zero=first)
    for name in config.listeners():
        door(name).prepare(config, name)
