// RUN: fuse-opt %s --fuse-compile=target=cpu --split-input-file --verify-diagnostics -o /dev/null

// expected-error @below {{argument 0 of 'takes_buffer' has type 'memref<4xf32>', but must be}}
func.func @takes_buffer(%x: memref<4xf32>) {
  return
}

// -----

// expected-error @below {{result 0 of 'gives_i4' has type 'tensor<4xi4>', but must be}}
func.func @gives_i4() -> tensor<4xi4> {
  %y = arith.constant dense<1> : tensor<4xi4>
  return %y : tensor<4xi4>
}

// -----

func.func @recurses(%x: f32) -> f32 {
  // expected-error @below {{function 'recurses' is part of a recursion}}
  %y = call @recurses(%x) : (f32) -> f32
  return %y : f32
}

// -----

// expected-error @below {{function 'jumps' branches between blocks}}
func.func @jumps() {
  cf.br ^next
^next:
  return
}

// -----

func.func @result_size_is_data(%x: tensor<?xf32>, %size: tensor<index>) -> tensor<?xf32> {
  // expected-error @below {{the shape of result 0 must follow from the arguments' shapes and scalars}}
  %n = tensor.extract %size[] : tensor<index>
  %y = tensor.extract_slice %x[0] [%n] [1] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}

// -----

func.func @temporary_size_is_data(%size: tensor<index>, %init: tensor<f32>) -> tensor<f32> {
  %n = tensor.extract %size[] : tensor<index>
  %two = arith.constant 2.0 : f32
  // expected-error @below {{the shape of this tensor must follow from the arguments' shapes and scalars}}
  %twos = tensor.splat %two[%n] : tensor<?xf32>
  %y = linalg.reduce { arith.mulf } ins(%twos : tensor<?xf32>) outs(%init : tensor<f32>)
      dimensions = [0]
  return %y : tensor<f32>
}

// -----

ml_program.global private mutable @state(dense<0> : tensor<i64>) : tensor<i64>

func.func @keeps_state() -> tensor<i64> {
  // expected-error @below {{'ml_program.global_load' op cannot be compiled}}
  %y = ml_program.global_load @state : tensor<i64>
  return %y : tensor<i64>
}

// -----

func.func private @callback(f32) -> f32

func.func @calls_host_from_kernel(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.map ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) (%a: f32, %unused: f32) {
    // expected-error @below {{'func.call' op cannot be compiled in the body of a kernel}}
    %b = func.call @callback(%a) : (f32) -> f32
    linalg.yield %b : f32
  }
  return %y : tensor<4xf32>
}

// -----

func.func @elided() -> tensor<3xf32> {
  // expected-warning @below {{resource 'weights' has no data, so every call will fail}}
  %y = arith.constant dense_resource<weights> : tensor<3xf32>
  return %y : tensor<3xf32>
}
