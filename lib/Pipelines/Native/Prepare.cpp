//===- Prepare.cpp - The half of compiling that no chip affects -----------===//

#include "Pipelines/Native/Prepare.h"

#include "Pipelines/Buffers/Buffers.h"
#include "Pipelines/Buffers/Views.h"
#include "Pipelines/EntryPoint.h"
#include "Pipelines/Fallback/Fallback.h"
#include "Pipelines/Native/Checks.h"
#include "Pipelines/Native/KnownValues.h"
#include "Pipelines/Signless.h"
#include "fuse/Transforms/Passes.h"
#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"

using namespace mlir;
using namespace mlir::fuse;

PreparedBody::PreparedBody(ModuleOp module, const Signature &signature)
    : function(module.lookupSymbol<func::FuncOp>(signature.name)),
      numArguments(signature.arguments.size()),
      numScalarResults(
          llvm::count_if(signature.results, [](const OperandType &type) {
            return type.flags & FUSE_TENSOR_SCALAR;
          })) {}

void fuse::resolveSizes(PreparedBody &body) {
  SizeResolver resolver;
  auto resultSize = body.getResultSizes().begin();
  for (Value result : body.getResultBuffers())
    for (int64_t dim : llvm::seq(cast<MemRefType>(result.getType()).getRank()))
      resolver.set(result, dim, *resultSize++);
  resolver.resolveAll(body.function);
}

/// Rejects what later steps would trip over, while it still has its own name.
static LogicalResult checkOps(func::FuncOp function) {
  auto isSupported = [](Type type) {
    if (isa<BaseMemRefType, VectorType>(type))
      return false;
    Type element = getElementTypeOrSelf(type);
    if (auto tensor = dyn_cast<RankedTensorType>(type))
      return !tensor.getEncoding() && getDLDataType(element);
    return !isa<FloatType, ComplexType>(element) || getDLDataType(element);
  };
  WalkResult result = function.getBody().walk([&](Operation *op) -> WalkResult {
    if (!llvm::is_contained({"affine", "arith", "bufferization", "builtin",
                             "cf", "func", "fuse", "index", "linalg", "llvm",
                             "math", "scf", "tensor", "ub", "vector"},
                            op->getName().getDialectNamespace()) ||
        op->getNumSuccessors())
      return op->emitOpError("cannot be compiled; the input must be linalg or "
                             "TOSA on tensors, with scf for control flow");
    if (!isa<bufferization::BufferizableOpInterface>(op) &&
        llvm::any_of(
            llvm::concat<Value>(op->getOperands(), op->getResults()),
            [](Value value) { return isa<TensorType>(value.getType()); }))
      return op->emitOpError("cannot be compiled on these tensors");
    for (Type type : op->getResultTypes())
      if (!isSupported(type))
        return op->emitOpError("cannot be compiled: it gives a ") << type;
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// A buffer that one iteration allocates would share its memory with the next
/// iteration's. So each loop keeps its values in the buffers that it began
/// with.
static void pinLoopBuffers(func::FuncOp function) {
  function.walk([](scf::YieldOp yield) {
    auto loop = dyn_cast<LoopLikeOpInterface>(yield->getParentOp());
    if (!loop)
      return;
    ImplicitLocOpBuilder b(yield.getLoc(), yield);
    for (auto [next, init] :
         llvm::zip(yield.getResultsMutable(), loop.getInits())) {
      if (!isa<MemRefType>(init.getType()))
        continue;
      memref::CopyOp::create(b, next.get(), init);
      next.set(init);
    }
  });
}

static LogicalResult bufferizeFunction(ModuleOp module, func::FuncOp function) {
  MLIRContext *context = module.getContext();
  for (auto callee : module.getOps<func::FuncOp>())
    for (auto [index, type] : llvm::enumerate(callee.getArgumentTypes()))
      if (callee.isExternal() && isa<TensorType>(type))
        callee.setArgAttr(
            index, bufferization::BufferizationDialect::kBufferAccessAttrName,
            StringAttr::get(context, "read"));
  if (failed(bufferizeModule(module, /*allowUnknownOps=*/false)))
    return failure();

  WalkResult result = function.walk([](scf::ForallOp loop) {
    IRRewriter rewriter(loop);
    return WalkResult(scf::forallToForLoop(rewriter, loop));
  });
  if (result.wasInterrupted())
    return function.emitError("cannot make a sequential loop of an scf.forall");
  pinLoopBuffers(function);
  RewritePatternSet patterns(context);
  populateAffineToStdConversionPatterns(patterns);
  scf::ForOp::getCanonicalizationPatterns(patterns, context);
  simplify(function, std::move(patterns));
  return success();
}

/// Computes the sizes of the buffer results at the top of `function`, and
/// returns them too.
static LogicalResult returnResultSizes(func::FuncOp function) {
  Operation *terminator = function.front().getTerminator();
  SizeResolver resolver;
  resolver.resolveAll(function);
  SmallVector<std::pair<Value, size_t>> sizes;
  for (auto [index, result] : llvm::enumerate(terminator->getOperands()))
    if (auto type = dyn_cast<MemRefType>(result.getType()))
      for (int64_t dim = 0; dim < type.getRank(); ++dim)
        sizes.emplace_back(resolver.get(result, dim), index);

  KnownValues known(function);
  auto b = OpBuilder::atBlockBegin(&function.front());
  IRMapping mapping;
  for (auto [size, index] : sizes) {
    if (!known.contains(size))
      return emitError(size.getLoc())
             << "the shape of result " << index << " must follow from the "
             << "arguments' shapes and scalars, not from a tensor's elements";
    terminator->insertOperands(terminator->getNumOperands(),
                               known.recompute(b, size, mapping));
    (void)function.insertResult(function.getNumResults(), b.getIndexType(), {});
  }
  return success();
}

/// Notes in `signature` what the buffers of `function` allow.
static void describeBuffers(func::FuncOp function, Signature &signature) {
  auto describe = [](OperandType &type, Value buffer) {
    auto memref = dyn_cast<MemRefType>(buffer.getType());
    if (memref && memref.getRank() && memref.getLayout().isIdentity())
      type.flags |= FUSE_TENSOR_CONTIGUOUS;
  };
  ArrayRef<BlockArgument> buffers = function.getArguments();
  ArrayRef<BlockArgument> arguments =
      buffers.take_front(signature.arguments.size());
  for (auto [type, argument] : llvm::zip(signature.arguments, arguments))
    describe(type, argument);
  size_t next = arguments.size();
  for (OperandType &type : signature.results) {
    if (type.flags & FUSE_TENSOR_SCALAR) {
      signature.mayAlias.append(arguments.size(), 0);
      continue;
    }
    BlockArgument result = buffers[next++];
    describe(type, result);
    for (BlockArgument argument : arguments)
      signature.mayAlias.push_back(char(mayOverwrite(result, argument)));
  }
}

FailureOr<PreparedFunction> fuse::prepareFunction(func::FuncOp source) {
  MLIRContext *context = source.getContext();
  FailureOr<Signature> signature = describeFunction(
      source.getName(), source.getFunctionType(), source.getLoc());
  if (failed(signature))
    return failure();
  FailureOr<OwningOpRef<ModuleOp>> isolated = isolateFunction(source);
  if (failed(isolated) || failed(lowerTosa(**isolated)))
    return failure();
  ModuleOp module = **isolated;
  auto function = cast<func::FuncOp>(module.getBody()->front());

  dropSignedness(module);
  fuseOperators(module);
  prepareForFallback(function);
  if (failed(checkOps(function)) || failed(bufferizeFunction(module, function)))
    return failure();
  insertSizeChecks(function);
  if (failed(returnResultSizes(function)))
    return failure();
  writeResultsToArguments(function);
  relaxArgumentLayouts(function);
  describeBuffers(function, *signature);

  Type bytes =
      MemRefType::get({ShapedType::kDynamic}, IntegerType::get(context, 8));
  for (Type type : {bytes, bytes, Type(LLVM::LLVMPointerType::get(context))})
    (void)function.insertArgument(function.getNumArguments(), type, {},
                                  function.getLoc());
  FailureOr<std::string> constants =
      packConstants(function, PreparedBody(module, *signature).getConstants());
  if (failed(constants) || failed(makeFallbackOps(function)))
    return failure();
  return PreparedFunction{std::move(*isolated), std::move(*signature),
                          source.getFunctionType(), std::move(*constants)};
}
