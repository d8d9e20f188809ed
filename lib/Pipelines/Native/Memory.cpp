//===- Memory.cpp - Constants and the workspace ---------------------------===//

#include "Pipelines/Buffers/Views.h"
#include "Pipelines/Native/KnownValues.h"
#include "Pipelines/Native/Prepare.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

using namespace mlir;
using namespace mlir::fuse;

/// Of every buffer, relative to the start of the constants or the workspace.
static constexpr int64_t kAlignment = 128;
/// More than any device has. Sizes stop here, so that their sums cannot wrap.
static constexpr int64_t kMaxBytes = int64_t(1) << 48;

//===----------------------------------------------------------------------===//
// Constants
//===----------------------------------------------------------------------===//

static void appendElements(DenseIntOrFPElementsAttr elements,
                           std::string &bytes) {
  ArrayRef<char> raw = elements.getRawData();
  if (elements.getElementType().isInteger(1)) {
    for (bool element : elements.getValues<bool>())
      bytes.push_back(char(element));
    return;
  }
  int64_t repeats = elements.isSplat() ? elements.getNumElements() : 1;
  for (int64_t i = 0; i < repeats; ++i)
    bytes.append(raw.data(), raw.size());
}

/// Frontends elide weights to keep files small. Such a file compiles, so that
/// its kernels can be studied, and every call of it fails.
static void failEveryCall(func::FuncOp function, Location location,
                          StringRef resource) {
  std::string message = ("resource '" + resource + "' has no data").str();
  emitWarning(location) << message << ", so every call will fail";
  auto b = ImplicitLocOpBuilder::atBlockBegin(location, &function.front());
  cf::AssertOp::create(b, arith::ConstantIntOp::create(b, 0, 1), message);
}

static LogicalResult appendConstant(func::FuncOp function,
                                    memref::GlobalOp global,
                                    std::string &bytes) {
  Attribute value = global.getInitialValueAttr();
  if (auto dense = dyn_cast_if_present<DenseIntOrFPElementsAttr>(value)) {
    appendElements(dense, bytes);
    return success();
  }
  auto resource = dyn_cast_if_present<DenseResourceElementsAttr>(value);
  if (!resource)
    return emitError(global.getLoc(),
                     "a constant must be 'dense' or 'dense_resource'");
  StringRef name = resource.getRawHandle().getKey();
  const AsmResourceBlob *blob = resource.getRawHandle().getBlob();
  if (!blob) {
    failEveryCall(function, global.getLoc(), name);
    return success();
  }
  size_t size =
      resource.getNumElements() * getElementBytes(resource.getElementType());
  if (blob->getData().size() != size)
    return emitError(global.getLoc())
           << "resource '" << name << "' has " << blob->getData().size()
           << " bytes, but " << resource.getType() << " takes " << size;
  bytes.append(blob->getData().data(), size);
  return success();
}

FailureOr<std::string> fuse::packConstants(func::FuncOp function,
                                           Value constants) {
  SymbolTable symbols(function->getParentOp());
  std::string bytes;
  llvm::MapVector<memref::GlobalOp, int64_t> offsets;
  WalkResult result = function.walk([&](memref::GetGlobalOp op) {
    auto global = symbols.lookup<memref::GlobalOp>(op.getName());
    if (!offsets.contains(global)) {
      bytes.resize(llvm::alignTo(bytes.size(), kAlignment));
      offsets[global] = int64_t(bytes.size());
      if (failed(appendConstant(function, global, bytes)))
        return WalkResult::interrupt();
    }
    // A kernel's body may name a constant, and must get it from the host.
    auto b = ImplicitLocOpBuilder::atBlockBegin(op.getLoc(), &function.front());
    Value offset = arith::ConstantIndexOp::create(b, offsets[global]);
    op.replaceAllUsesWith(
        memref::ViewOp::create(b, op.getType(), constants, offset, ValueRange())
            .getResult());
    op.erase();
    return WalkResult::advance();
  });
  if (result.wasInterrupted())
    return failure();
  for (auto [global, offset] : offsets)
    symbols.erase(global);
  return bytes;
}

//===----------------------------------------------------------------------===//
// The workspace
//===----------------------------------------------------------------------===//

namespace {

struct Temporary {
  memref::AllocOp alloc;
  /// The places, among the function's own ops, of its first and last access.
  unsigned first = std::numeric_limits<unsigned>::max();
  unsigned last = 0;
  /// Its bytes, if every dynamic size were 1.
  double estimate = 0;
  size_t slot = 0;
};

/// A part of the workspace, which temporaries use one after another.
struct Slot {
  unsigned busyUntil;
  double estimate;
  Value bytes;
  Value offset;
};

} // namespace

static SmallVector<Temporary> findTemporaries(func::FuncOp function) {
  Block &body = function.front();
  DenseMap<Operation *, unsigned> places;
  for (Operation &op : body)
    places.try_emplace(&op, places.size());
  SmallVector<Temporary> temporaries;
  function.walk([&](memref::AllocOp alloc) {
    Temporary &temporary = temporaries.emplace_back();
    temporary.alloc = alloc;
    for (OpOperand *use : getAccesses(alloc)) {
      unsigned place = places.at(body.findAncestorOpInBlock(*use->getOwner()));
      temporary.first = std::min(temporary.first, place);
      temporary.last = std::max(temporary.last, place);
    }
    MemRefType type = alloc.getType();
    temporary.estimate = double(getElementBytes(type.getElementType()));
    for (int64_t size : type.getShape())
      temporary.estimate *= ShapedType::isDynamic(size) ? 1 : double(size);
  });
  llvm::sort(temporaries, [](const Temporary &a, const Temporary &b) {
    return a.first < b.first;
  });
  return temporaries;
}

/// Gives each temporary the free slot that is nearest to it in size.
static SmallVector<Slot> assignSlots(MutableArrayRef<Temporary> temporaries) {
  SmallVector<Slot> slots;
  for (Temporary &temporary : temporaries) {
    Slot *best = nullptr;
    auto distance = [&](const Slot &slot) {
      return std::abs(slot.estimate - temporary.estimate);
    };
    for (Slot &slot : slots)
      if (slot.busyUntil < temporary.first &&
          (!best || distance(slot) < distance(*best)))
        best = &slot;
    if (!best)
      best = &slots.emplace_back();
    best->busyUntil = std::max(best->busyUntil, temporary.last);
    best->estimate = std::max(best->estimate, temporary.estimate);
    temporary.slot = best - slots.data();
  }
  return slots;
}

/// A known value that `size` never exceeds. The last tile of a loop is smaller
/// than the others by a minimum.
static Value findUpperBound(Value size, const KnownValues &known) {
  SetVector<Value> bounds;
  bounds.insert(size);
  for (size_t next = 0; next < bounds.size(); ++next) {
    if (known.contains(bounds[next]))
      return bounds[next];
    Operation *op = bounds[next].getDefiningOp();
    if (isa_and_nonnull<arith::MinSIOp, arith::MinUIOp>(op))
      bounds.insert_range(op->getOperands());
  }
  return nullptr;
}

FailureOr<Value> fuse::planWorkspace(PreparedBody &body) {
  func::FuncOp function = body.function;
  resolveSizes(body);
  SmallVector<Temporary> temporaries = findTemporaries(function);
  SmallVector<Slot> slots = assignSlots(temporaries);
  KnownValues known(function);
  IRMapping mapping;
  auto b =
      ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &function.front());
  auto index = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value zero = index(0);
  Value limit = index(kMaxBytes);
  for (Temporary &temporary : temporaries) {
    Value bytes =
        index(int64_t(std::min<double>(temporary.estimate, kMaxBytes)));
    for (Value size : temporary.alloc.getDynamicSizes()) {
      Value bound = findUpperBound(size, known);
      if (!bound)
        return emitError(temporary.alloc.getLoc(),
                         "the shape of this tensor must follow from the "
                         "arguments' shapes and scalars, not from a tensor's "
                         "elements or a loop's progress");
      bound =
          arith::MaxSIOp::create(b, known.recompute(b, bound, mapping), zero);
      auto product = arith::MulUIExtendedOp::create(b, bytes, bound);
      Value wraps = arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                          product.getHigh(), zero);
      bytes = arith::SelectOp::create(
          b, wraps, limit, arith::MinUIOp::create(b, product.getLow(), limit));
    }
    Value &most = slots[temporary.slot].bytes;
    most = most ? b.createOrFold<arith::MaxUIOp>(most, bytes) : bytes;
  }

  Value total = zero;
  for (Slot &slot : slots) {
    slot.offset = b.createOrFold<arith::AndIOp>(
        b.createOrFold<arith::AddIOp>(total, index(kAlignment - 1)),
        index(-kAlignment));
    total = b.createOrFold<arith::AddIOp>(slot.offset, slot.bytes);
  }
  for (Temporary &temporary : temporaries) {
    memref::AllocOp alloc = temporary.alloc;
    b.setInsertionPoint(alloc);
    alloc.replaceAllUsesWith(
        memref::ViewOp::create(b, alloc.getType(), body.getWorkspace(),
                               slots[temporary.slot].offset,
                               alloc.getDynamicSizes())
            .getResult());
    alloc.erase();
  }
  return total;
}
