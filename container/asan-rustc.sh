#!/bin/sh
# A RUSTC_WORKSPACE_WRAPPER that compiles our crates with AddressSanitizer. The runtime
# comes from the host program, so build scripts, which have no such host, are left alone.
case " $* " in
  *" --crate-name build_script_build "*) exec "$@" ;;
  *) RUSTC_BOOTSTRAP=1 exec "$@" -Zsanitizer=address -Copt-level=1 ;;
esac
