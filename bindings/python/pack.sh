#!/usr/bin/env bash
# pack.sh BUILDS NOTICES OUT packs the folders BUILDS, laid out as dist/duckdb is, and NOTICES as a wheel in the folder OUT.
# A fourth argument names a folder that has the command and its notices as dist/ has, and adds those.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/../../container/lib.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
info=$scratch/slatebridge-$(version).dist-info

install -Dm644 -t "$scratch/slatebridge" "$root"/bindings/python/slatebridge/{*.py,py.typed} "$1"/slatedb.duckdb_extension
if [[ -e $1/libduckdb.so ]]; then install -m644 -t "$scratch/slatebridge" "$1/libduckdb.so"; fi
mapfile -t duckdbs < <(duckdb_builds "$1" | cut -d' ' -f1)
for further in "${duckdbs[@]:1}"; do
  install -Dm644 -t "$scratch/slatebridge/$further" "$1/$further/slatedb.duckdb_extension"
  install -Dm644 -t "$info/licenses/$further" "$2-$further"/*
done
sed -i "s/@DUCKDB_VERSIONS@/${duckdbs[*]}/" "$scratch/slatebridge/_builds.py"
install -Dm644 -t "$info/licenses" "$2"/*
if (($# > 3)); then
  install -D -t "$scratch/slatebridge-$(version).data/scripts" "$4/bin/slatebridge"
  install -Dm644 -t "$info/licenses/slatebridge-cli" "$4"/share/doc/slatebridge-cli/*
fi
cat >"$info/METADATA" <<END
Metadata-Version: 2.4
Name: slatebridge
Version: $(version)
Summary: The slatedb extension for DuckDB: tables in a bucket, and a DuckLake catalog with no server
License-Expression: MIT OR Apache-2.0
Requires-Python: >=3.10
Requires-Dist: duckdb>=${duckdbs[0]},<=${duckdbs[-1]}
END
# Debian 12's libstdc++, which check-portable.sh holds the extension to, is that of manylinux_2_35.
cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: slatebridge
Root-Is-Purelib: false
Tag: py3-none-manylinux_2_35_x86_64
END
"$root/container/fetch.py" run wheel -- wheel pack --dest-dir "$3" "$scratch"
