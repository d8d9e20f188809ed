#   cmake -S examples/compiler -B toy -DCMAKE_PREFIX_PATH=<where Fuse is installed>
#   cmake --build toy && toy/toy-compiler examples/compiler/block.mlir
cmake_minimum_required(VERSION 3.25)
project(ToyCompiler LANGUAGES C CXX)

find_package(Fuse REQUIRED COMPONENTS Transforms)
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(AddLLVM)
include(AddMLIR)

add_executable(toy-compiler toy-compiler.cpp)
llvm_update_compile_flags(toy-compiler)
target_link_libraries(toy-compiler PRIVATE Fuse::Transforms)
mlir_target_link_libraries(toy-compiler PRIVATE
  MLIRFuncDialect MLIRLinalgDialect MLIRParser MLIRPass)
