# Describes MLIR, LLVM and lld as imported targets. The build and the installed
# package both include this file, after finding MLIR, so that the libraries link
# to MLIR in the way that their user does.
#
#   Fuse::TransformsDependencies   what matching needs
#   Fuse::CompilerDependencies     what code generation needs as well
#   Fuse::LLD                      lld's ELF linker, or nothing if it is absent
include_guard(DIRECTORY)

# The imported targets of lld would bring in a second, static LLVM.
find_library(FUSE_LLD_ELF liblldELF.a HINTS ${LLVM_LIBRARY_DIR})
find_library(FUSE_LLD_COMMON liblldCommon.a HINTS ${LLVM_LIBRARY_DIR})
set(FUSE_LLD_ARCHIVES)
set(FUSE_LLD_LINK_OPTIONS)
if(FUSE_LLD_ELF AND FUSE_LLD_COMMON)
  set(FUSE_LLD_ARCHIVES ${FUSE_LLD_ELF} ${FUSE_LLD_COMMON})
  # lld must not reset the command-line options of the tool that it runs in.
  set(FUSE_LLD_LINK_OPTIONS
      LINKER:--wrap=_ZN4llvm2cl25ResetAllOptionOccurrencesEv)
endif()

if(TARGET Fuse::LLD)
  return()
endif()

add_library(Fuse::LLD INTERFACE IMPORTED)
if(FUSE_LLD_ARCHIVES)
  target_link_libraries(Fuse::LLD INTERFACE ${FUSE_LLD_ARCHIVES}
    $<TARGET_NAME_IF_EXISTS:ZLIB::ZLIB>
    $<TARGET_NAME_IF_EXISTS:zstd::libzstd_shared>)
  target_link_options(Fuse::LLD INTERFACE ${FUSE_LLD_LINK_OPTIONS})
endif()

function(_fuse_add_mlir_dependencies)
  if(LLVM_LINK_LLVM_DYLIB)
    set(support LLVM)
    set(llvm LLVM)
  else()
    set(support LLVMSupport)
    llvm_map_components_to_libnames(llvm
      ${LLVM_TARGETS_TO_BUILD} IPO IRReader Linker LTO ObjCARCOpts Option OrcJIT
      Passes)
  endif()

  if(MLIR_LINK_MLIR_DYLIB)
    set(transforms MLIR)
    set(compiler MLIR)
  else()
    set(transforms
      MLIRAffineDialect MLIRArithUtils MLIRBufferizationDialect
      MLIRControlFlowDialect MLIRFuncDialect MLIRLinalgDialect MLIRMathDialect
      MLIRMemRefDialect MLIRPass MLIRSCFDialect MLIRShapeDialect
      MLIRTensorDialect MLIRTilingInterface MLIRTransforms
      MLIRValueBoundsOpInterface)
    set(compiler
      MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions
      MLIRRegisterAllPasses MLIRToLLVMIRTranslationRegistration)
  endif()

  add_library(Fuse::TransformsDependencies INTERFACE IMPORTED)
  target_include_directories(Fuse::TransformsDependencies
    INTERFACE ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
  target_compile_features(Fuse::TransformsDependencies INTERFACE cxx_std_17)
  target_link_libraries(Fuse::TransformsDependencies
    INTERFACE ${transforms} ${support})

  add_library(Fuse::CompilerDependencies INTERFACE IMPORTED)
  target_link_libraries(Fuse::CompilerDependencies
    INTERFACE Fuse::LLD ${compiler} ${llvm})
endfunction()
_fuse_add_mlir_dependencies()
