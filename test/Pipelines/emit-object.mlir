// RUN: rm -rf %t && mkdir %t
// RUN: fuse-opt %s --fuse-compile=target=cpu -o %t/compiled.mlir
// RUN: fuse-opt %t/compiled.mlir --fuse-emit-object='path="%t/2 names.o"' -o /dev/null
// RUN: FileCheck %s < '%t/2 names.h'
// RUN: %{cc} -Wall -Werror -fsyntax-only -x c -I%{source}/include '%t/2 names.h'
// RUN: llvm-nm --extern-only --defined-only '%t/2 names.o' | FileCheck %s --check-prefix=SYMBOLS

// CHECK:      /* a\x2A\x2F\x0A#error: () -> () */
// CHECK-NEXT: extern const FuseProgram _2_names_a____error_program;
// CHECK:      extern const FuseProgram _2_names_a____error_program2;
// CHECK:      extern const FuseProgram _2_names__C3_A9_program;

// SYMBOLS-DAG: _2_names_a____error_program{{$}}
// SYMBOLS-DAG: _2_names_a____error_program2
// SYMBOLS-DAG: _2_names__C3_A9_program

// A failure leaves files as they were.
// RUN: echo old > %t/kept.o && mkdir %t/kept.h
// RUN: not fuse-opt %t/compiled.mlir --fuse-emit-object=path=%t/kept.o 2>&1 \
// RUN:   | FileCheck %s --check-prefix=WRITE
// RUN: grep -x old %t/kept.o && ls %t | count 5
// WRITE: cannot write '{{.*}}kept.h'

// RUN: not fuse-opt %s --fuse-emit-object=path=%t/kept.o 2>&1 | FileCheck %s --check-prefix=EARLY
// EARLY: run --fuse-compile before --fuse-emit-object

func.func @"a*/\0A#error"() {
  return
}

func.func @"a....error"() {
  return
}

func.func @"\C3\A9"() {
  return
}
