#!/bin/sh
# A RUSTDOC that writes JSON. Set for cargo itself, the variable would have every dependency built again.
RUSTC_BOOTSTRAP=1 exec rustdoc -Zunstable-options --output-format=json "$@"
