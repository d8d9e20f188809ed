//===- Tile.cpp - A block's share of a projection -------------------------===//

#include "Codegen/Matmul/Tile.h"

#include "Codegen/Common/BodyEvaluator.h"
#include "Codegen/Common/Vectors.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::fuse;
using namespace mlir::fuse::matmul;

/// Blocks that read the same weights are neighbours, and so share a cache.
Tile::Tile(ImplicitLocOpBuilder &b, const Problem &problem, const Part &part,
           const Schedule &schedule, const Target &target, const Index &block)
    : b(b), part(part), schedule(schedule), target(target),
      sumType(part.epilogue->getArgument(0).getType()),
      rows(product(part.sizes.row)), columns(product(part.sizes.column)),
      terms(product(part.sizes.contracted)), problem(problem) {
  Index rowTiles = part.countRowTiles(schedule);
  Index columnTiles = part.countColumnTiles(schedule);
  firstRow = block % rowTiles * schedule.getRowsPerBlock();
  Index rest = block / rowTiles;
  bool hasBatch = !part.sizes.batch.empty();
  firstColumn =
      (hasBatch ? rest % columnTiles : rest) * schedule.getColumnsPerBlock();
  batch = hasBatch ? rest / columnTiles : 0;
}

Index Tile::locate(const Operand &operand, const Index &row,
                   const Index &column) {
  const Extents &sizes = part.sizes, &strides = operand.strides;
  Index offset = linearize(batch, sizes.batch, strides.batch);
  offset = offset + linearize(row, sizes.row, strides.row);
  return offset + linearize(column, sizes.column, strides.column);
}

Index Tile::locateRow(const Index &row) {
  return locate(part.input, min(row, rows - 1), 0);
}

Index Tile::locateColumn(const Operand &weight, const Index &column) {
  return locate(weight, 0, min(column, columns - 1));
}

Index Tile::locateTerm(const Operand &factor, const Index &term) {
  ArrayRef<Index> strides = factor.strides.contracted;
  if (schedule.isStrided || strides.empty())
    return linearize(term, part.sizes.contracted, strides);
  // The launcher has tested these strides.
  bool isDense =
      !schedule.isAcross || (&factor == &part.input && !schedule.isForCpu());
  return isDense ? term : term * strides.back();
}

static Type getBitsType(const Operand &operand, int64_t width = 1) {
  return withWidth(IntegerType::get(operand.buffer.getContext(),
                                    8 * operand.getElementBytes()),
                   width);
}

Value Tile::getPointer(const Operand &operand, const Index &offset) {
  auto toI64 = [&](Value index) -> Value {
    return arith::IndexCastOp::create(b, b.getI64Type(), index);
  };
  Type type = b.getType<LLVM::LLVMPointerType>(target.getGlobalAddressSpace());
  Value pointer = LLVM::IntToPtrOp::create(
      b, type,
      toI64(memref::ExtractAlignedPointerAsIndexOp::create(b, operand.buffer)));
  for (Value count : {operand.offset, offset.materialize(b)})
    pointer = LLVM::GEPOp::create(b, type, getBitsType(operand), pointer,
                                  ValueRange(toI64(count)));
  return pointer;
}

Value Tile::loadElement(const Operand &operand, const Index &offset) {
  return LLVM::LoadOp::create(b, getBitsType(operand),
                              getPointer(operand, offset),
                              operand.getElementBytes());
}

Value Tile::loadVector(const Operand &operand, const Index &offset,
                       int64_t width, bool isReadOnce) {
  if (width == 1)
    return loadElement(operand, offset);
  const Capabilities &chip = *schedule.chip;
  int64_t bytes = width * operand.getElementBytes();
  int64_t alignment = chip.allowsUnalignedAccess
                          ? operand.getElementBytes()
                          : std::min(bytes, chip.vectorBytes);
  // Vectors travel as 32-bit words, which fill registers.
  Type type = withWidth(b.getI32Type(), bytes / 4);
  Value pointer = getPointer(operand, offset);
  Value words = isReadOnce ? target.loadOnce(b, type, pointer, alignment)
                           : LLVM::LoadOp::create(b, type, pointer, alignment);
  return reinterpret(b, words, getBitsType(operand, width));
}

static Value fromBits(ImplicitLocOpBuilder &b, Value bits, Type elementType) {
  Type type = withWidth(elementType, getWidth(bits));
  if (elementType.isIndex())
    return arith::IndexCastOp::create(b, type, bits);
  if (elementType.isInteger(1))
    return arith::TruncIOp::create(b, type, bits);
  return reinterpret(b, bits, type);
}

static Value toBits(ImplicitLocOpBuilder &b, Value value,
                    const Operand &operand) {
  Type type = getBitsType(operand, getWidth(value));
  if (operand.getElementType().isIndex())
    return arith::IndexCastOp::create(b, type, value);
  if (operand.getElementType().isInteger(1))
    return arith::ExtUIOp::create(b, type, value);
  return reinterpret(b, value, type);
}

Value Tile::toSumType(const Operand &factor, Value bits) {
  return widen(b, fromBits(b, bits, factor.getElementType()), sumType);
}

SmallVector<Value> Tile::loadIns(const Index &row, ArrayRef<Index> columns,
                                 const Condition &isLive) {
  if (part.ins.empty())
    return {};
  auto types = llvm::map_to_vector(part.ins, [&](const Operand &operand) {
    return getBitsType(operand, int64_t(columns.size()));
  });
  auto load = [&](const Operand &operand) {
    return fromElements(
        b, llvm::map_to_vector(columns, [&](const Index &column) {
          return loadElement(operand, locate(operand, row, column));
        }));
  };
  auto zero = [&](Type type) { return createZero(b, type); };
  return isLive.branch(
      types, [&] { return llvm::map_to_vector<6>(part.ins, load); },
      [&] { return llvm::map_to_vector<6>(types, zero); });
}

void Tile::finish(const Index &row, ArrayRef<Index> columns, ValueRange sums,
                  ValueRange ins) {
  Block &body = *part.epilogue;
  DenseSet<Value> varying(body.args_begin(), body.args_end());
  for (Operation &op : body)
    if (!op.hasTrait<OpTrait::ConstantLike>())
      varying.insert_range(op.getResults());
  BodyEvaluator evaluator(b, body, std::move(varying));
  for (auto [source, value] : problem.captures)
    evaluator.setScalar(source, value);

  SmallVector<Value> arguments = sums;
  for (auto [operand, bits] : llvm::zip_equal(part.ins, ins))
    arguments.push_back(fromBits(b, bits, operand.getElementType()));
  PieceValues piece;
  piece.piece.width = int64_t(columns.size());
  for (auto [source, value] : llvm::zip_equal(body.getArguments(), arguments))
    piece.values[source] = value;
  for (auto [operand, source] :
       llvm::zip_equal(part.outputs, body.back().getOperands())) {
    Value bits = toBits(b, evaluator.evaluate(source, piece), operand);
    for (auto [position, column] : llvm::enumerate(columns)) {
      Value pointer = getPointer(operand, locate(operand, row, column));
      LLVM::StoreOp::create(b, getElement(b, bits, int64_t(position)), pointer,
                            operand.getElementBytes());
    }
  }
}
