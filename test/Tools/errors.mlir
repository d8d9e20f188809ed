// DEFINE: %{run} = not fuse-run %s --device cpu

// RUN: echo 'func.func @main( {' | not fuse-run --device cpu 2>&1 | FileCheck %s --check-prefix=MALFORMED
// MALFORMED: <stdin>:1:{{[0-9]+}}: error: expected
// MALFORMED: error: '<stdin>' is not valid MLIR

// RUN: not fuse-run %t.missing 2>&1 | FileCheck %s --check-prefix=MISSING
// MISSING: error: cannot read '{{.*}}.missing': No such file or directory

// RUN: %{run} 2>&1 | FileCheck %s --check-prefix=AMBIGUOUS
// AMBIGUOUS: error: there is no function 'main'{{.*}}'add', 'guarded', 'outer'

// RUN: %{run} --function sub 2>&1 | FileCheck %s --check-prefix=FUNCTION
// FUNCTION: error: there is no function 'sub'

// RUN: not fuse-run %s --function add --device tpu:0 2>&1 | FileCheck %s --check-prefix=DEVICE
// DEVICE: error: unknown device 'tpu:0'; expected cpu, cuda:N, hip:N or sim:CHIP

// RUN: not fuse-run %s --function add --device sim:sm_999 2>&1 | FileCheck %s --check-prefix=CHIP
// CHIP: error: {{.*}}sm_999

// Without the driver the message names its library, and with it the device.
// RUN: not fuse-run %s --function add --device cuda:63 2>&1 | FileCheck %s --check-prefix=CUDA
// CUDA: error: {{.*(libcuda.so.1|cuda:63|cuInit)}}
// RUN: not fuse-run %s --function add --device hip:63 2>&1 | FileCheck %s --check-prefix=HIP
// HIP: error: {{.*(libamdhip64|hip:63|hipInit|hipGetDeviceCount)}}

// RUN: %{run} --function add --input 8x5 2>&1 | FileCheck %s --check-prefix=SHAPE
// SHAPE: error: input 0 ('8x5'): its shape is 8x5, but the argument is ?x4xf32

// RUN: %{run} --function add --input 8x4 --input 9x4 2>&1 | FileCheck %s --check-prefix=DISAGREE
// DISAGREE: error: dimension 0 of argument 1 must equal dimension 0 of argument 0

// RUN: %{run} --function add --input 8xx4 2>&1 | FileCheck %s --check-prefix=SYNTAX
// SYNTAX: error: input 0 ('8xx4'): '' is not a size; write a shape as 8x4096

// RUN: %{run} --function add --input 8x4=two 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: input 0 ('8x4=two'): 'two' is not a number

// RUN: %{run} --function add --input 1x4 --input 1x4 --input 1x4 2>&1 | FileCheck %s --check-prefix=INPUTS
// INPUTS: error: there are 3 inputs, but 'add' takes 2

// RUN: %{run} --function add --output %t.0 --output %t.1 2>&1 | FileCheck %s --check-prefix=OUTPUTS
// OUTPUTS: error: there are 2 outputs, but 'add' gives 1

// RUN: %{run} --function add --schedule warp:9 2>&1 | FileCheck %s --check-prefix=SCHEDULE
// SCHEDULE: error: {{.*}}warp

// RUN: %{run} --function add --input 10000000000000x4 2>&1 | FileCheck %s --check-prefix=BIG
// RUN: %{run} --function add --input 9000000000000000000x4 2>&1 | FileCheck %s --check-prefix=BIG
// RUN: %{run} --function outer --input 10000000 2>&1 | FileCheck %s --check-prefix=BIG
// BIG: error: {{(input|result) 0.*}} is too big

// RUN: %{run} --function guarded --input =-1 2>&1 | FileCheck %s --check-prefix=ASSERT
// ASSERT: error: {{.*}}the count is negative

func.func @add(%a: tensor<?x4xf32>, %b: tensor<?x4xf32>) -> tensor<?x4xf32> {
  %sum = linalg.add ins(%a, %b : tensor<?x4xf32>, tensor<?x4xf32>)
                    outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
  return %sum : tensor<?x4xf32>
}

func.func @guarded(%count: i32, %x: tensor<4xf32>) -> tensor<4xf32> {
  %zero = arith.constant 0 : i32
  %ok = arith.cmpi sge, %count, %zero : i32
  cf.assert %ok, "the count is negative"
  return %x : tensor<4xf32>
}

func.func @outer(%x: tensor<?xf32>) -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %init = tensor.empty(%n, %n) : tensor<?x?xf32>
  %y = linalg.broadcast ins(%x : tensor<?xf32>) outs(%init : tensor<?x?xf32>) dimensions = [0]
  return %y : tensor<?x?xf32>
}
