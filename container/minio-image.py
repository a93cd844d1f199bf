#!/usr/bin/env python3
"""minio-image.py MINIO FOLDER DIGEST writes an OCI layout of one static binary, which must have that digest.

`podman build` gives different digests under different versions of buildah. Here every
byte is ours: no compression, no times and no owners, so the binary alone decides.
"""

import hashlib
import io
import json
import sys
import tarfile
from pathlib import Path

MEDIA = "application/vnd.oci.image"


def layer(binary: bytes) -> bytes:
    entry = tarfile.TarInfo("minio")
    entry.size, entry.mode = len(binary), 0o755
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        archive.addfile(entry, io.BytesIO(binary))
    return buffer.getvalue()


def main(minio: Path, folder: Path, pinned: str) -> None:
    blobs = folder / "blobs/sha256"
    blobs.mkdir(parents=True)

    def blob(kind: str, content: bytes) -> dict[str, object]:
        digest = hashlib.sha256(content).hexdigest()
        (blobs / digest).write_bytes(content)
        return {"mediaType": f"{MEDIA}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    files = blob("layer.v1.tar", layer(minio.read_bytes()))
    settings = {
        "architecture": "amd64",
        "os": "linux",
        "config": {"Entrypoint": ["/minio"]},
        "rootfs": {"type": "layers", "diff_ids": [files["digest"]]},
    }
    config = blob("config.v1+json", json.dumps(settings).encode())
    parts = {"schemaVersion": 2, "mediaType": f"{MEDIA}.manifest.v1+json", "config": config, "layers": [files]}
    manifest = blob("manifest.v1+json", json.dumps(parts).encode())
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [manifest]}))
    (folder / "oci-layout").write_text(json.dumps({"imageLayoutVersion": "1.0.0"}))
    if manifest["digest"] != pinned:
        sys.exit(f"pin 'minio image' of kube/pod.yaml: the image has digest {manifest['digest']}, not {pinned}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
