"""A throwaway Zuul, in namespaces of its own, whose one project is a copy of a checkout."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from layout import HERE, TENANT, ZuulError

# Set only inside the namespaces, to the folder that holds all of the cluster's state.
HOME_VARIABLE = "SLATEBRIDGE_ZUUL_HOME"
ZOOKEEPER_JAR = Path("/usr/share/java/zookeeper.jar")
PATIENCE = 400

ZOOKEEPER_CONF = """
dataDir={home}/zookeeper
tickTime=10000
forceSync=no
admin.enableServer=false
secureClientPort=2281
secureClientPortAddress=127.0.0.1
serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
ssl.keyStore.location={home}/key-and-cert.pem
ssl.trustStore.location={home}/cert.pem
"""


def need(path: str | Path, package: str) -> None:
    if not (shutil.which(path) or Path(path).is_absolute() and Path(path).exists()):
        raise ZuulError(f"{path} is missing: install Debian's {package}, or run this recipe with ./justw")


@contextmanager
def isolated(outside: Callable[[Path], AbstractContextManager[object]] = nullcontext) -> Iterator["Cluster"]:
    """Runs this program again with only a loopback, and gives that second run a cluster.

    Zuul's executor listens on every interface, hence the network namespace. The process namespace
    ends every server with this program, however it ends. In the user namespace we are not root,
    which PostgreSQL refuses to be. Meanwhile the first run stays within `outside`, which is given the
    cluster's folder.
    """
    if home := os.environ.get(HOME_VARIABLE):
        yield Cluster(Path(home))
        return
    need("bwrap", "bubblewrap")
    with tempfile.TemporaryDirectory(prefix="zuul-") as home:
        Path(home, "node").mkdir(mode=0o700)
        Path(home, "passwd").write_text(f"zuul:x:1000:1000::{home}/node:/bin/bash\n")
        Path(home, "group").write_text("zuul:x:1000:\n")
        command = "bwrap --die-with-parent --unshare-net --unshare-pid --unshare-user --uid 1000 --gid 1000".split()
        command += ["--dev-bind", "/", "/", "--proc", "/proc", "--setenv", HOME_VARIABLE, home]
        command += ["--ro-bind", f"{home}/passwd", "/etc/passwd", "--ro-bind", f"{home}/group", "/etc/group"]
        with outside(Path(home)):
            sys.exit(subprocess.run([*command, sys.executable, *sys.argv]).returncode)


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.project = home / "git/slatebridge"
        self.servers: dict[str, subprocess.Popen[bytes]] = {}
        # The user's git settings, such as signing or hooks, stay out of the throwaway repositories.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        self.env |= {"HOME": str(home), "USER": "zuul", "LOGNAME": "zuul", "XDG_CONFIG_HOME": str(home)}

    def call(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.home, env=self.env, capture_output=True, text=True)
        if done.returncode:
            raise ZuulError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def start(self, name: str, *command: str | Path) -> None:
        with (self.home / f"{name}.log").open("wb") as log:
            self.servers[name] = subprocess.Popen(
                command, cwd=self.home, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def start_zuul(self, component: str, *options: str) -> None:
        self.start(component, f"zuul-{component}", "-f", "-c", self.home / "zuul.conf", *options)

    def log(self, name: str) -> str:
        return (self.home / f"{name}.log").read_text(errors="replace")

    def wait(self, what: str, is_done: Callable[[], object], patience: int = PATIENCE, pause: float = 0.5) -> None:
        deadline = time.monotonic() + patience
        while True:
            # Looked at first, because a server's end may be the very thing that we wait for.
            stopped = [name for name, server in self.servers.items() if server.poll() is not None]
            if is_done():
                return
            if stopped:
                raise ZuulError(f"{stopped[0]} stopped while we waited for {what}:\n{self.log(stopped[0])[-3000:]}")
            if time.monotonic() > deadline:
                raise ZuulError(f"waited {patience} s for {what}")
            time.sleep(pause)

    def wait_for_port(self, name: str, port: int) -> None:
        def is_open() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait(name, is_open)

    def commit(self, repository: Path) -> None:
        git = ["git", "-C", str(repository), "-c", "user.name=zuul", "-c", "user.email=zuul@localhost"]
        self.call(*git, "init", "--initial-branch=master")
        self.call(*git, "add", "--all")
        self.call(*git, "commit", "--allow-empty", "--message=Snapshot")

    def prepare(self, database: str) -> None:
        """Commits self.project as it stands, writes Zuul's settings and starts ZooKeeper."""
        need("java", "default-jre-headless")
        need("openssl", "openssl")
        need(ZOOKEEPER_JAR, "libzookeeper-java")
        home = self.home
        self.commit(self.project)
        self.commit(Path(shutil.copytree(TENANT, home / "git/tenant")))

        # Zuul insists on TLS. One self-signed certificate is the authority, the server and the client.
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=localhost"
        self.call(*request.split(), "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1")
        (home / "key-and-cert.pem").write_text((home / "key.pem").read_text() + (home / "cert.pem").read_text())
        (home / "zoo.cfg").write_text(ZOOKEEPER_CONF.format(home=home))
        # The jar's manifest leaves out a logger, and the parts of Netty that TLS needs.
        more = ["slf4j-simple", "netty-codec", "netty-resolver", "netty-transport-native-unix-common"]
        path = ":".join(str(ZOOKEEPER_JAR.with_stem(name)) for name in ["zookeeper", *more])
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        self.start("zookeeper", "java", "-XX:TieredStopAtLevel=1", "-cp", path, main, "zoo.cfg")

        for folder in ("scheduler", "merger", "executor", "builds", "published"):
            (home / folder).mkdir()
        # The executor's sandbox must see Python, wherever it is installed.
        python = ":".join({sys.prefix, sys.base_prefix} - {"/usr"})
        settings = (HERE / "zuul.conf").read_text()
        (home / "zuul.conf").write_text(settings.format(home=home, here=HERE, database=database, python=python))
        self.wait_for_port("ZooKeeper", 2281)
