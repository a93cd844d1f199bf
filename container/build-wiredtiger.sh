#!/usr/bin/env bash
# Runs in an image: build-wiredtiger.sh SOURCE PREFIX builds the shared library alone.
set -euo pipefail
source=$1 prefix=$2

# It insists on Python's headers even with Python off, and on configuring its tests and tools.
sed -i '/^source_python3_package(/d' "$source/cmake/configs/base.cmake"
sed -i -E '/^add_subdirectory\((bench|examples|test|tools)/d' "$source/CMakeLists.txt"

# It is here to be composed and linked, not to be measured, hence -O0. Its
# CMakeLists.txt finds ccache by itself.
cmake -S "$source" -B /tmp/wiredtiger -Wno-dev --log-level=WARNING \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE=-DNDEBUG -DCC_OPTIMIZE_LEVEL=-O0 \
  -DCMAKE_SKIP_RPATH=ON -DCMAKE_RULE_MESSAGES=OFF \
  -DENABLE_SHARED=ON -DENABLE_STATIC=OFF -DENABLE_STRICT=OFF -DENABLE_DEBUG_INFO=OFF \
  -DENABLE_{PYTHON,CPPSUITE,MODEL,LZ4,SNAPPY,SODIUM,ZLIB,ZSTD}=OFF
cmake --build /tmp/wiredtiger --target wiredtiger_shared --parallel "$(nproc)"

# Its install target would first build every test and tool.
mkdir -p "$prefix/lib"
cp -P /tmp/wiredtiger/libwiredtiger.so* "$prefix/lib"
install -Dm644 -t "$prefix/include" /tmp/wiredtiger/include/wiredtiger.h "$source/src/include/wiredtiger_ext.h"
install -Dm644 -t "$prefix/share/doc/wiredtiger" "$source/LICENSE"
rm -r /tmp/wiredtiger
