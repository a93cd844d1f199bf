"""login.py SOCKET COMMAND has node.py run a command on this program's streams, and exits with its status."""

import os
import socket
import sys

if __name__ == "__main__":
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as node:
        node.connect(sys.argv[1])
        socket.send_fds(node, [os.fsencode(sys.argv[2])], [0, 1, 2])
        sys.exit(int(node.recv(16) or 255))
