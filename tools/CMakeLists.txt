foreach(tool fuse-opt fuse-run)
  add_executable(${tool} ${tool}/${tool}.cpp)
  target_include_directories(${tool} PRIVATE ${PROJECT_SOURCE_DIR}/lib)
  target_link_libraries(${tool} PRIVATE Fuse)
  target_link_options(${tool} PRIVATE LINKER:--as-needed)
  set_target_properties(${tool} PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
endforeach()

# The plugin must use the one MLIR of the tool that loads it: the shared library
# where there is one, and otherwise the symbols that the tool exports.
fuse_add_library(FusePluginEntry fuse-plugin)
add_library(FusePlugin MODULE)
set_target_properties(FusePlugin PROPERTIES PREFIX "")
add_dependencies(FusePlugin FuseCompilerArchive FuseTransformsArchive)
target_link_libraries(FusePlugin PRIVATE FusePluginEntry
  $<TARGET_FILE:FuseCompilerArchive> $<TARGET_FILE:FuseTransformsArchive>
  FuseRuntime Fuse::LLD)
if(TARGET MLIR AND LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(FusePlugin PRIVATE MLIR LLVM)
endif()
