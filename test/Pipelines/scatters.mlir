// A kernel writes its rows where indices say, into a tensor that is both argument and result.

// RUN: fuse-opt %s --fuse-operators | FileCheck %s
// RUN: fuse-opt %s --fuse-operators=scope=idioms | FileCheck %s --check-prefix=REFUSED --implicit-check-not=fuse. --implicit-check-not=linalg.generic
// RUN: fuse-opt %s --fuse-operators --fuse-decompose | mlir-opt | FileCheck %s --check-prefix=REFUSED --implicit-check-not=fuse.
// REFUSED-COUNT-6: scf.forall (

// RUN: fuse-opt %s --fuse-operators --print-fusions -o /dev/null 2>&1 | FileCheck %s --check-prefix=WHY
// WHY: @half_rows {{.*}} not fused: its iterations do not take each row of the updates once, and whole

// The slots are 3 apart from `start` on, so any of them may be out of range.
// DEFINE: %{run} = env FUSE_LOG_LAUNCHES=1 fuse-run %s --check --input random --input random
// RUN: for device in cpu sim:sm_90 sim:gfx942; do for start in -99 -1 2 7 2147483640; do \
// RUN:   %{run} --input =$start --device $device --function rows --test-layout=r0:alias=1 2>&1 | FileCheck %s --check-prefix=ONE || exit; done; done
// ONE: mlir-fuse: rowwise_
// ONE-NOT: mlir-fuse:
// ONE: passed
// RUN: %{run} --input =7 --device sim:sm_90 --function rows --schedule vector:4,per_thread:1,threads:16,rows:2,blocks:1,pipelined:1
// RUN: for name in rows after_a_column_maximum half_rows; do %{run} --input =7 --device sim:sm_90 --function $name || exit; done
// RUN: %{run} --input =2 --input random --device sim:sm_90 --function twice
// RUN: fuse-opt %s --fuse-compile='target=sm_80,gfx942 function=rows' -o /dev/null
// RUN: fuse-opt %s --fuse-operators --fuse-decompose | fuse-run - --check --function rows --input random --input random --input =7

// The host does not wait for the slots: `FuseCall::readBack` is the third word of the first argument.
// RUN: fuse-opt %s --fuse-compile='target=cpu function=rows' | not grep -F 'getelementptr %%arg0[2]'

// The benchmark counts the rows, and not the cache.
// RUN: fuse-run %s --function rows --device cpu --benchmark | FileCheck %s --check-prefix=TIME
// TIME: time of kernel 0 {{.*}} 0.002 MB

!rows = tensor<3x64xf32>
!cache = tensor<10x64xf32>

// CHECK-DAG: #[[SLOT:.*]] = affine_map<(d0, d1)[s0, s1] -> (s1, d1)>
// CHECK: func @rows
// CHECK: fuse.rowwise {{.*}}#[[SLOT]]] {{.*}} outs(%arg1 : tensor<10x64xf32>)
// CHECK: fuse.place scatter
// CHECK-NOT: scf.forall
func.func @rows(%x: !rows, %cache: !cache, %start: i32) -> !cache {
  %steps = arith.constant dense<[0, 3, 6]> : tensor<3xi32>
  %starts = linalg.fill ins(%start : i32) outs(%steps : tensor<3xi32>) -> tensor<3xi32>
  %slots = arith.addi %steps, %starts : tensor<3xi32>
  %y = math.tanh %x : !rows
  %new = scf.forall (%i) in (3) shared_outs(%shared = %cache) -> (!cache) {
    %none = arith.constant 0 : index
    %last = arith.constant 9 : index
    %whole = arith.constant 64 : index
    %number = tensor.extract %slots[%i] : tensor<3xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %fits = arith.cmpi eq, %slot, %wanted : index
    %length = arith.select %fits, %whole, %none : index
    %row = tensor.extract_slice %y[%i, 0] [1, %length] [1, 1] : !rows to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 0] [1, %length] [1, 1] : tensor<?xf32> into !cache
    }
  }
  return %new : !cache
}

// CHECK-LABEL: func @after_a_column_maximum
// CHECK: fuse.place scatter
func.func @after_a_column_maximum(%x: !rows, %cache: !cache, %start: i32) -> !cache {
  %steps = arith.constant dense<[0, 3, 6]> : tensor<3xi32>
  %starts = linalg.fill ins(%start : i32) outs(%steps : tensor<3xi32>) -> tensor<3xi32>
  %slots = arith.addi %steps, %starts : tensor<3xi32>
  %zeros = arith.constant dense<0.0> : tensor<64xf32>
  %most = linalg.reduce { arith.maximumf } ins(%x : !rows) outs(%zeros : tensor<64xf32>) dimensions = [0]
  %spread = linalg.broadcast ins(%most : tensor<64xf32>) outs(%x : !rows) dimensions = [0]
  %y = arith.subf %x, %spread : !rows
  %new = scf.forall (%i) in (3) shared_outs(%shared = %cache) -> (!cache) {
    %none = arith.constant 0 : index
    %last = arith.constant 9 : index
    %whole = arith.constant 64 : index
    %number = tensor.extract %slots[%i] : tensor<3xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %fits = arith.cmpi eq, %slot, %wanted : index
    %length = arith.select %fits, %whole, %none : index
    %row = tensor.extract_slice %y[%i, 0] [1, %length] [1, 1] : !rows to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 0] [1, %length] [1, 1] : tensor<?xf32> into !cache
    }
  }
  return %new : !cache
}

// CHECK-LABEL: func @twice
// CHECK: %[[PLACED:.*]] = fuse.place scatter
// CHECK: fuse.yield %[[PLACED]], %[[PLACED]]
func.func @twice(%x: !rows, %cache: !cache, %start: i32, %other: !cache) -> (!cache, !cache) {
  %steps = arith.constant dense<[0, 3, 6]> : tensor<3xi32>
  %starts = linalg.fill ins(%start : i32) outs(%steps : tensor<3xi32>) -> tensor<3xi32>
  %slots = arith.addi %steps, %starts : tensor<3xi32>
  %y = math.tanh %x : !rows
  %new = scf.forall (%i) in (3) shared_outs(%shared = %cache) -> (!cache) {
    %none = arith.constant 0 : index
    %last = arith.constant 9 : index
    %whole = arith.constant 64 : index
    %number = tensor.extract %slots[%i] : tensor<3xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %fits = arith.cmpi eq, %slot, %wanted : index
    %length = arith.select %fits, %whole, %none : index
    %row = tensor.extract_slice %y[%i, 0] [1, %length] [1, 1] : !rows to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 0] [1, %length] [1, 1] : tensor<?xf32> into !cache
    }
  }
  %again = scf.forall (%i) in (3) shared_outs(%shared = %other) -> (!cache) {
    %none = arith.constant 0 : index
    %last = arith.constant 9 : index
    %whole = arith.constant 64 : index
    %number = tensor.extract %slots[%i] : tensor<3xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %fits = arith.cmpi eq, %slot, %wanted : index
    %length = arith.select %fits, %whole, %none : index
    %row = tensor.extract_slice %y[%i, 0] [1, %length] [1, 1] : !rows to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 0] [1, %length] [1, 1] : tensor<?xf32> into !cache
    }
  }
  return %new, %again : !cache, !cache
}

// CHECK-LABEL: func @half_rows
// CHECK-NOT: fuse.place
// CHECK: scf.forall
func.func @half_rows(%x: !rows, %cache: !cache, %start: i32) -> !cache {
  %steps = arith.constant dense<[0, 3, 6]> : tensor<3xi32>
  %starts = linalg.fill ins(%start : i32) outs(%steps : tensor<3xi32>) -> tensor<3xi32>
  %slots = arith.addi %steps, %starts : tensor<3xi32>
  %y = math.tanh %x : !rows
  %new = scf.forall (%i) in (3) shared_outs(%shared = %cache) -> (!cache) {
    %none = arith.constant 0 : index
    %last = arith.constant 9 : index
    %whole = arith.constant 32 : index
    %number = tensor.extract %slots[%i] : tensor<3xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %fits = arith.cmpi eq, %slot, %wanted : index
    %length = arith.select %fits, %whole, %none : index
    %row = tensor.extract_slice %y[%i, 0] [1, %length] [1, 1] : !rows to tensor<?xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 32] [1, %length] [1, 1] : tensor<?xf32> into !cache
    }
  }
  return %new : !cache
}

// Its one row is two parts, so the kernel has no loop of its own.
// RUN: fuse-run %s --check --function a_single_pair --device sim:sm_90 --input random --input random --input =4
// CHECK: func @a_single_pair
// CHECK-COUNT-2: fuse.place scatter
// CHECK-NOT: scf.forall
func.func @a_single_pair(%x: tensor<1x1xf32>, %cache: tensor<10x2xf32>, %slots: tensor<1xi32>) -> tensor<10x2xf32> {
  %low = math.tanh %x : tensor<1x1xf32>
  %high = arith.negf %x : tensor<1x1xf32>
  %y = tensor.concat dim(1) %low, %high : (tensor<1x1xf32>, tensor<1x1xf32>) -> tensor<1x2xf32>
  %new = scf.forall (%i) in (1) shared_outs(%shared = %cache) -> (tensor<10x2xf32>) {
    %last = arith.constant 9 : index
    %number = tensor.extract %slots[%i] : tensor<1xi32>
    %wanted = arith.index_cast %number : i32 to index
    %slot = arith.minui %wanted, %last : index
    %row = tensor.extract_slice %y[%i, 0] [1, 2] [1, 1] : tensor<1x2xf32> to tensor<1x2xf32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %row into %shared[%slot, 0] [1, 2] [1, 1] : tensor<1x2xf32> into tensor<10x2xf32>
    }
  }
  return %new : tensor<10x2xf32>
}
