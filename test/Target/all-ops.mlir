// Every op compiles, for the oldest chip too, and needs no symbol but those of
// libdevice or libm. The host runs the kernel, which the loader would refuse if
// anything were missing.

// RUN: fuse-target-test --target=cpu %s | FileCheck %s
// RUN: sed s/bf16/f16/ %s | fuse-target-test --target=sim:sm_90 | FileCheck %s
// RUN: sed s/bf16/f64/ %s | fuse-target-test --target=cpu | FileCheck %s
// CHECK: [{{-?[0-9]+}}, {{.*}}]

// DEFINE: %{ptx} = env FUSE_PTXAS= fuse-target-test --emit=code
// DEFINE: %{check} = FileCheck %s --check-prefix=PTX --implicit-check-not=.extern
// RUN: %{ptx} --target=sm_60 %s | %{check}
// RUN: %{ptx} --target=sm_80 %s | %{check}
// RUN: sed s/bf16/f16/ %s | %{ptx} --target=sm_75 | %{check}
// RUN: sed s/bf16/f8E5M2/ %s | %{ptx} --target=sm_89 | %{check}
// RUN: sed s/bf16/f64/ %s | %{ptx} --target=sm_120 | %{check}
// PTX: .entry kernel(

!real = vector<2xbf16>
!int = vector<2xi32>
!bool = vector<2xi1>

gpu.module @module {
  gpu.func @kernel(%in: memref<2xi32>, %out: memref<2xi32> {test.result})
      kernel attributes {known_block_size = array<i32: 1, 1, 1>} {
    %c0 = arith.constant 0 : index
    %x = vector.load %in[%c0] : memref<2xi32>, !int
    %0 = arith.sitofp %x : !int to !real
    %1 = math.absf %0 : !real
    %2 = math.acos %1 : !real
    %3 = math.acosh %2 : !real
    %4 = math.asin %3 : !real
    %5 = math.asinh %4 : !real
    %6 = math.atan %5 : !real
    %7 = math.atanh %6 : !real
    %8 = math.cbrt %7 : !real
    %9 = math.ceil %8 : !real
    %10 = math.cos %9 : !real
    %11 = math.cosh %10 : !real
    %12 = math.erf %11 : !real
    %13 = math.erfc %12 : !real
    %14 = math.exp %13 : !real
    %15 = math.exp2 %14 : !real
    %16 = math.expm1 %15 : !real
    %17 = math.floor %16 : !real
    %18 = math.log %17 : !real
    %19 = math.log10 %18 : !real
    %20 = math.log1p %19 : !real
    %21 = math.log2 %20 : !real
    %22 = math.round %21 : !real
    %23 = math.roundeven %22 : !real
    %24 = math.rsqrt %23 : !real
    %25 = math.sin %24 : !real
    %26 = math.sinh %25 : !real
    %27 = math.sqrt %26 : !real
    %28 = math.tan %27 : !real
    %29 = math.tanh %28 : !real
    %30 = math.trunc %29 : !real
    %31 = math.atan2 %30, %0 : !real
    %32 = math.copysign %31, %0 : !real
    %33 = math.powf %32, %0 : !real
    %34 = arith.addf %33, %0 : !real
    %35 = arith.subf %34, %0 : !real
    %36 = arith.mulf %35, %0 : !real
    %37 = arith.divf %36, %0 : !real
    %38 = arith.remf %37, %0 : !real
    %39 = arith.maximumf %38, %0 : !real
    %40 = arith.minimumf %39, %0 : !real
    %41 = arith.maxnumf %40, %0 : !real
    %42 = arith.minnumf %41, %0 : !real
    %43 = arith.negf %42 : !real
    %44 = math.fma %43, %0, %0 : !real
    %45 = math.clampf %44 to [%0, %1] : !real
    %sin, %cos = math.sincos %45 : !real
    %46 = arith.addf %sin, %cos : !real
    %isnan = math.isnan %46 : !real
    %47 = arith.select %isnan, %0, %46 : !bool, !real
    %isinf = math.isinf %47 : !real
    %48 = arith.select %isinf, %0, %47 : !bool, !real
    %isfinite = math.isfinite %48 : !real
    %49 = arith.select %isfinite, %0, %48 : !bool, !real
    %isnormal = math.isnormal %49 : !real
    %50 = arith.select %isnormal, %0, %49 : !bool, !real
    %51 = arith.fptosi %50 : !real to !int
    %52 = math.absi %51 : !int
    %53 = math.ctlz %52 : !int
    %54 = math.cttz %53 : !int
    %55 = math.ctpop %54 : !int
    %56 = arith.ceildivsi %55, %51 : !int
    %57 = arith.ceildivui %56, %51 : !int
    %58 = arith.floordivsi %57, %51 : !int
    %59 = arith.remui %58, %51 : !int
    %60 = math.fpowi %50, %59 : !real, !int
    %y = arith.fptoui %60 : !real to !int
    vector.store %y, %out[%c0] : memref<2xi32>, !int
    gpu.return
  }
}
