# container/images.sh first builds the stages that download, and then the rest with no network.
#
# A payload is a FROM scratch image of the files that one dependency installs. A builder
# is a base with payloads copied onto it, after payload-check has shown them disjoint.

# Any Debian image with apt will do. The default is bootstrapped locally.
ARG BASE_IMAGE=localhost/slatebridge/base:trixie

# ---- Stages that download ------------------------------------------------------------

FROM ${BASE_IMAGE} AS base
# How `just clean` finds our layers. The FROM scratch stages repeat it.
LABEL org.slatebridge.stage=1
COPY container/apt-install.sh container/online.sh /usr/local/sbin/

# Downloads and compiler output go to cache mounts, so a lost layer is cheap to make again.
FROM base AS python
RUN apt-install.sh ca-certificates make python3 python3-venv
ENV SLATEBRIDGE_CACHE=/var/cache/slatebridge CCACHE_DIR=/var/cache/ccache CCACHE_COMPILERCHECK=content

# Payloads are built by a pinned GCC against a glibc 2.28 sysroot, never by the base's
# compiler, so they run on Debian 12 whatever the base is. The specs file would add the
# compiler's own folder to every rpath. Without the links to libstdc++.so, GCC would
# silently link a private copy, with a state of exceptions apart from the host's.
FROM python AS gcc
RUN apt-install.sh ccache cmake rsync
COPY container/fetch.py container/pins.toml /opt/fetch/
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install gcc /opt/gcc \
 && rm /opt/gcc/lib/gcc/*/*/specs \
 && ln -s /opt/gcc/x86_64-conda-linux-gnu/lib/libstdc++.so* /opt/gcc/lib/ \
 && for tool in /opt/gcc/bin/x86_64-conda-linux-gnu-*; do ln -s "$tool" "/usr/local/bin/${tool##*-gnu-}"; done

FROM gcc AS wiredtiger-source
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install wiredtiger /opt/wiredtiger

FROM gcc AS rust
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install rust /opt/rust
ENV PATH=/opt/rust/bin:$PATH CARGO_HOME=/opt/cargo
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install duckdb-dev /opt/duckdb-dev

# For the release alone.
FROM rust AS duckdb-further-dev
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    /opt/fetch/fetch.py versions duckdb | tail -n +2 \
  | xargs -I% online.sh /opt/fetch/fetch.py install duckdb-dev@% /opt/duckdb-further/%

# `cargo fetch` needs the manifests, and their targets to exist. Emptying the sources
# keeps an edit to them from downloading every crate again.
FROM base AS manifests
COPY Cargo.toml Cargo.lock /src/
COPY crates /src/crates
RUN find /src/crates -type f ! -name Cargo.toml ! -name '*.rs' -delete \
 && find /src/crates -name '*.rs' -exec truncate --size=0 {} + \
 && find /src/crates -type d -empty -delete

FROM rust AS crates
COPY --from=manifests /src /manifests
RUN --mount=type=secret,id=ca \
    online.sh cargo fetch --quiet --locked --target x86_64-unknown-linux-gnu --manifest-path /manifests/Cargo.toml

# The bases of the builders. An engine compiles with its distribution's own tools.
FROM python AS client-base
RUN apt-install.sh curl

FROM client-base AS engine-base
RUN apt-install.sh ccache g++ libc6-dev libcurl4-openssl-dev

# A group's env.sh holds its variables, which come from the pins.
# The jobs run here, and some need a process with a wrong clock.
FROM client-base AS duckdb-base
RUN apt-install.sh libfaketime
COPY container/fetch.py container/pins.toml /opt/fetch/
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install duckdb /opt/duckdb
ENV SLATEDB_EXTENSION=/usr/local/lib/slatedb/slatedb.duckdb_extension
ENTRYPOINT ["/bin/sh", "-c", ". /opt/duckdb/env.sh && exec \"$@\"", "sh"]

FROM python AS dotnet-base
RUN apt-install.sh binutils
COPY container/fetch.py container/pins.toml /opt/fetch/
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install dotnet /opt/dotnet
ENTRYPOINT ["/bin/sh", "-c", ". /opt/dotnet/env.sh && exec \"$@\"", "sh"]

FROM python AS pytest
COPY container/fetch.py container/pins.toml /opt/fetch/
RUN --mount=type=secret,id=ca --mount=type=cache,target=/var/cache/slatebridge \
    online.sh /opt/fetch/fetch.py install pytest /opt/pytest

# ---- Payloads ------------------------------------------------------------------------

# Notices and SBOMs follow from the manifests, so an edit to the sources leaves them be.
FROM crates AS notices
COPY LICENSE-APACHE LICENSE-MIT /manifests/
COPY container/pins.toml /manifests/container/
COPY ci/licenses /manifests/ci/licenses
RUN /manifests/ci/licenses/notices.py --all /notices

# The whole workspace in one go, so that every payload shares one build of SlateDB.
# The sources come last, as they change most often.
FROM crates AS rust-build
COPY --from=notices /notices /notices
COPY container/cargo-build.sh /opt/
COPY container/build-duckdb.sh container/check-portable.sh container/install-capi.sh container/install-command.sh /src/container/
COPY Cargo.toml Cargo.lock /src/
COPY .cargo /src/.cargo
COPY crates /src/crates
RUN --mount=type=cache,target=/build /opt/cargo-build.sh /built payload-check

# Cargo has nothing left to do here and below. Asking it again keeps its large archives out of the layers.
FROM rust-build AS capi-build
RUN --mount=type=cache,target=/build \
    /opt/cargo-build.sh /tmp/built libslatedb_capi.so libslatedb_capi.a \
 && /src/container/install-capi.sh /tmp/built /notices/slatedb-capi /install/usr/local \
 && /src/container/check-portable.sh /install/usr/local/lib/libslatedb_capi.so \
 && rm -r /tmp/built

FROM scratch AS slatedb-capi
LABEL org.slatebridge.stage=1
COPY --from=capi-build /install /

FROM rust-build AS cli-build
RUN --mount=type=cache,target=/build \
    /opt/cargo-build.sh /tmp/built slatebridge \
 && /src/container/install-command.sh /tmp/built /notices/slatebridge-cli /install/usr/local \
 && /src/container/check-portable.sh /install/usr/local/bin/slatebridge \
 && rm -r /tmp/built

FROM scratch AS slatebridge-cli
LABEL org.slatebridge.stage=1
COPY --from=cli-build /install /

FROM rust-build AS duckdb-build
RUN --mount=type=cache,target=/build --mount=type=cache,target=/var/cache/ccache \
    /src/container/build-duckdb.sh /install/usr/local

FROM scratch AS slatedb-duckdb
LABEL org.slatebridge.stage=1
COPY --from=duckdb-build /install /

# For the release alone: the extension for each further version of DuckDB.
FROM rust-build AS duckdb-further-build
COPY --from=duckdb-further-dev /opt/duckdb-further /opt/duckdb-further
RUN --mount=type=cache,target=/build --mount=type=cache,target=/var/cache/ccache \
    ls /opt/duckdb-further | xargs -I% env FURTHER=% /src/container/build-duckdb.sh /install/usr/local

FROM scratch AS slatedb-duckdb-further
LABEL org.slatebridge.stage=1
COPY --from=duckdb-further-build /install /

# For `just release` alone: the extension as one file, with DuckDB's core inside. That
# core is slow to compile, but only once for each version of DuckDB.
FROM rust AS duckdb-core
COPY crates/slatedb-duckdb/duckdb-static.mk /opt/
RUN --mount=type=cache,target=/var/cache/ccache \
    . /opt/duckdb-dev/env.sh \
 && make -f /opt/duckdb-static.mk -j"$(nproc)" CXX='ccache g++' BUILD=/tmp/duckdb OUT=/libduckdb_core.a \
 && rm -r /tmp/duckdb

FROM rust-build AS duckdb-static-build
COPY --from=duckdb-core /libduckdb_core.a /tmp/built/
RUN --mount=type=cache,target=/build --mount=type=cache,target=/var/cache/ccache \
    /src/container/build-duckdb.sh /install/usr/local DUCKDB_CORE=/tmp/built/libduckdb_core.a

FROM scratch AS slatedb-duckdb-static
LABEL org.slatebridge.stage=1
COPY --from=duckdb-static-build /install /

FROM dotnet-base AS dotnet-build
COPY Cargo.toml /src/
COPY bindings/dotnet/Directory.Build.props bindings/dotnet/pack.sh bindings/dotnet/repack.py /src/bindings/dotnet/
COPY bindings/dotnet/src /src/bindings/dotnet/src
COPY --from=notices /notices/slatebridge-dotnet /install/usr/local/share/doc/slatebridge-dotnet
COPY --from=slatedb-capi /usr/local/lib/libslatedb_capi.so.1 /tmp/
RUN . /opt/dotnet/env.sh && /src/bindings/dotnet/pack.sh /tmp/libslatedb_capi.so.1 \
      /install/usr/local/share/doc/slatebridge-dotnet /install/usr/local/share/nuget

FROM scratch AS slatebridge-dotnet
LABEL org.slatebridge.stage=1
COPY --from=dotnet-build /install /

# For `just asan` alone: no payload holds this library.
FROM rust-build AS capi-instrumented
COPY container/asan-rustc.sh /opt/
RUN --mount=type=cache,target=/build \
    RUSTC_WORKSPACE_WRAPPER=/opt/asan-rustc.sh /opt/cargo-build.sh /instrumented libslatedb_capi.so

FROM wiredtiger-source AS wiredtiger-build
COPY container/build-wiredtiger.sh container/check-portable.sh /opt/
RUN --mount=type=cache,target=/var/cache/ccache \
    /opt/build-wiredtiger.sh /opt/wiredtiger/src /install/usr/local \
 && /opt/check-portable.sh /install/usr/local/lib/libwiredtiger.so

FROM scratch AS wiredtiger
LABEL org.slatebridge.stage=1
COPY --from=wiredtiger-build /install /

FROM scratch AS payload-check
LABEL org.slatebridge.stage=1
COPY --from=rust-build /built/payload-check /
COPY --from=notices /notices/payload-check /usr/local/share/doc/payload-check

# ---- Builders ------------------------------------------------------------------------

# A payload is added by one line here. The builder copies from this stage, not from the
# payloads, so nothing can reach it unchecked.
FROM engine-base AS engine-payloads
COPY --from=payload-check / /
COPY --from=wiredtiger / /payloads/wiredtiger/
COPY --from=slatedb-capi / /payloads/slatedb-capi/
RUN /payload-check / /payloads/*

FROM engine-base AS engine-builder
COPY --from=engine-payloads /payloads/* /
RUN ldconfig

# The C library and the command are here for the jobs, which put both hosts through the same faults and drills.
FROM duckdb-base AS duckdb-payloads
COPY --from=payload-check / /
COPY --from=slatedb-capi / /payloads/slatedb-capi/
COPY --from=slatedb-duckdb / /payloads/slatedb-duckdb/
COPY --from=slatebridge-cli / /payloads/slatebridge-cli/
RUN /payload-check / /payloads/*

FROM duckdb-base AS duckdb-builder
COPY --from=duckdb-payloads /payloads/* /
RUN ldconfig

FROM dotnet-base AS dotnet-payloads
COPY --from=payload-check / /
COPY --from=slatebridge-dotnet / /payloads/slatebridge-dotnet/
RUN /payload-check / /payloads/*

FROM dotnet-base AS dotnet-builder
COPY --from=dotnet-payloads /payloads/* /

# What the tests run, built as an engine would build it.
FROM engine-builder AS engine-tests
COPY fixtures/link-test /fixtures/link-test
COPY fixtures/spike /fixtures/spike
RUN --mount=type=cache,target=/var/cache/ccache \
    g++ -std=c++17 -Wall -Wextra -Werror -o /usr/local/bin/link-test /fixtures/link-test/link_test.cpp -lslatedb_capi -lwiredtiger \
 && make --silent -C /fixtures/spike -j"$(nproc)" CXX='ccache g++' \
 && mv /tmp/spike/spike /tmp/spike/spike-asan /usr/local/bin && rm -r /tmp/spike
COPY examples/engine /examples/engine
RUN --mount=type=cache,target=/var/cache/ccache \
    make --silent -C /examples/engine -j"$(nproc)" CXX='ccache g++' BUILD=/tmp/build/plain \
 && make --silent -C /examples/engine -j"$(nproc)" CXX='ccache g++' BUILD=/tmp/build/asan SANITIZE=address \
 && mv /tmp/build/plain/table-engine /usr/local/bin && mv /tmp/build/asan/table-engine /usr/local/bin/table-engine-asan \
 && rm -r /tmp/build

# For `just stores` alone.
FROM duckdb-builder AS stores-tests
COPY --from=engine-tests /usr/local/bin/spike /usr/local/bin/

FROM engine-tests AS engine-asan
COPY --from=pytest /opt/pytest /opt/pytest
COPY --from=capi-instrumented /instrumented/libslatedb_capi.so /instrumented/libslatedb_capi.so.1
