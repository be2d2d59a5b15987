"""What is done once before forking: faults show at the start, and the workers share the memory."""

import resource

from filterd import log
from filterd.errors import TemporaryError
from filterd.learning.model import LIVE, SNAPSHOT, progress_of
from filterd.message import Message
from filterd.pipeline import Pipeline
from filterd.server import metrics
from filterd.server.worker import door
from filterd.store.database import Store

# Reading this loads the HTML parser and both forms of the public suffix list, which takes a moment.
_WARM_UP = b"Content-Type: text/html\n\nhttp://www.example.com/ http://xn--bcher-kva.example/"


def prepare(pipeline: Pipeline, *, first: bool) -> None:
    config = pipeline.config
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for name in (LIVE, SNAPSHOT):
        progress_of(config.state / name)  # refuses a newer format
    store = Store(config)
    try:
        with store.transaction():
            pass
    except TemporaryError as error:
        if not store.shared:
            raise
        log.event(f"filtering with the model at hand, since {error}", "warning")
    finally:
        store.close()
    Message(_WARM_UP).read()
    metrics.prepare(config.state, from_zero=first)
    for name in config.listeners():
        door(name).prepare(config, name)
