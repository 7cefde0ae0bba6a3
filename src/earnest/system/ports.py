"""Reserves TCP ports for services and development servers."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from earnest.errors import EarnestError

# Below the ranges from which Linux and macOS pick the ports of outgoing connections.
_PORTS = range(21000, 24000)


@contextmanager
def reserve_port() -> Iterator[int]:
    """A free port that no other holder on this machine is given, even while nothing listens on it."""
    for port in _PORTS:
        # The claim is a bound UDP port of the next range: it needs no shared folder, and a crash releases it.
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            if _binds(claim, port + len(_PORTS)) and _is_free(port):
                yield port
                return
    raise EarnestError(
        f"No port from {_PORTS[0]} to {_PORTS[-1]} is free.", "Stop the servers that use them.", kind="setup"
    )


def _is_free(port: int) -> bool:
    with socket.socket() as trial:
        return _binds(trial, port)


def _binds(endpoint: socket.socket, port: int) -> bool:
    try:
        endpoint.bind(("127.0.0.1", port))
    except OSError:
        return False
    return True
