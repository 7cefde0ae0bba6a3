"""Runs first inside a command's network namespace: enter.py CHANNEL KEEP PORTS PROGRAM [ARGUMENT...].

It listens on each port and hands those sockets to Earnest, which serves them from outside. Then it becomes
the program. It uses only the standard library, since it runs without Earnest's packages.
"""

import os
import signal
import socket
import sys


def main() -> None:
    descriptor, keep, ports, *argv = sys.argv[1:]
    with socket.socket(fileno=int(descriptor)) as channel:
        for port in ports.split(","):
            _hand_over_listeners(channel, port)
        channel.send(b"done")
        if keep == "1":
            _leave_a_socket_maker(channel)
    for number in (
        signal.SIGPIPE,
        signal.SIGXFSZ,
    ):  # Python ignores these, and the program would inherit that.
        signal.signal(number, signal.SIG_DFL)
    os.execvp(argv[0], argv)


def _hand_over_listeners(channel: socket.socket, port: str) -> None:
    for family, host in ((socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1")):
        try:
            with socket.create_server((host, int(port)), family=family) as listener:
                socket.send_fds(channel, [port.encode()], [listener.fileno()])
        except OSError as error:
            if family == socket.AF_INET:  # A machine may have no IPv6.
                sys.exit(f"bwrap: cannot forward port {port}: {error.strerror}")


def _leave_a_socket_maker(channel: socket.socket) -> None:
    """A socket stays in the namespace where it was made, which is how Earnest connects to a service."""
    if os.fork():
        os.wait()
        return
    if not os.fork():  # Twice, so that the program has no child that it did not start.
        os.closerange(0, 3)
        while channel.recv(16):
            with socket.socket() as made:
                socket.send_fds(channel, [b"socket"], [made.fileno()])
    os._exit(0)


if __name__ == "__main__":
    main()
