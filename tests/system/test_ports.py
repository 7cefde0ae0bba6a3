import socket
import subprocess
import sys

from earnest.system.ports import reserve_port


def test_each_holder_in_any_process_has_its_own_port():
    script = "from earnest.system.ports import reserve_port\nwith reserve_port() as port: print(port)"
    with reserve_port() as first, reserve_port() as second:
        third = int(subprocess.check_output([sys.executable, "-c", script], env={}))
        assert len({first, second, third}) == 3


def test_a_port_is_not_given_out_while_a_server_still_listens_on_it():
    with reserve_port() as port:
        server = socket.create_server(("127.0.0.1", port))
    with server, reserve_port() as other:
        assert other != port
