cmake_minimum_required(VERSION 3.25)
project(Host LANGUAGES C CXX)

find_package(MLIR REQUIRED CONFIG)
add_subdirectory(${FUSE_SOURCE} fuse EXCLUDE_FROM_ALL)

add_executable(toy-compiler ${FUSE_SOURCE}/examples/compiler/toy-compiler.cpp)
target_link_libraries(toy-compiler PRIVATE Fuse::Transforms MLIRParser)

foreach(name Compiler Runtime CAPI Plugin fuse-opt fuse-run)
  if(NOT TARGET Fuse::${name})
    message(FATAL_ERROR "Fuse::${name} is missing")
  endif()
endforeach()
