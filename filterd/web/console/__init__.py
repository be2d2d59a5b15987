"""The web console."""

from aiohttp import web

from filterd.config import Config
from filterd.server.service import Service


def prepare(config: Config) -> None:
    """Runs once, before the workers are forked."""


def add_console(app: web.Application, service: Service) -> None:
    """Adds the console's routes."""
