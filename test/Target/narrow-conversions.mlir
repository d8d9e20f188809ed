// Each chip converts the types that it has instructions for, and no others.

// DEFINE: %{type} =
// DEFINE: %{target} =
// DEFINE: %{list} = rm -rf %t && sed s/NARROW/%{type}/ %s | fuse-opt -o /dev/null \
// DEFINE:   --fuse-isolate --fuse-operators --fuse-pack-fp4 --fuse-bufferize --fuse-to-native-abi \
// DEFINE:   --fuse-assign-targets='target=%{target}' --fuse-schedule --fuse-emit-kernels \
// DEFINE:   --fuse-plan-workspace --fuse-legalize-kernels --fuse-kernels-to-llvm \
// DEFINE:   --fuse-kernels-to-binary=dump=%t && cat %t/*_0.*

// SOFTWARE-NOT: {{e2m1x2|e4m3x2|e5m2x2|_fp8|_bf8|_fp4|sm_[0-9]+a}}
//     SOFTWARE: {{ret;|s_endpgm}}
// SOFTWARE-NOT: {{e2m1x2|e4m3x2|e5m2x2|_fp8|_bf8|_fp4}}

// REDEFINE: %{type} = f8E4M3FN
// REDEFINE: %{target} = sm_90
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e4m3x2 -DCHIP=sm_90
// REDEFINE: %{target} = gfx950
// RUN: %{list} | FileCheck %s --check-prefix=AMD -DTYPE=fp8
// REDEFINE: %{target} = gfx1200
// RUN: %{list} | FileCheck %s --check-prefix=AMD -DTYPE=fp8
// REDEFINE: %{target} = gfx942
// RUN: %{list} | FileCheck %s --check-prefix=SOFTWARE

// REDEFINE: %{type} = f8E4M3FNUZ
// RUN: %{list} | FileCheck %s --check-prefix=AMD -DTYPE=fp8
// REDEFINE: %{type} = f8E5M2FNUZ
// RUN: %{list} | FileCheck %s --check-prefix=AMD -DTYPE=bf8
// REDEFINE: %{target} = gfx950
// RUN: %{list} | FileCheck %s --check-prefix=SOFTWARE
// REDEFINE: %{target} = sm_90
// RUN: %{list} | FileCheck %s --check-prefix=SOFTWARE

// REDEFINE: %{type} = f8E5M2
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e5m2x2 -DCHIP=sm_90
// REDEFINE: %{target} = gfx950
// RUN: %{list} | FileCheck %s --check-prefix=AMD -DTYPE=bf8

// REDEFINE: %{type} = f4E2M1FN
// RUN: %{list} | FileCheck %s --check-prefix=AMD-FP4
// REDEFINE: %{target} = sm_100 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e2m1x2 -DCHIP=sm_100a
// REDEFINE: %{target} = sm_103 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e2m1x2 -DCHIP=sm_103a
// REDEFINE: %{target} = sm_110 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e2m1x2 -DCHIP=sm_110a
// REDEFINE: %{target} = sm_120 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e2m1x2 -DCHIP=sm_120a
// REDEFINE: %{target} = sm_121 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=PTX -DTYPE=e2m1x2 -DCHIP=sm_121a
// Stored code must run on newer chips too, and an unknown chip may have none of these.
// REDEFINE: %{target} = sm_100
// RUN: %{list} | FileCheck %s --check-prefix=SOFTWARE
// REDEFINE: %{target} = sm_130 use=jit
// RUN: %{list} | FileCheck %s --check-prefix=SOFTWARE

//     PTX: .target [[CHIP]]{{$}}
//     PTX: cvt.rn.f16x2.[[TYPE]]
//     PTX: cvt.rn.satfinite.[[TYPE]].f32
//     AMD: v_cvt_pk_f32_[[TYPE]]
//     AMD: v_cvt_pk_[[TYPE]]_f32
// AMD-FP4: v_cvt_scalef32_pk_f32_fp4
// AMD-FP4: v_cvt_scalef32_pk_fp4_f32

!narrow = tensor<4096x4096xNARROW>
!wide = tensor<4096x4096xf32>

func.func @main(%x: !narrow, %scale: !wide) -> !narrow {
  %wide = arith.extf %x : !narrow to !wide
  %scaled = arith.mulf %wide, %scale : !wide
  %y = arith.truncf %scaled : !wide to !narrow
  return %y : !narrow
}
