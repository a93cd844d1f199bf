# The extension as a part of DuckDB's own CMake build, which links DuckDB's core in and appends the footer.
get_filename_component(crate ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(rust_library ${CMAKE_CURRENT_BINARY_DIR}/cargo/release/libslatedb_duckdb.a)
add_custom_target(slatedb_rust
  COMMAND cargo build --release --locked --package slatedb-duckdb --target-dir ${CMAKE_CURRENT_BINARY_DIR}/cargo
  WORKING_DIRECTORY ${crate}
  BYPRODUCTS ${rust_library}
  VERBATIM)

file(GLOB_RECURSE sources ${crate}/cpp/*.cpp)
build_loadable_extension(slatedb "" ${sources})
set_target_properties(slatedb_loadable_extension PROPERTIES CXX_STANDARD 17 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(slatedb_loadable_extension PRIVATE ${crate}/cpp)
add_dependencies(slatedb_loadable_extension slatedb_rust)
target_link_libraries(slatedb_loadable_extension ${rust_library} pthread dl m
  -Wl,--version-script=${crate}/exports.map,-z,nodelete)
