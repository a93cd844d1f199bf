"""This machine as a throwaway Zuul's one node.

The SSH server listens on the cluster's loopback, but the commands run outside its namespaces, as the user who started
the cluster. Inside, podman could neither start a container nor safely share the user's images, since its storage
records process ids and mounts.
"""

import os
import shlex
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cluster import Cluster, need
from layout import HERE
from run import node_environment

# Both are in the cluster's folder, which only its owner can enter.
SOCKET, FOLDER = "node.socket", "node"
# Linux takes no longer argument.
LONGEST_COMMAND = 128 * 1024


@contextmanager
def serve_commands(home: Path) -> Iterator[None]:
    """Outside the namespaces: runs what login.py sends, and at the end stops whatever still runs."""
    running: set[subprocess.Popen[bytes]] = set()

    class Session(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            command, streams, _, _ = socket.recv_fds(self.request, LONGEST_COMMAND, 3)
            try:
                shell = subprocess.Popen(
                    ["sh", "-c", command],
                    cwd=home / FOLDER,
                    env=node_environment(),
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    start_new_session=True,
                )
            finally:
                for stream in streams:
                    os.close(stream)
            running.add(shell)
            status = shell.wait()
            running.remove(shell)
            with suppress(BrokenPipeError):
                self.request.send(b"%d" % (status if status >= 0 else 128 - status))

    class Server(socketserver.ThreadingUnixStreamServer):
        socket_type = socket.SOCK_SEQPACKET

    with Server(str(home / SOCKET), Session) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()
            for shell in running.copy():
                with suppress(ProcessLookupError):
                    os.killpg(shell.pid, signal.SIGKILL)


def remove_pods_and_tags(home: Path) -> None:
    """The base job does this after each build, but not after one that was cut short."""
    for clean in (home / FOLDER).glob("src/*/slatebridge/container/clean.sh"):
        subprocess.run([clean, "images"], check=True)


def start_ssh(cluster: Cluster) -> None:
    """Inside the namespaces: lets the executor in, with a key that is made for this run."""
    need("/usr/sbin/dropbear", "dropbear-bin")
    need("/usr/lib/sftp-server", "openssh-sftp-server")
    need("ssh-agent", "openssh-client")
    folder = cluster.home / FOLDER
    (folder / ".ssh").mkdir(mode=0o700)
    cluster.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "ssh-key")
    (folder / ".ssh/authorized_keys").write_text((cluster.home / "ssh-key.pub").read_text())
    (folder / ".ssh/authorized_keys").chmod(0o600)

    # bash reads .bashrc when an SSH server starts it.
    login = shlex.join([sys.executable, "-IS", str(HERE / "login.py"), str(cluster.home / SOCKET)])
    (folder / ".bashrc").write_text(f'exec {login} "$BASH_EXECUTION_STRING"\n')
    cluster.call("dropbearkey", "-t", "ed25519", "-f", "host-key")
    cluster.start("node", *"/usr/sbin/dropbear -F -E -s -r host-key -P dropbear.pid -p 127.0.0.1:2222".split())
    cluster.wait_for_port("the node", 2222)
