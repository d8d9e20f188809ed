//===- FuseOps.td - The fuse dialect -----------------------*- tablegen -*-===//

#ifndef FUSE_DIALECT_FUSEOPS_TD
#define FUSE_DIALECT_FUSEOPS_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Fuse_Dialect : Dialect {
  let name = "fuse";
  let cppNamespace = "::mlir::fuse";
  let summary = "Row-wise computations that become one kernel each";
  let description = [{
    `fuse.rowwise` holds what one kernel computes. The other ops live in its
    body: two reductions, and the named *idioms* RMSNorm, SiLU and GELU.
    Variants such as a residual add, a weight or a cast are ordinary `arith`
    and `math` ops beside them.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::tensor::TensorDialect"];
}

def Fuse_ReductionKind : I32EnumAttr<"ReductionKind", "row reduction", [
    I32EnumAttrCase<"Add", 0, "add">,
    I32EnumAttrCase<"Maximum", 1, "maximum">,
    I32EnumAttrCase<"Minimum", 2, "minimum">,
    I32EnumAttrCase<"MaxNum", 3, "maxnum">,
    I32EnumAttrCase<"MinNum", 4, "minnum">]> {
  let cppNamespace = "::mlir::fuse";
}

def Fuse_GeluForm : I32EnumAttr<"GeluForm", "form of GELU", [
    I32EnumAttrCase<"Erf", 0, "erf">,
    I32EnumAttrCase<"Tanh", 1, "tanh">]> {
  let cppNamespace = "::mlir::fuse";
}

def Fuse_Float : AnyTypeOf<[F16, BF16, F32, F64]>;

class Fuse_Op<string mnemonic, list<Trait> traits = []>
    : Op<Fuse_Dialect, mnemonic, traits>;

// These ops mean something only relative to their `fuse.rowwise`, so they are
// not speculatable: nothing may hoist them out of it.
class Fuse_BodyOp<string mnemonic, list<Trait> traits = []>
    : Fuse_Op<mnemonic, !listconcat(traits, [
        NoMemoryEffect, SameOperandsAndResultType, HasParent<"RowwiseOp">])>;

def Fuse_RowwiseOp : Fuse_Op<"rowwise", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, SingleBlock,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                              ["reifyResultShapes"]>]> {
  let summary = "A scalar computation over rows, with reductions";
  let description = [{
    Like `linalg.generic`, the op runs its body at each point of an iteration
    space, reading one element of each input. The last `row_rank` loops span a
    *row*. The body may reduce along the row and use the result
    (`fuse.row_reduce`, `fuse.rms_norm`), and may sum over all rows
    (`fuse.column_sum`). So each value is uniform, per row, per column or per
    element.

    Constraints:

    - Operands are all ranked tensors or all strided memrefs, of integers or
      floats. There is at least one output.
    - Each indexing map is a projected permutation, in which a dimension of
      size 1 may be indexed by 0. Each loop indexes some operand, and operands
      agree on its size.
    - The body has one argument for each input. Outputs are never read.
    - The body holds scalar elementwise `arith` and `math` ops, and the ops of
      this dialect. It may use scalars defined above it.
    - An output is indexed by all loops, by those outside the row, or by those
      inside it; loops of static size 1 may be left out. Its value varies along
      no other loop.
    - The map of an output may hold one symbol. It indexes a static *parts*
      dimension, and the body yields one value for each part, in order.
    - What depends on a `fuse.column_sum` is per column, and is not reduced.

    ```mlir
    %y = fuse.rowwise row_rank = 1
        maps = [affine_map<(r, c) -> (r, c)>, affine_map<(r, c) -> (c)>,
                affine_map<(r, c) -> (r, c)>]
        ins(%x, %w : tensor<8x64xf32>, tensor<64xf32>)
        outs(%init : tensor<8x64xf32>) {
    ^bb0(%a: f32, %g: f32):
      %eps = arith.constant 1.0e-6 : f32
      %n, %inverse_root = fuse.rms_norm %a, %eps : f32
      %o = arith.mulf %n, %g : f32
      fuse.yield %o : f32
    } -> tensor<8x64xf32>
    ```
  }];

  let arguments = (ins Variadic<AnyShaped>:$inputs,
                       Variadic<AnyShaped>:$outputs,
                       AffineMapArrayAttr:$indexing_maps,
                       I64Attr:$row_rank);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);

  let assemblyFormat = [{
    `row_rank` `=` $row_rank `maps` `=` $indexing_maps
    (`ins` `(` $inputs^ `:` type($inputs) `)`)?
    `outs` `(` $outputs `:` type($outputs) `)`
    attr-dict-with-keyword $region (`->` type($results)^)?
  }];

  let builders = [
    // Creates the body block, with its arguments and without a terminator.
    OpBuilder<(ins "::mlir::ValueRange":$inputs, "::mlir::ValueRange":$outputs,
                   "::llvm::ArrayRef<::mlir::AffineMap>":$indexingMaps,
                   "int64_t":$rowRank)>
  ];

  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }

    ::mlir::AffineMap getIndexingMap(::mlir::OpOperand &operand);
    unsigned getNumLoops();
    /// The loops outside the row, which come first.
    unsigned getNumOuterLoops() { return getNumLoops() - getRowRank(); }
    /// Each loop's size, or `ShapedType::kDynamic`.
    ::llvm::SmallVector<int64_t> getStaticLoopSizes();
    /// Each loop's size, read from the first operand that has it.
    ::llvm::SmallVector<::mlir::OpFoldResult>
    createLoopSizes(::mlir::OpBuilder &builder);
    /// The dimension of `output` that holds its parts, if it has any.
    std::optional<unsigned> getPartsDim(::mlir::OpOperand &output);
    /// The values that the body yields for `output`, one for each part.
    ::mlir::OperandRange getYieldedValues(::mlir::OpOperand &output);
  }];

  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def Fuse_YieldOp : Fuse_Op<"yield", [Pure, ReturnLike, Terminator,
                                     HasParent<"RowwiseOp">]> {
  let summary = "Gives one value for each part of each output";
  let description = [{
    Ends the body of a `fuse.rowwise`. Each value has its output's element type.
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "$values attr-dict `:` type($values)";
}

def Fuse_RowReduceOp : Fuse_BodyOp<"row_reduce"> {
  let summary = "Reduces a value along the row";
  let description = [{
    The result is per row. A sum accumulates in f32 (f64 stays f64), in an
    order fixed by the schedule, and is rounded once. `maximum` and `minimum`
    propagate NaN; `maxnum` and `minnum` skip it. An empty row gives the
    identity: 0, an infinity, or NaN for the last two.

    ```mlir
    %sum = fuse.row_reduce add %x : f32
    ```
  }];
  let arguments = (ins Fuse_ReductionKind:$kind, Fuse_Float:$input);
  let results = (outs Fuse_Float:$result);
  let assemblyFormat = "$kind $input attr-dict `:` type($result)";
}

def Fuse_ColumnSumOp : Fuse_BodyOp<"column_sum"> {
  let summary = "Sums a value over all rows";
  let description = [{
    The result is per column, as a weight's gradient is. The sum accumulates in
    f32 (f64 stays f64), in a fixed order without atomics, and is rounded once.

    ```mlir
    %dw = fuse.column_sum %product : f32
    ```
  }];
  let arguments = (ins Fuse_Float:$input);
  let results = (outs Fuse_Float:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Fuse_RmsNormOp : Fuse_BodyOp<"rms_norm"> {
  let summary = "Divides a row by its root mean square";
  let description = [{
    ```
    inverse_root = rsqrt(sum(input * input) * mean_scale + epsilon)
    normalized   = input * inverse_root
    ```

    `mean_scale` defaults to one over the row's length. It is given where the
    source used a rounded constant. The formula is evaluated in f32 (f64 stays
    f64), and each result is rounded once. `epsilon` is uniform or per row.

    ```mlir
    %n, %inverse_root = fuse.rms_norm %x, %eps : f32
    ```
  }];
  let arguments = (ins Fuse_Float:$input, Fuse_Float:$epsilon,
                       OptionalAttr<F64Attr>:$mean_scale);
  let results = (outs Fuse_Float:$normalized, Fuse_Float:$inverse_root);
  let assemblyFormat = "$input `,` $epsilon attr-dict `:` type($input)";
}

def Fuse_SiluOp : Fuse_BodyOp<"silu"> {
  let summary = "The SiLU activation";
  let description = [{
    `input / (1 + exp(-input))`, evaluated in f32 (f64 stays f64) and rounded
    once.

    ```mlir
    %y = fuse.silu %x : bf16
    ```
  }];
  let arguments = (ins Fuse_Float:$input);
  let results = (outs Fuse_Float:$result);
  let assemblyFormat = "$input attr-dict `:` type($result)";
}

def Fuse_GeluOp : Fuse_BodyOp<"gelu"> {
  let summary = "The GELU activation";
  let description = [{
    ```
    erf:   0.5 * x * (1 + erf(scale * x))
    tanh:  0.5 * x * (1 + tanh(scale * (x + cubic * x^3)))
    ```

    The constants are those of the source. They default to the textbook's:
    `scale` is sqrt(1/2) for `erf` and sqrt(2/pi) for `tanh`, and `cubic`, which
    only `tanh` takes, is 0.044715. The formula is evaluated in f32 (f64 stays
    f64) and rounded once.

    ```mlir
    %y = fuse.gelu tanh %x {scale = 0.796875} : bf16
    ```
  }];
  let arguments = (ins Fuse_GeluForm:$form, Fuse_Float:$input,
                       OptionalAttr<F64Attr>:$scale,
                       OptionalAttr<F64Attr>:$cubic);
  let results = (outs Fuse_Float:$result);
  let assemblyFormat = "$form $input attr-dict `:` type($result)";
  let hasVerifier = 1;
}

#endif // FUSE_DIALECT_FUSEOPS_TD
