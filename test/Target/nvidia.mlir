// DEFINE: %{ptx} = env FUSE_PTXAS= fuse-target-test --emit=code
// RUN: sed /await_previous/d %s > %t.old
// RUN: %{ptx} --target=sm_80 %t.old | FileCheck %s --check-prefixes=CHECK,SM80 --implicit-check-not=.nc. --implicit-check-not=.extern
// RUN: %{ptx} --target=sm_90 %s | FileCheck %s --check-prefixes=CHECK,NEW -DCHIP=sm_90 --implicit-check-not=.nc. --implicit-check-not=.extern
// RUN: %{ptx} --target=sm_100 %s | FileCheck %s --check-prefixes=CHECK,NEW -DCHIP=sm_100
// A chip that LLVM does not know gets the PTX of an earlier one.
// RUN: %{ptx} --target=sm_130 %s | FileCheck %s --check-prefixes=CHECK,NEW -DCHIP=sm_120

// SM80:      .target sm_80
// NEW:       .target [[CHIP]]
// CHECK:     .entry gate(
// CHECK-DAG: .maxntid 256, 1, 1
// CHECK-DAG: .minnctapersm 4
// CHECK:     prefetch.global.L2
// NEW:       griddepcontrol.launch_dependents;
// NEW:       griddepcontrol.wait;
// CHECK:     ld.global.{{v4.b32|v2.b64}}
// CHECK:     ex2.approx
// Eight quotients are estimated, and one branch guards their slow path.
// CHECK-COUNT-8: rcp.approx.ftz.f32
// CHECK:     bra
// CHECK-COUNT-8: div.rn.f32
// CHECK:     cvt.rn.bf16x2.f32
// SM80:      fma.rn.bf16x2
// NEW:       mul.rn.bf16x2
// NEW:       add.rn.bf16x2
// CHECK:     st.global.{{v4.b32|v2.b64}}
// NEW:       cvt.rn.satfinite.e4m3x2.f32

// Only rounding to fp8 needs more than the PTX of CUDA 12.0.
// RUN: %{ptx} --target=sm_89 %t.old | FileCheck %s --check-prefix=VERSION -DVERSION=8.1
// RUN: %{ptx} --target=sm_90 %s | FileCheck %s --check-prefix=VERSION -DVERSION=8.1
// RUN: sed /%%z/d %t.old | %{ptx} --target=sm_89 | FileCheck %s --check-prefix=VERSION -DVERSION=7.8
// RUN: sed /%%z/d %s | %{ptx} --target=sm_90 | FileCheck %s --check-prefix=VERSION -DVERSION=8.0
// VERSION: .version [[VERSION]]

// RUN: env FUSE_LIBDEVICE=%t.absent not %{ptx} --target=sm_90 %s 2>&1 | FileCheck %s --check-prefix=ABSENT
// ABSENT: error: the kernel needs '__nv_expf' from NVIDIA's libdevice, which is not at FUSE_LIBDEVICE={{.*}}pip install

// RUN: echo > %t.empty.ll
// RUN: env FUSE_LIBDEVICE=%t.empty.ll not %{ptx} --target=sm_90 %s 2>&1 | FileCheck %s --check-prefix=UNRESOLVED
// UNRESOLVED: error: unresolved device symbol '__nv_expf': it is not in '{{.*}}empty.ll'

// RUN: env FUSE_LIBDEVICE=%s not %{ptx} --target=sm_90 %s 2>&1 | FileCheck %s --check-prefix=CORRUPT
// CORRUPT: error: cannot read the device library

// RUN: env FUSE_PTXAS=%t.absent not fuse-target-test --emit=code --target=sm_90 %s 2>&1 | FileCheck %s --check-prefix=NO-PTXAS
// NO-PTXAS: error: cannot run ptxas at '{{.*}}absent'

// RUN: printf '#!/bin/sh\necho "$SAYS"; exit 1\n' > %t.ptxas && chmod +x %t.ptxas
// RUN: env FUSE_PTXAS=%t.ptxas SAYS=broken not fuse-target-test --emit=code --target=sm_90 %s 2>&1 | FileCheck %s --check-prefix=FAILS
// FAILS: error: '{{.*}}ptxas' failed: broken

// A ptxas that is older than the chip leaves the work to the driver.
// RUN: env FUSE_PTXAS=%t.ptxas SAYS="not defined for option 'gpu-name'" fuse-target-test --emit=code --target=sm_90 %s | FileCheck %s --check-prefixes=CHECK,NEW -DCHIP=sm_90

// A kernel that spills is assembled again, unless it asked for its occupancy.
// RUN: printf '#!/bin/sh\necho "Registers are spilled"; echo "$*" > "$4"\n' > %t.ptxas
// RUN: sed /test.annotate/d %s | env FUSE_PTXAS=%t.ptxas fuse-target-test --emit=code --target=sm_90 | FileCheck %s --check-prefix=AGAIN
// RUN: env FUSE_PTXAS=%t.ptxas fuse-target-test --emit=code --target=sm_90 %s | FileCheck %s --check-prefix=ONCE
// AGAIN: --warn-on-spills --minnctapersm=1
// ONCE: --warn-on-spills{{$}}

gpu.module @module {
  gpu.func @gate(%xs: memref<bf16>, %ys: memref<bf16>, %bytes: memref<f8E4M3FN>, %up: bf16)
      kernel attributes {known_block_size = array<i32: 256, 1, 1>} {
    "test.annotate"() {n = 4} : () -> ()
    %one = arith.constant dense<1.0> : vector<8xf32>
    %thread = gpu.thread_id x
    %i = arith.index_cast %thread : index to i64
    %xBase = memref.extract_aligned_pointer_as_index %xs : memref<bf16> -> index
    %yBase = memref.extract_aligned_pointer_as_index %ys : memref<bf16> -> index
    %zBase = memref.extract_aligned_pointer_as_index %bytes : memref<f8E4M3FN> -> index
    %xAddress = arith.index_cast %xBase : index to i64
    %yAddress = arith.index_cast %yBase : index to i64
    %zAddress = arith.index_cast %zBase : index to i64
    %xStart = llvm.inttoptr %xAddress : i64 to !llvm.ptr<1>
    %yStart = llvm.inttoptr %yAddress : i64 to !llvm.ptr<1>
    %zStart = llvm.inttoptr %zAddress : i64 to !llvm.ptr<1>
    %xAt = llvm.getelementptr %xStart[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, vector<4xi32>
    %yAt = llvm.getelementptr %yStart[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, vector<4xi32>
    %zAt = llvm.getelementptr %zStart[%i] : (!llvm.ptr<1>, i64) -> !llvm.ptr<1>, vector<2xi32>
    "test.prefetch"(%xAt) : (!llvm.ptr<1>) -> ()
    "test.start_next"() : () -> ()
    "test.await_previous"() : () -> ()

    %words = llvm.load %xAt {alignment = 16} : !llvm.ptr<1> -> vector<4xi32>
    %x = vector.bitcast %words : vector<4xi32> to vector<8xbf16>
    %wide = arith.extf %x : vector<8xbf16> to vector<8xf32>
    %negated = arith.negf %wide : vector<8xf32>
    %exp = math.exp %negated : vector<8xf32>
    %sum = arith.addf %exp, %one : vector<8xf32>
    %silu = arith.divf %wide, %sum fastmath<fast> : vector<8xf32>
    %narrow = arith.truncf %silu : vector<8xf32> to vector<8xbf16>
    %ups = vector.broadcast %up : bf16 to vector<8xbf16>
    %product = arith.mulf %narrow, %ups fastmath<contract> : vector<8xbf16>
    %y = arith.addf %product, %x fastmath<contract> : vector<8xbf16>
    %yWords = vector.bitcast %y : vector<8xbf16> to vector<4xi32>
    llvm.store %yWords, %yAt {alignment = 16} : vector<4xi32>, !llvm.ptr<1>
    %z = arith.truncf %y : vector<8xbf16> to vector<8xf8E4M3FN>
    %zWords = vector.bitcast %z : vector<8xf8E4M3FN> to vector<2xi32>
    llvm.store %zWords, %zAt {alignment = 8} : vector<2xi32>, !llvm.ptr<1>
    gpu.return
  }
}
