"""Opens the listening sockets that all workers share."""

import errno
import os
import socket
from pathlib import Path

from filterd.errors import FilterdError
from filterd.settings import Endpoint

BACKLOG = 1024


def listen(door: str, endpoint: Endpoint) -> socket.socket:
    try:
        if endpoint.path:
            return _listen_unix(Path(endpoint.path))
        family, *_, address = socket.getaddrinfo(endpoint.host, endpoint.port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(
            address, family=family, backlog=BACKLOG, dualstack_ipv6=endpoint.host == "::"
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or error
        raise FilterdError(f"cannot listen for {door} on {endpoint}: {cause}") from None


def _listen_unix(path: Path) -> socket.socket:
    if path.is_socket():
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(path)) == errno.ECONNREFUSED:  # left by a server that has gone
                path.unlink()
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    path.chmod(0o660)
    listener.listen(BACKLOG)
    return listener


def bound_endpoint(listener: socket.socket) -> Endpoint:
    address = listener.getsockname()
    return Endpoint(path=address) if isinstance(address, str) else Endpoint(*address[:2])
