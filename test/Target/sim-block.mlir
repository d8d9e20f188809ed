// Each block sums 128 of 200 numbers. Every other run takes away one thing that
// the kernel needs.

// DEFINE: %{run} = fuse-target-test --target=sim:sm_90 --blocks=2 2>&1
// RUN: %{run} %s | FileCheck %s
// CHECK: [8128, 11772]

// RUN: sed '/after the stores/d' %s | not %{run} | FileCheck %s --check-prefix=EARLY
// EARLY: simulated kernel 'sum': thread {{[0-9]+}} of block 0 reads element {{[0-3]}} of shared array 0, which {{nothing has written|thread [0-9]+ wrote with no barrier in between}}

// RUN: sed '/after the loads/d' %s | not %{run} | FileCheck %s --check-prefix=OVERWRITE
// OVERWRITE: writes element 0 of shared array 0, which thread {{[0-9]+}} read with no barrier in between

// RUN: sed 's/scf.if %%isLeader/scf.if %%true/' %s | not %{run} | FileCheck %s --check-prefix=WRITERS
// WRITERS: writes element 0 of shared array 0, which thread {{[0-9]+}} wrote with no barrier in between

// RUN: sed 's/scf.if %%isLeader/scf.if %%isFirst/' %s | not %{run} | FileCheck %s --check-prefix=UNWRITTEN
// UNWRITTEN: reads element 1 of shared array 0, which nothing has written

// RUN: sed 's/memref<4xi32/memref<3xi32/' %s | not %{run} | FileCheck %s --check-prefix=SHARED
// SHARED: writes element 3 of shared array 0, out of bounds: the array has 3

// RUN: sed 's/scf.if %%isInside/scf.if %%true/' %s | not %{run} | FileCheck %s --check-prefix=TAIL
// TAIL: thread 72 of block 1 reads 4 bytes at offset 800 of argument 0, out of bounds: it has 800 bytes

// RUN: sed 's/alignment = 4/alignment = 8/' %s | not %{run} | FileCheck %s --check-prefix=ALIGNMENT
// ALIGNMENT: thread 1 of block 0 reads 4 bytes at offset 4 of argument 0, which is not aligned to 8 bytes

// RUN: sed 's/ {test.result}//' %s | not %{run} | FileCheck %s --check-prefix=READONLY
// READONLY: writes 4 bytes at offset 0 of argument 1, which is read-only

// RUN: sed '/test.await_previous/d' %s | not %{run} | FileCheck %s --check-prefix=PREVIOUS
// PREVIOUS: thread 0 of block 0 reads 4 bytes at offset 0 of argument 0 before it has waited for the previous kernel

// RUN: sed 's|// last||' %s | not %{run} | FileCheck %s --check-prefix=DEADLOCK
// DEADLOCK: deadlock: thread 0 of block 0 waits at a barrier, while thread 1 of block 0 has returned

// A mask of 32 is beyond a subgroup of 32 lanes, and within one of 64.
// RUN: sed 's/n = 16/n = 32/' %s > %t
// RUN: not %{run} %t | FileCheck %s --check-prefix=LANES
// RUN: not fuse-target-test --target=sim:gfx1100 %t 2>&1 | FileCheck %s --check-prefix=LANES
// RUN: fuse-target-test --target=sim:gfx942 %t | FileCheck %s --check-prefix=WIDE
// LANES: shuffles with lane {{[3-6][0-9]}} of a subgroup of 32
// WIDE: [7104, -1]

gpu.module @module {
  gpu.func @sum(%in: memref<200xi32>, %out: memref<2xi32> {test.result})
      workgroup(%partial: memref<4xi32, #gpu.address_space<workgroup>>) kernel
      attributes {known_block_size = array<i32: 128, 1, 1>, fuse.dependent_launch} {
    %true = arith.constant true
    %zero = arith.constant 0 : i32
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %c32 = arith.constant 32 : index
    %c200 = arith.constant 200 : index
    %thread = gpu.thread_id x
    %block = gpu.block_id x
    %size = gpu.block_dim x
    %first = arith.muli %block, %size : index
    %i = arith.addi %first, %thread : index
    "test.await_previous"() : () -> ()

    %isInside = arith.cmpi ult, %i, %c200 : index
    %x = scf.if %isInside -> i32 {
      %loaded = memref.load %in[%i] {alignment = 4} : memref<200xi32>
      scf.yield %loaded : i32
    } else {
      scf.yield %zero : i32
    }
    %x1 = "test.shuffle"(%x) {n = 1} : (i32) -> i32
    %s1 = arith.addi %x, %x1 : i32
    %x2 = "test.shuffle"(%s1) {n = 2} : (i32) -> i32
    %s2 = arith.addi %s1, %x2 : i32
    %x4 = "test.shuffle"(%s2) {n = 4} : (i32) -> i32
    %s4 = arith.addi %s2, %x4 : i32
    %x8 = "test.shuffle"(%s4) {n = 8} : (i32) -> i32
    %s8 = arith.addi %s4, %x8 : i32
    %x16 = "test.shuffle"(%s8) {n = 16} : (i32) -> i32
    %s16 = arith.addi %s8, %x16 : i32

    %lane = arith.remui %thread, %c32 : index
    %subgroup = arith.divui %thread, %c32 : index
    %isLeader = arith.cmpi eq, %lane, %c0 : index
    %isFirst = arith.cmpi eq, %thread, %c0 : index
    scf.if %isLeader {
      memref.store %s16, %partial[%subgroup] : memref<4xi32, #gpu.address_space<workgroup>>
    }
    "test.barrier"() : () -> () // after the stores
    %total = scf.for %j = %c0 to %c4 step %c1 iter_args(%sum = %zero) -> i32 {
      %part = memref.load %partial[%j] : memref<4xi32, #gpu.address_space<workgroup>>
      %next = arith.addi %sum, %part : i32
      scf.yield %next : i32
    }
    "test.barrier"() : () -> () // after the loads
    scf.if %isFirst {
      memref.store %zero, %partial[%c0] : memref<4xi32, #gpu.address_space<workgroup>>
      memref.store %total, %out[%block] : memref<2xi32>
      // last "test.barrier"() : () -> ()
    }
    gpu.return
  }
}
