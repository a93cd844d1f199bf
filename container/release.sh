#!/usr/bin/env bash
# release.sh DUCKDB-PAYLOAD [--crates] [--further] packs the payloads into out/release, with the extension of that
# stage. --further adds the further versions of DuckDB to the repository and the wheel.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/lib.sh"
use_podman
cd "$root"
out=out/release command="container/release.sh $*"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
umask 022
# The time of every packed file. A wheel can have none before 1980.
export SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-315532800}

declare -A payloads=([slatedb-duckdb]=$1)
for name in slatedb-capi slatebridge-dotnet slatebridge-cli payload-check; do payloads[$name]=$name; done
further=() extensions=(slatedb-duckdb)
if [[ " $* " == *" --further "* ]]; then
  further=(slatedb-duckdb-further)
  mapfile -t -O1 extensions < <(container/fetch.py versions duckdb | sed '1d; s/^/slatedb-duckdb-/')
fi
container/images.sh "${payloads[@]}" "${further[@]}"
rm -rf "$out"
mkdir -p "$out"

# pack FILE FOLDER NAME... makes a tarball that only names and contents decide.
pack() {
  tar --create --auto-compress --format=gnu --sort=name --owner=0 --group=0 --numeric-owner --mode=u+rw,go=rX \
    --mtime="@$SOURCE_DATE_EPOCH" --file "$1" --directory "${@:2}"
}
attest() { container/attest.py "$scratch" "$command" "$@"; }

for name in "${!payloads[@]}"; do
  echo "==> $name.oci.tar"
  unpack "${payloads[$name]}" "$scratch/$name"
  pack "$scratch/layer.tar.gz" "$scratch/$name" .
  container/oci-layout.py "$scratch/$name.oci" "localhost/slatebridge/$name:$(version)" "$scratch/layer.tar.gz"
  pack "$out/$name.oci.tar" "$scratch/$name.oci" blobs index.json oci-layout
  attest "$out/$name.oci.tar" "$name"
done

echo "==> the tarballs, the extension, its repository, the wheel and the NuGet package"
for name in slatedb-capi slatebridge-cli; do
  folder=$name-$(version)-linux-x86_64
  mv "$scratch/$name/usr/local" "$scratch/$folder"
  pack "$out/$folder.tar.gz" "$scratch" "$folder"
  attest "$out/$folder.tar.gz" "$name"
done
duckdb=$scratch/slatedb-duckdb/usr/local
for file in "$duckdb"/lib/slatedb/*; do
  cp "$file" "$out"
  attest "$out/${file##*/}" slatedb-duckdb
done
cp "$scratch"/slatebridge-dotnet/usr/local/share/nuget/* "$out"
attest "$out"/*.nupkg slatebridge-dotnet
pack "$out/slatedb-duckdb-notices.tar.gz" "$duckdb/share/doc" slatedb-duckdb
for stage in "${further[@]}"; do unpack "$stage" "$scratch/slatedb-duckdb"; done
crates/slatedb-duckdb/repository/pack.sh "$duckdb/lib/slatedb" "$duckdb/share/doc/slatedb-duckdb" \
  "$scratch/slatedb-duckdb-repository"
pack "$out/slatedb-duckdb-repository.tar" "$scratch" slatedb-duckdb-repository
attest "$out/slatedb-duckdb-repository.tar" "${extensions[@]}"
bindings/python/pack.sh "$duckdb/lib/slatedb" "$duckdb/share/doc/slatedb-duckdb" "$out" \
  "$scratch/slatebridge-cli-$(version)-linux-x86_64"
attest "$out"/*.whl "${extensions[@]}" slatebridge-cli

if [[ " $* " == *" --crates "* ]]; then
  echo "==> the crates"
  crates=(slatebridge slatebridge-log slatebridge-tables)
  # Cargo checks a package with an unoptimised build, which shares nothing with ours.
  CARGO_TARGET_DIR=$cache/target-packages CARGO_PROFILE_DEV_DEBUG=false CARGO_INCREMENTAL=0 container/with-cargo.sh \
    cargo package --locked --allow-dirty "${crates[@]/#/--package=}"
  for crate in "${crates[@]}"; do
    cp "$cache/target-packages/package/$crate-$(version).crate" "$out"
    attest "$out/$crate-$(version).crate" "pkg:cargo/$crate@$(version)"
  done
fi

(cd "$out" && sha256sum -- * >"$scratch/SHA256SUMS")
mv "$scratch/SHA256SUMS" "$out"
ls -sh1 --hide='*.json' "$out"
