fuse_add_library(FuseTargetTest ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(fuse-target-test)
target_link_libraries(fuse-target-test
  PRIVATE FuseTargetTest FuseTarget FuseRuntime Fuse::CompilerDependencies)
