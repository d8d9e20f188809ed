file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(FuseRuntime STATIC ${sources})
target_include_directories(FuseRuntime
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(FuseRuntime PRIVATE -Wall)
find_package(Threads REQUIRED)
target_link_libraries(FuseRuntime PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# AddressSanitizer would map a second stack for each simulated thread, and the
# simulator would spend its time in the kernel.
if(FUSE_SANITIZE MATCHES address AND CMAKE_CXX_COMPILER_ID MATCHES Clang)
  file(GLOB on_fibers CONFIGURE_DEPENDS host/*.cpp)
  set_source_files_properties(${on_fibers} PROPERTIES
    COMPILE_OPTIONS -fsanitize-address-use-after-return=never)
endif()
