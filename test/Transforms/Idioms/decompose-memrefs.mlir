// RUN: fuse-opt %s --fuse-decompose --verify-diagnostics

#all = affine_map<(c) -> (c)>

func.func @too_late(%x: memref<8xf32>) {
  // expected-error @below {{run --fuse-decompose on an enclosing op, before bufferization}}
  fuse.rowwise row_rank = 1 maps = [#all, #all]
      ins(%x : memref<8xf32>) outs(%x : memref<8xf32>) {
  ^bb0(%a: f32):
    fuse.yield %a : f32
  }
  return
}
