# find_package(slatedb-capi) gives the targets slatedb::capi and slatedb::capi_static.
if(TARGET slatedb::capi)
  return()
endif()
get_filename_component(_slatedb_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

add_library(slatedb::capi SHARED IMPORTED)
set_target_properties(slatedb::capi PROPERTIES
  IMPORTED_LOCATION "${_slatedb_prefix}/lib/libslatedb_capi.so.1"
  IMPORTED_SONAME libslatedb_capi.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${_slatedb_prefix}/include")

add_library(slatedb::capi_static STATIC IMPORTED)
set_target_properties(slatedb::capi_static PROPERTIES
  IMPORTED_LOCATION "${_slatedb_prefix}/lib/libslatedb_capi.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_slatedb_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")
unset(_slatedb_prefix)
