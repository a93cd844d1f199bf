#!/usr/bin/env bash
# with-minio.sh COMMAND... runs a command beside a throwaway MinIO on the host's
# loopback, with the variables that a job in the pod gets.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"

minio=$("$root/container/fetch.py" path minio)/bin/minio
port=$(python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])')
data=$(mktemp -d)

unset "${!AWS_@}"
set -a
# shellcheck source=container/s3.env
. "$root/container/s3.env"
set +a
export AWS_ENDPOINT_URL=http://127.0.0.1:$port

MINIO_ROOT_USER=$AWS_ACCESS_KEY_ID MINIO_ROOT_PASSWORD=$AWS_SECRET_ACCESS_KEY MINIO_UPDATE=off MINIO_BROWSER=off \
  "$minio" server --quiet --certs-dir "$data/certs" --address "127.0.0.1:$port" "$data/drive" >"$data/log" 2>&1 &
server=$!
trap 'kill -KILL "$server"; wait "$server" 2>/dev/null || true; rm -rf "$data"' EXIT

"$root/container/make-bucket.sh" || die "MinIO did not start: $(cat "$data/log")"
"$@"
