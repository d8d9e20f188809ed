# Unless told otherwise, pip builds with LLVM's own tools: clang compiles the
# project several times faster than GCC, and lld makes the library smaller.
if(NOT DEFINED ENV{CXX})
  find_program(FUSE_CLANG clang-22)
  find_program(FUSE_CLANGXX clang++-22)
  find_program(FUSE_LLD ld.lld-22)
  if(FUSE_CLANG AND FUSE_CLANGXX AND FUSE_LLD)
    set(CMAKE_C_COMPILER ${FUSE_CLANG})
    set(CMAKE_CXX_COMPILER ${FUSE_CLANGXX})
    set(CMAKE_SHARED_LINKER_FLAGS_INIT -fuse-ld=lld)
  endif()
endif()
