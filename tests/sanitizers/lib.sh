# shellcheck shell=bash disable=SC2034
# Sourced with a sanitizer's name. Its build has a target folder of its own, since no dependency can be shared.

# shellcheck source=container/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../container/lib.sh"
cd "$root" || exit

export CARGO_TARGET_DIR=$cache/sanitized/$1 CARGO_INCREMENTAL=0
# Naming the target keeps the flags from build scripts and macros.
export CARGO_BUILD_TARGET=x86_64-unknown-linux-gnu RUSTC_BOOTSTRAP=1
export RUSTFLAGS="-Zsanitizer=$1 -Cforce-frame-pointers=yes"
# Instrumented frames are several times as large.
export RUST_MIN_STACK=$((32 << 20))
built=$CARGO_TARGET_DIR/$CARGO_BUILD_TARGET/debug
reports=$root/out/sanitizers/$1
rm -rf "$reports"
mkdir -p "$reports"

# caught NAME PATTERN COMMAND... fails unless the command does, with a report that matches.
caught() {
  local log=$reports/planted-$1.txt
  if "${@:3}" &>"$log" || ! grep --null-data --quiet --perl-regexp "$2" "$log"; then
    cat "$log"
    die "the planted fault '$1' was not caught"
  fi
  echo "caught the planted fault '$1'"
}
