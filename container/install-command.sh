#!/usr/bin/env bash
# install-command.sh BUILT NOTICES PREFIX lays out the `slatebridge` command from the folder BUILT, for a host and the
# payload alike.
set -euo pipefail
built=$1 notices=$2 prefix=$3

# The line tables are for the sanitizers and profilers of programs that load our libraries, and most of the file's size.
mkdir -p "$prefix/bin"
objcopy --strip-debug "$built/slatebridge" "$prefix/bin/slatebridge.new"
mv "$prefix/bin/slatebridge.new" "$prefix/bin/slatebridge"
[[ $notices -ef $prefix/share/doc/slatebridge-cli ]] || install -Dm644 -t "$prefix/share/doc/slatebridge-cli" "$notices"/*
