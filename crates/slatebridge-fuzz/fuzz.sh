#!/usr/bin/env bash
# fuzz.sh SECONDS [TARGET...] fuzzes each target for so long. It runs under with-cargo.sh.
set -euo pipefail
# shellcheck source=container/lib.sh
. "$(dirname "$0")/../../container/lib.sh"
cd "$root"

seconds=$1
shift
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "give the seconds for each target first, as in \`just fuzz 60 tables\`"
mapfile -t known < <(basename --suffix=.dict fixtures/fuzz/*.dict)
(($#)) || set -- "${known[@]}"
for target; do
  [[ " ${known[*]} " == *" $target "* ]] || die "there is no fuzz target '$target'; there are: ${known[*]}"
done

source=$(container/fetch.py path libfuzzer)
export LIBFUZZER=$CARGO_TARGET_DIR/${source##*/}.o
if [[ ! -f $LIBFUZZER ]]; then
  echo "Compiling libFuzzer" >&2
  # One unit is quicker, but for a file whose names clash. The interceptors need a sanitizer's runtime.
  find "$source/src" -maxdepth 1 -name '*.cpp' ! -name FuzzerInterceptors.cpp ! -name FuzzerFork.cpp |
    sort | sed 's/.*/#include "&"/' |
    g++ -std=c++17 -O2 -w -fPIC -r -o "$LIBFUZZER.$$" -x c++ - "$source/src/FuzzerFork.cpp"
  mv "$LIBFUZZER.$$" "$LIBFUZZER"
fi

# Cargo keeps what a wrapper compiled apart. --workspace gives the dependencies the features that they were built with.
RUSTC_WORKSPACE_WRAPPER=$root/crates/slatebridge-fuzz/rustc.sh cargo build --locked --workspace \
  --exclude slatebridge-bench --features slatebridge-fuzz/libfuzzer --bin slatebridge-fuzz

# The stack of one of the library's threads.
ulimit -s 2048
failed=()
for target; do
  out=out/fuzz/$target
  mkdir -p "$out/corpus"
  if SLATEBRIDGE_FUZZ=$target "$CARGO_TARGET_DIR/debug/slatebridge-fuzz" -max_total_time="$seconds" \
    -seed="${SLATEBRIDGE_JOB_SEED:-1}" -max_len=32768 -timeout=60 -dict="fixtures/fuzz/$target.dict" \
    -artifact_prefix="$out/" "$out/corpus" "fixtures/fuzz/$target" >"$out/log" 2>&1; then
    echo "$target: $(grep DONE "$out/log")"
  else
    grep --text -v '^#[0-9]' "$out/log" | tail -n 80
    failed+=("$target")
  fi
done
((${#failed[@]} == 0)) || die "found a fault in: ${failed[*]}. Its input is in out/fuzz"
