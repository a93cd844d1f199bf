#!/usr/bin/env bash
# release.sh DUCKDB-PAYLOAD [--crates] [--further] packs the payloads into out/release, with the extension of that
# stage. --further adds the further versions of DuckDB to the repository and the wheel.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
cd "$root"
out=out/release
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

declare -A payloads=([slatedb-capi]=slatedb-capi [slatedb-duckdb]=$1 [slatebridge-dotnet]=slatebridge-dotnet)
payloads[slatebridge-cli]=slatebridge-cli
further=()
if [[ " $* " == *" --further "* ]]; then further=(slatedb-duckdb-further); fi
container/images.sh "${payloads[@]}" "${further[@]}" payload-check
rm -rf "$out"
mkdir -p "$out"

# unpack STAGE FOLDER
unpack() {
  local container
  container=$(podman create "$(image "$1")" /nothing)
  mkdir -p "$2"
  podman export "$container" | tar --extract --no-same-owner --directory "$2"
  podman rm "$container" >/dev/null
}

payloads[payload-check]=payload-check
for name in "${!payloads[@]}"; do
  echo "==> $name.oci.tar"
  skopeo copy --quiet "containers-storage:$(image "${payloads[$name]}")" \
    "oci-archive:$out/$name.oci.tar:localhost/slatebridge/$name:$(version)"
  unpack "${payloads[$name]}" "$scratch/$name"
done

echo "==> the tarballs, the extension, its repository, the wheel and the NuGet package"
capi=slatedb-capi-$(version)-linux-x86_64
mv "$scratch/slatedb-capi/usr/local" "$scratch/$capi"
tar --create --gzip --sort=name --owner=0 --group=0 --file "$out/$capi.tar.gz" --directory "$scratch" "$capi"
cli=slatebridge-cli-$(version)-linux-x86_64
mv "$scratch/slatebridge-cli/usr/local" "$scratch/$cli"
tar --create --gzip --sort=name --owner=0 --group=0 --file "$out/$cli.tar.gz" --directory "$scratch" "$cli"
duckdb=$scratch/slatedb-duckdb/usr/local
cp "$duckdb"/lib/slatedb/* "$scratch"/slatebridge-dotnet/usr/local/share/nuget/* "$out"
tar --create --gzip --file "$out/slatedb-duckdb-notices.tar.gz" --directory "$duckdb/share/doc" slatedb-duckdb
for stage in "${further[@]}"; do unpack "$stage" "$scratch/slatedb-duckdb"; done
crates/slatedb-duckdb/repository/pack.sh "$duckdb/lib/slatedb" "$duckdb/share/doc/slatedb-duckdb" \
  "$scratch/slatedb-duckdb-repository"
tar --create --sort=name --owner=0 --group=0 --file "$out/slatedb-duckdb-repository.tar" --directory "$scratch" \
  slatedb-duckdb-repository
bindings/python/pack.sh "$duckdb/lib/slatedb" "$duckdb/share/doc/slatedb-duckdb" "$out" "$scratch/$cli"

if [[ " $* " == *" --crates "* ]]; then
  echo "==> the crates"
  # Cargo checks a package with an unoptimised build, which shares nothing with ours.
  CARGO_TARGET_DIR=$cache/target-packages CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 container/with-cargo.sh \
    cargo package --locked --allow-dirty --package slatebridge --package slatebridge-log --package slatebridge-tables
  cp "$cache"/target-packages/package/*-"$(version)".crate "$out"
fi

(cd "$out" && sha256sum -- * >"$scratch/SHA256SUMS")
mv "$scratch/SHA256SUMS" "$out"
ls -sh1 "$out"
