set(libraries)
foreach(part Dialect Transforms Target Schedule Codegen Pipelines CAPI Tools)
  fuse_add_library(Fuse${part} ${part})
  list(APPEND libraries Fuse${part})
endforeach()

add_library(Fuse SHARED)
target_link_libraries(Fuse PRIVATE ${libraries} MLIR LLVM
                      "$<LINK_LIBRARY:WHOLE_ARCHIVE,FuseRuntime>")
