#!/usr/bin/env python3
"""Installs groups of pinned tools from pins.toml, on the host and in the images.

  fetch.py run GROUP... -- COMMAND...   run a command with the groups' tools and variables
  fetch.py env GROUP...                 print the same environment, for `eval`
  fetch.py path GROUP                   print the group's folder
  fetch.py install GROUP FOLDER         install into FOLDER instead of the cache
  fetch.py version PIN                  print a pin's version
  fetch.py versions PIN                 print that, and then each further version's

Each registry is reached through its ordinary client, so mirrors and proxies that
are set up for pip, cargo and npm apply. Nothing is unpacked before its checksum
is verified.
"""

import fcntl
import hashlib
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

Pin = dict[str, Any]

PINS_FILE = Path(__file__).resolve().with_name("pins.toml")
CONFIG = tomllib.loads(PINS_FILE.read_text())
CACHE = Path(
    os.environ.get("SLATEBRIDGE_CACHE")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "slatebridge"
).absolute()

CONDA_DOWNLOAD = """
import asyncio, os, sys
from rattler import Channel, Client
from rattler.package_streaming import download_to_path
url = Channel("conda-forge").base_url + sys.argv[1]
asyncio.run(download_to_path(Client.default_client(), url, sys.argv[2]))
os._exit(0)  # rattler's threads can still be inside Python, and crash its orderly shutdown.
"""
CONDA_UNPACK = """
import sys
from rattler.package_streaming import extract
extract(sys.argv[1], sys.argv[2])
"""


class FetchError(Exception):
    """A failure that the user can act on."""


def lookup(table: str, name: str) -> Pin:
    if name not in CONFIG[table]:
        raise FetchError(f"'{name}' is not among the {table} of {PINS_FILE}: {', '.join(CONFIG[table])}")
    entry: Pin = CONFIG[table][name]
    return entry


def call(*command: str | Path, cwd: Path | None = None, env: dict[str, str] | None = None) -> None:
    """Runs a command quietly, because callers read our standard output."""
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        raise FetchError(f"{Path(command[0]).name} failed with status {done.returncode}:\n{done.stdout.strip()}")


def cached(kind: str, name: str, inputs: object, fill: Callable[[Path], None]) -> Path:
    """Fills a cache folder once per distinct inputs, even among racing processes."""
    key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]
    folder = CACHE / kind / f"{name.replace('/', '-')}-{key}"
    done = Path(f"{folder}.done")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and folder.exists()):
            done.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            done.touch()
    return folder


def python_identity() -> list[str]:
    """A virtual environment, and the choice among a pin's wheels, hold for one Python only."""
    return [sys.base_prefix, f"{sys.version_info.major}.{sys.version_info.minor}"]


def pip(*arguments: str | Path) -> None:
    home = cached("tools", "pip", python_identity(), lambda to: call(sys.executable, "-m", "venv", to))
    call(home / "bin/python", "-m", "pip", "--disable-pip-version-check", *arguments)


def checksums(pin: Pin) -> list[str]:
    return pin["sha256"] if isinstance(pin["sha256"], list) else [pin["sha256"]]


def ask_registry(name: str, pin: Pin, scratch: Path) -> Path:
    """Downloads a pin's archive into `scratch`."""
    version = pin["version"]
    name = name.removesuffix(f"@{version}")
    match pin["from"]:
        case "conda":
            file = f"{name}-{version}-{pin['build']}.conda"
            remote = f"{pin.get('subdir', 'linux-64')}/{file}"
            call(prefix("rattler") / "bin/python", "-c", CONDA_DOWNLOAD, remote, scratch / file)
            return scratch / file
        case "wheel" | "sdist":
            # pip runs an sdist's setup.py, so it must check the hash before we can.
            wanted = scratch / "requirements.txt"
            wanted.write_text(f"{name}=={version}" + "".join(f" --hash=sha256:{s}" for s in checksums(pin)))
            form = "--only-binary" if pin["from"] == "wheel" else "--no-binary"
            pip("download", "--quiet", "--no-deps", form, name, "-r", wanted, "-d", scratch / "got")
            return next((scratch / "got").iterdir())
        case "crate":
            env = environment(["rust"])
            call("cargo", "info", f"{name}@{version}", cwd=Path("/"), env=env)
            home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
            return Path(shutil.copy(next(home.glob(f"registry/cache/*/{name}-{version}.crate")), scratch))
        case "npm":
            env = environment(["node"]) | {"npm_config_update_notifier": "false"}
            call("npm", "pack", "--cache", scratch / "cache", f"{name}@{version}", cwd=scratch, env=env)
            return next(scratch.glob("*.tgz"))
        case other:
            raise FetchError(f"unknown source '{other}'")


def download(name: str) -> Path:
    """Returns a pin's verified archive."""
    pin = lookup("pins", name)

    def fill(folder: Path) -> None:
        print(f"fetch: downloading {name} {pin['version']}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            archive = ask_registry(name, pin, Path(scratch))
            with archive.open("rb") as file:
                found = hashlib.file_digest(file, "sha256").hexdigest()
            if found not in checksums(pin):
                raise FetchError(f"the download has sha256 {found}, not {' or '.join(checksums(pin))}")
            archive.rename(folder / archive.name)

    inputs = [pin, python_identity() if len(checksums(pin)) > 1 else None]
    try:
        return next(cached("downloads", name, inputs, fill).iterdir())
    except FetchError as error:
        raise FetchError(f"pin '{name}' {pin['version']} of {PINS_FILE}: {error}") from None


def unpack(archive: Path, folder: Path) -> None:
    if archive.suffix == ".conda":
        call(prefix("rattler") / "bin/python", "-c", CONDA_UNPACK, archive, folder)
        shutil.rmtree(folder / "info")
    elif archive.suffix == ".whl":
        shutil.unpack_archive(archive, folder, "zip")
    else:
        call("tar", "--no-same-owner", "-xf", archive, "-C", folder)


def merge(source: Path, target: Path) -> None:
    """Moves a file or a tree into place, keeping what the target's folders already hold."""
    if source.is_dir() and not source.is_symlink() and target.is_dir():
        for child in source.iterdir():
            merge(child, target / child.name)
    else:
        target.parent.mkdir(parents=True, exist_ok=True)
        source.replace(target)


def take(pin: Pin, archive: Path, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as name:
        scratch = Path(name)
        unpack(archive, scratch)
        if "inner" in pin:
            unpack(scratch / pin["inner"].format_map(pin), scratch)
        for source, target in pin.get("take", {".": "."}).items():
            placed = folder / target.format_map(pin)
            merge(scratch / source.format_map(pin), placed)
            # Unzipping drops the executable bit.
            if placed.parent == folder / "bin":
                placed.chmod(0o755)


def is_installed_wheel(pin: Pin) -> bool:
    return bool(pin["from"] == "wheel" and pin.get("install", True))


def lock_file(group: str) -> Path | None:
    name = lookup("groups", group).get("lock")
    return PINS_FILE.parent.parent / name if name else None


def pip_install(folder: Path, *what: str | Path) -> None:
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    pip("--python", folder / "bin/python", "install", "--quiet", "--no-deps", *what)


def install(group: str, folder: Path) -> None:
    archives = [(lookup("pins", name), download(name)) for name in lookup("groups", group)["pins"]]
    print(f"fetch: installing {group} in {folder}", file=sys.stderr)
    folder.mkdir(parents=True, exist_ok=True)
    if wheels := [archive for pin, archive in archives if is_installed_wheel(pin)]:
        pip_install(folder, "--no-index", *wheels)
    if lock := lock_file(group):
        try:
            pip_install(folder, "--require-hashes", "-r", lock)
        except FetchError as error:
            raise FetchError(f"group '{group}', pinned by {lock}: {error}") from None
    for pin, archive in archives:
        if "take" in pin or not is_installed_wheel(pin):
            take(pin, archive, folder)
    # Lets an image, which has no fetch script at run time, load the same environment.
    (folder / "env.sh").write_text(exports(variables(group, folder), '"$PATH"'))


def prefix(group: str) -> Path:
    """Returns the group's folder in the cache, installing it if need be."""
    pins = {name: lookup("pins", name) for name in lookup("groups", group)["pins"]}
    lock = lock_file(group)
    has_python = lock or any(map(is_installed_wheel, pins.values()))
    inputs: list[object] = [pins, python_identity() if has_python else None]
    if lock:
        inputs.append(lock.read_text())
    return cached("tools", group, inputs, lambda to: install(group, to))


def variables(group: str, folder: Path) -> dict[str, str]:
    """The group's own variables; its PATH holds only what goes in front."""
    versions = {name: pin["version"] for name, pin in CONFIG["pins"].items()}
    templates = {"PATH": "{prefix}/bin"} | lookup("groups", group).get("env", {})
    return {name: text.format(prefix=folder, version=versions) for name, text in templates.items()}


def environment(groups: list[str]) -> dict[str, str]:
    env = {"PATH": os.environ["PATH"]}
    for group in groups:
        own = variables(group, prefix(group))
        env |= own | {"PATH": f"{own['PATH']}:{env['PATH']}"}
    return env


def exports(env: dict[str, str], path_tail: str = "") -> str:
    tail = {"PATH": f":{path_tail}"} if path_tail else {}
    return "".join(f"export {name}={shlex.quote(value)}{tail.get(name, '')}\n" for name, value in env.items())


def main(arguments: list[str]) -> None:
    match arguments:
        case ["run", *rest] if "--" in rest[:-1]:
            split = rest.index("--")
            command = rest[split + 1 :]
            env = os.environ | environment(rest[:split])
            # Python ignores these, and the command would inherit that.
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            os.execvpe(command[0], command, env)
        case ["env", *groups] if groups:
            print(exports(environment(groups)), end="")
        case ["path", group]:
            print(prefix(group))
        case ["install", group, folder]:
            install(group, Path(folder).absolute())
        case ["version", name]:
            print(lookup("pins", name)["version"])
        case ["versions", name]:
            further = [pin for key, pin in CONFIG["pins"].items() if key.startswith(f"{name}@")]
            print(*(pin["version"] for pin in [lookup("pins", name), *further]), sep="\n")
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (FetchError, OSError) as failure:
        sys.exit(f"fetch: {failure}")
