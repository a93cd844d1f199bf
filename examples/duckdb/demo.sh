#!/usr/bin/env bash
# demo.sh FOLDER makes a lake in FOLDER, or adds to the one that is there, and runs demo.sql on it.
set -euo pipefail
mkdir -p -- "$1"
lake=$(realpath -- "$1")

sql_text() { printf "'%s'" "${1//\'/\'\'}"; }

cat >"$lake/open.sql" <<SQL
SET autoinstall_known_extensions = false;
LOAD $(sql_text "$DUCKDB_EXTENSIONS/ducklake.duckdb_extension");
LOAD $(sql_text "$SLATEDB_EXTENSION");
ATTACH $(sql_text "ducklake:slatedb:$lake/catalog") AS lake (DATA_PATH $(sql_text "$lake/data/"));
USE lake;
SQL

"$DUCKDB_CLI" -unsigned -bail -init "$lake/open.sql" <"$(dirname "$0")/demo.sql"
printf '\nThe whole lake is the folder %s. To open it again:\n\n  %q -unsigned -init %q\n' \
  "$lake" "$DUCKDB_CLI" "$lake/open.sql"
