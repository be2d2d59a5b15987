"""Not written yet."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from filterd.config import Config
from filterd.server.service import Service
from filterd.settings import Endpoint


def prepare(config: Config, name: str) -> None:
    pass


def describe(config: Config, name: str, endpoint: Endpoint) -> list[str]:
    return [f"{name} on {endpoint}"]


@asynccontextmanager
async def serving(service: Service, name: str, listener: socket.socket) -> AsyncIterator[None]:
    yield
