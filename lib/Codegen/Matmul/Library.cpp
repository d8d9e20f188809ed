//===- Library.cpp - A matmul by the vendor's library ---------------------===//
//
//   %g = memref.alloc, %u = memref.alloc
//   %done = fuse.library_matmul %x, %gate, %g  and  ... %x, %up, %u
//   scf.if %done { fuse.rowwise ins(%g, %u) outs(%y) { the epilogue } }
//
// The library rounds the sums if that is all the epilogue does to them at
// first. If it does nothing else, the library writes the output.
//
//===----------------------------------------------------------------------===//

#include "Codegen/Matmul/Library.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

/// What NVIDIA recommends for cuBLAS from Hopper on.
constexpr int64_t kWorkspaceBytes = 32 << 20;

using Role = SmallVector<Index, 2> Extents::*;
constexpr std::array<Role, 3> kInputRoles = {&Extents::batch, &Extents::row,
                                             &Extents::contracted},
                              kWeightRoles = {&Extents::batch,
                                              &Extents::contracted,
                                              &Extents::column},
                              kResultRoles = {&Extents::batch, &Extents::row,
                                              &Extents::column};

/// What the library is to store of `sum`: its rounding to the type of the
/// factors, if that is its only use, or else itself.
static Value getStored(const Part &part, BlockArgument sum) {
  auto rounding =
      sum.hasOneUse() ? dyn_cast<arith::TruncFOp>(*sum.user_begin()) : nullptr;
  if (rounding && !rounding.getRoundingmodeAttr() &&
      rounding.getType() == part.input.getElementType())
    return rounding;
  return sum;
}

static bool writesOutput(const Part &part) {
  return part.weights.size() == 1 && part.outputs.size() == 1 &&
         part.ins.empty() &&
         part.epilogue->back().getOperand(0) ==
             getStored(part, part.epilogue->getArgument(0));
}

static Condition areMatrices(const Part &part, const Operand &operand,
                             ArrayRef<Role> roles) {
  Condition holds;
  for (Role role : roles)
    holds = holds & haveOneStride(part.sizes.*role, operand.strides.*role);
  return holds;
}

Condition matmul::suitsLibrary(const Problem &problem) {
  Condition holds;
  for (const Part &part : problem.parts) {
    holds = holds & areMatrices(part, part.input, kInputRoles);
    for (const Operand &weight : part.weights)
      holds = holds & areMatrices(part, weight, kWeightRoles);
    if (writesOutput(part))
      holds = holds & areMatrices(part, part.outputs[0], kResultRoles);
  }
  return holds;
}

static Value viewAsMatrices(ImplicitLocOpBuilder &b, const Part &part,
                            const Operand &operand, ArrayRef<Role> roles) {
  SmallVector<Value> sizes, strides;
  for (Role role : roles) {
    ArrayRef<Index> own = operand.strides.*role;
    sizes.push_back(product(part.sizes.*role).materialize(b));
    strides.push_back((own.empty() ? Index(1) : own.back()).materialize(b));
  }
  SmallVector<int64_t> unknown(roles.size(), ShapedType::kDynamic);
  auto layout =
      StridedLayoutAttr::get(b.getContext(), ShapedType::kDynamic, unknown);
  return memref::ReinterpretCastOp::create(
      b, MemRefType::get(unknown, operand.getElementType(), layout),
      operand.buffer, operand.offset, sizes, strides);
}

/// The loops of the outputs, in the order that the sums are stored in.
static SmallVector<unsigned> getResultLoops(MatmulOp op,
                                            const Projection &projection) {
  ByRole<SmallVector<unsigned>> loops = op.getLoops(projection);
  return llvm::to_vector_of<unsigned>(
      llvm::concat<unsigned>(loops.batch, loops.row, loops.column));
}

static Value allocateWorkspace(ImplicitLocOpBuilder &b,
                               const Condition &isAsked) {
  Index bytes = isAsked.select(Index(kWorkspaceBytes), Index(0));
  std::optional<int64_t> known = bytes.getConstant();
  SmallVector<Value> sizes;
  if (!known)
    sizes.push_back(bytes.materialize(b));
  return memref::AllocOp::create(
      b, MemRefType::get({known.value_or(ShapedType::kDynamic)}, b.getI8Type()),
      sizes);
}

static Value allocateSums(ImplicitLocOpBuilder &b, MatmulOp op,
                          const Projection &projection, Type type,
                          const Condition &isAsked) {
  OpOperand &output = projection.outputs.front();
  SmallVector<int64_t> staticSizes = op.getStaticLoopSizes(), shape;
  SmallVector<Value> sizes;
  for (unsigned loop : getResultLoops(op, projection)) {
    shape.push_back(staticSizes[loop]);
    std::optional<unsigned> dim =
        op.getIndexingMap(output).getResultPosition(b.getAffineDimExpr(loop));
    if (ShapedType::isDynamic(shape.back())) {
      Value size = memref::DimOp::create(b, output.get(), *dim);
      sizes.push_back(isAsked.select(Index(b, size), Index(0)).materialize(b));
    }
  }
  return memref::AllocOp::create(b, MemRefType::get(shape, type), sizes);
}

/// `buffer` is what `allocateSums` gave.
static Operand describeSums(ImplicitLocOpBuilder &b, const Part &part,
                            Value buffer) {
  auto view = memref::ExtractStridedMetadataOp::create(b, buffer);
  Operand sums = {view.getBaseBuffer(), Index(0).materialize(b), {}};
  Index stride = 1;
  for (Role role : llvm::reverse(kResultRoles)) {
    sums.strides.*role = {stride};
    stride = stride * product(part.sizes.*role);
  }
  return sums;
}

static void emitEpilogue(ImplicitLocOpBuilder &b, MatmulOp op,
                         const Projection &projection, const Part &part,
                         ArrayRef<Value> sums) {
  SmallVector<unsigned> loops = getResultLoops(op, projection);
  auto numLoops = unsigned(loops.size());
  SmallVector<AffineExpr> renamed(op.getStaticLoopSizes().size(),
                                  b.getAffineConstantExpr(0));
  for (auto [position, loop] : llvm::enumerate(loops))
    renamed[loop] = b.getAffineDimExpr(position);
  SmallVector<Value> inputs(sums), outputs;
  SmallVector<AffineMap> maps(sums.size(), b.getMultiDimIdentityMap(numLoops));
  for (OpOperand &operand :
       llvm::concat<OpOperand>(projection.ins, projection.outputs)) {
    (op.isDpsInit(&operand) ? outputs : inputs).push_back(operand.get());
    maps.push_back(op.getIndexingMap(operand).replaceDimsAndSymbols(
        renamed, {}, numLoops, /*numResultSyms=*/0));
  }
  Block *body =
      RowwiseOp::create(b, inputs, outputs, maps, std::min(numLoops, 1U))
          .getBody();

  IRMapping mapping;
  for (auto [own, argument] :
       llvm::zip_equal(part.epilogue->getArguments(), body->getArguments()))
    mapping.map(own.getArgNumber() < sums.size() ? getStored(part, own) : own,
                argument);
  OpBuilder inside = OpBuilder::atBlockBegin(body);
  for (Operation &nested : *part.epilogue)
    if (nested.getNumResults() != 1 || !mapping.contains(nested.getResult(0)))
      inside.clone(nested, mapping);
}

Value matmul::emitLibraryCalls(ImplicitLocOpBuilder &b, MatmulOp op,
                               const Problem &problem,
                               const Condition &isAsked) {
  Value workspace = allocateWorkspace(b, isAsked);
  SmallVector<Projection> projections = op.getProjections();
  SmallVector<SmallVector<Value>> buffers;
  Value isDone;
  for (auto [projection, part] : llvm::zip(projections, problem.parts)) {
    SmallVector<Value> &sums = buffers.emplace_back();
    Value input = viewAsMatrices(b, part, part.input, kInputRoles);
    for (auto [weight, sum] :
         llvm::zip(part.weights, part.epilogue->getArguments())) {
      Operand result = part.outputs.front();
      if (!writesOutput(part)) {
        Type type = getStored(part, sum).getType();
        sums.push_back(allocateSums(b, op, projection, type, isAsked));
        result = describeSums(b, part, sums.back());
      }
      Value factor = viewAsMatrices(b, part, weight, kWeightRoles);
      Value done = LibraryMatmulOp::create(
          b, input, factor, viewAsMatrices(b, part, result, kResultRoles),
          workspace);
      isDone = isDone ? arith::AndIOp::create(b, isDone, done) : done;
    }
  }
  // Only now, since an output may be an operand that our own kernel would need.
  Condition(b, isDone).guard([&] {
    for (auto [projection, part, sums] :
         llvm::zip(projections, problem.parts, buffers))
      if (!sums.empty())
        emitEpilogue(b, op, projection, part, sums);
  });
  return isDone;
}
