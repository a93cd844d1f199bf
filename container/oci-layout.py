#!/usr/bin/env python3
"""oci-layout.py FOLDER IMAGE@DIGEST PATH=SOURCE... writes an image of files and trees, which must have that digest.

The first PATH is the entry point. `podman build` gives different digests under different versions of buildah. Here
every byte is ours: no compression, no times, no owners and one mode, so names and contents alone decide.

oci-layout.py FOLDER IMAGE:TAG LAYER writes an image of one layer, which is a gzipped tar file.
"""

import gzip
import hashlib
import io
import json
import sys
import tarfile
from pathlib import Path

MEDIA = "application/vnd.oci.image"


def add(archive: tarfile.TarFile, name: str, source: Path) -> None:
    entry = tarfile.TarInfo(name)
    entry.mode = 0o755
    if source.is_dir():
        entry.type = tarfile.DIRTYPE
        archive.addfile(entry)
        for child in sorted(source.iterdir()):
            add(archive, f"{name}/{child.name}", child)
    else:
        entry.size = source.stat().st_size
        with source.open("rb") as content:
            archive.addfile(entry, content)


def layer(sources: dict[str, str]) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, source in sources.items():
            add(archive, name, Path(source))
    return buffer.getvalue()


def write(folder: Path, files: bytes, gzipped: bytes | None, options: dict[str, list[str]], name: str | None) -> object:
    """Returns the image's digest."""
    blobs = folder / "blobs/sha256"
    blobs.mkdir(parents=True)

    def blob(kind: str, content: bytes) -> dict[str, object]:
        digest = hashlib.sha256(content).hexdigest()
        (blobs / digest).write_bytes(content)
        return {"mediaType": f"{MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    stored = blob("layer.v1.tar+gzip", gzipped) if gzipped else blob("layer.v1.tar", files)
    settings = {
        "architecture": "amd64",
        "os": "linux",
        "config": options,
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(files).hexdigest()}"]},
    }
    config = blob("config.v1+json", json.dumps(settings).encode())
    parts = {"schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json", "config": config, "layers": [stored]}
    manifest = blob("manifest.v1+json", json.dumps(parts).encode())
    if name:
        manifest["annotations"] = {"org.opencontainers.image.ref.name": name}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
    (folder / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
    return manifest["digest"]


def main(folder: Path, image: str, parts: list[str]) -> None:
    name, _, pinned = image.rpartition("/")[2].partition("@")
    if not pinned:
        gzipped = Path(parts[0]).read_bytes()
        write(folder, gzip.decompress(gzipped), gzipped, {}, image)
        return
    sources = dict(pair.split("=", 1) for pair in parts)
    digest = write(folder, layer(sources), None, {"Entrypoint": [f"/{next(iter(sources))}"]}, None)
    if digest != pinned:
        sys.exit(f"pin '{name} image' of kube/: the image has digest {digest}, not {pinned}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], sys.argv[3:])
