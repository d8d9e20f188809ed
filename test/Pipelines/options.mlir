// RUN: not fuse-opt %s --fuse-compile 2>&1 | FileCheck %s --check-prefix=NONE
// RUN: not fuse-opt %s --fuse-to-gpu 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: needs a target

// RUN: not fuse-opt %s --fuse-compile=target=sm_90,tpu 2>&1 | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: error: {{.*}}'tpu'

// RUN: not fuse-opt %s --fuse-to-gpu=target=cpu 2>&1 | FileCheck %s --check-prefix=HOST
// HOST: needs a GPU, but the target is 'cpu'

// RUN: not fuse-opt %s --fuse-compile='target=cpu function=f' 2>&1 | FileCheck %s --check-prefix=NAME
// NAME: there is no function 'f'; the public functions are 'main'

// RUN: export FUSE_PTXAS=
// RUN: fuse-opt %s --fuse-compile=target=sm_90 | FileCheck %s --check-prefix=EARLY
// RUN: fuse-opt %s --fuse-compile='target=sm_90 dependent-launch=false' | not grep griddepcontrol
// EARLY: griddepcontrol

// TOSA goes through upstream's lowering.
func.func @main(%x: tensor<4x64xf32>, %y: tensor<4x64xf32>) -> tensor<4x64xf32> {
  %sum = tosa.add %x, %y : (tensor<4x64xf32>, tensor<4x64xf32>) -> tensor<4x64xf32>
  %z = tosa.abs %sum : (tensor<4x64xf32>) -> tensor<4x64xf32>
  return %z : tensor<4x64xf32>
}
