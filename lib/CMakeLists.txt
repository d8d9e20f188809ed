# Each directory is compiled once. Its objects go into the shared library, and
# into one of the archives that a host compiler links.
set(transforms FuseDialect FuseTransforms)
set(compiler FuseTarget FuseSchedule FuseCodegen FusePipelines FuseCAPI)
foreach(part Dialect Transforms Target Schedule Codegen Pipelines CAPI Tools)
  fuse_add_library(Fuse${part} ${part})
endforeach()

if(NOT FUSE_LLD_ARCHIVES)
  message(WARNING "lld's libraries were not found: AMD targets are disabled")
  target_compile_definitions(FuseTarget PRIVATE FUSE_WITHOUT_LLD)
endif()

# The reference is unusably slow without optimization, and must round each op.
file(GLOB numeric CONFIGURE_DEPENDS Tools/Run/Numeric/*.cpp)
set_source_files_properties(${numeric} PROPERTIES
  COMPILE_OPTIONS "-O2;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)

fuse_add_archive(Transforms ${transforms})
target_link_libraries(FuseTransformsArchive PUBLIC Fuse::TransformsDependencies)

fuse_add_archive(Compiler ${compiler})
target_link_libraries(FuseCompilerArchive
  PUBLIC FuseTransformsArchive FuseRuntime Fuse::CompilerDependencies)

add_library(Fuse SHARED)
target_include_directories(Fuse
  INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(Fuse PRIVATE ${transforms} ${compiler} FuseTools
                      "$<LINK_LIBRARY:WHOLE_ARCHIVE,FuseRuntime>")
# A sanitizer's symbols come from the program.
if(NOT FUSE_SANITIZE AND NOT FUSE_BUILD_FUZZERS)
  target_link_options(Fuse PRIVATE LINKER:--no-undefined)
endif()
if(FUSE_SELF_CONTAINED)
  include(FuseSelfContained)
  fuse_link_self_contained(Fuse)
elseif(TARGET MLIR AND LLVM_LINK_LLVM_DYLIB)
  target_link_libraries(Fuse PRIVATE Fuse::LLD MLIR LLVM)
else()
  target_link_libraries(Fuse PRIVATE Fuse::CompilerDependencies)
endif()
