# Only for DuckDB's community repository, which runs `make release` with duckdb/ and extension-ci-tools/ checked out
# here. Every other task is in the Justfile.
PROJ_DIR := $(dir $(abspath $(lastword $(MAKEFILE_LIST))))
EXT_NAME := slatedb
EXT_CONFIG := $(PROJ_DIR)crates/slatedb-duckdb/community/extension_config.cmake

include extension-ci-tools/makefiles/duckdb_extension.Makefile
