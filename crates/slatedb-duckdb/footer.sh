#!/bin/sh
# Prints the 534 bytes by which DuckDB recognises an extension.
# Usage: footer.sh EXTENSION_VERSION DUCKDB_VERSION PLATFORM
set -eu

printf '\000\223\004\020duckdb_signature\200\004'
for field in '' '' '' CPP "$1" "v$2" "$3" 4; do
	printf '%s' "$field"
	head -c $((32 - ${#field})) /dev/zero
done
head -c 256 /dev/zero # where a signature would go
