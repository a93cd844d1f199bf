cmake_minimum_required(VERSION 3.16)
project(shop C)
find_package(slatedb-capi 0.1 REQUIRED)

add_executable(shop-shared shop.c)
target_link_libraries(shop-shared slatedb::capi)

add_executable(shop-static shop.c)
target_link_libraries(shop-static slatedb::capi_static)
