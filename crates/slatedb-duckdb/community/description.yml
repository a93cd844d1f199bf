# For DuckDB's community repository, as extensions/slatedb/description.yml. Whoever submits it fills in the capitals.
extension:
  name: slatedb
  description: Tables, and DuckLake catalogs, that live in object storage
  version: VERSION
  language: Rust & C++
  build: cmake
  license: MIT OR Apache-2.0
  requires_toolchains: rust
  excluded_platforms: linux_amd64_musl;linux_arm64;linux_arm64_musl;osx_amd64;osx_arm64;wasm_eh;wasm_mvp;wasm_threads;windows_amd64;windows_amd64_mingw;windows_arm64
  maintainers:
    - MAINTAINER

repo:
  github: OWNER/REPOSITORY
  ref: COMMIT

docs:
  hello_world: |
    ATTACH 'slatedb:./notes' AS notes;
    CREATE TABLE notes.answers AS SELECT 42 AS n;
  extended_description: |
    Attaches a folder or a bucket as a database that many processes can write to, with no server.
    `ATTACH 'ducklake:slatedb:rw:s3://bucket/catalog'` keeps a DuckLake catalog there.
