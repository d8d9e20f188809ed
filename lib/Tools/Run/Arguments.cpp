//===- Arguments.cpp - The values that a function is run on ---------------===//

#include "Tools/Run/Arguments.h"

#include "Tools/Run/Distributions.h"
#include "Tools/Run/InputSpec.h"
#include "Tools/Run/Numeric/Npy.h"
#include "Tools/Run/Types.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MemoryBuffer.h"

using llvm::createStringError;
using llvm::formatv;

namespace mlir::fuse::run {

/// For a dynamic size that nothing decides. Halves and heads divide it.
constexpr int64_t kDefaultSize = 64;

namespace {
/// What is known of an argument so far.
struct Argument {
  Format format;
  std::optional<Shape> shape;
  std::optional<Cell> element;
  std::optional<Array> values;
};
} // namespace

static Expected<Array> readFile(StringRef path, const Format &format,
                                bool isSignless) {
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false);
  if (!file)
    return createStringError(
        file.getError().message() +
        "; an input is a .npy file, or a shape such as 8x4096");
  Expected<Array> array = parseNpy((*file)->getBuffer());
  if (!array || array->format == format)
    return array;
  if (array->format.isFloat() && !format.isFloat())
    return createStringError(
        "it holds floats, but the argument takes integers");
  if (!format.isFloat())
    if (Error error = checkIntegerRange(*array, format, isSignless))
      return error;
  return array->convert(format);
}

static Error applyInput(StringRef text, Type type, Argument &argument) {
  Expected<InputSpec> spec = parseInputSpec(text);
  if (!spec)
    return spec.takeError();
  argument.shape = spec->shape;
  bool isSignless = getElementTypeOrSelf(type).isSignlessIntOrIndex();
  if (!spec->value.empty())
    if (Error error = parseElement(spec->value, argument.format, isSignless)
                          .moveInto(argument.element))
      return error;
  if (!spec->path.empty()) {
    Expected<Array> values = readFile(spec->path, argument.format, isSignless);
    if (!values)
      return values.takeError();
    argument.shape = values->shape;
    argument.values = *values;
  }
  if (argument.shape &&
      failed(verifyCompatibleShape(getDeclaredShape(type), *argument.shape)))
    return createStringError(formatv(
        "its shape is {0}, but the argument is {1}{2}",
        formatShape(*argument.shape), formatType(type),
        getDeclaredShape(type).empty() ? "; give a scalar as =VALUE" : ""));
  return Error::success();
}

/// Where nothing relates a size to the others, the first argument that is
/// dynamic at the same distance from its end is the best guess.
static int64_t guessSize(ArrayRef<Argument> arguments, TypeRange types,
                         size_t fromEnd) {
  for (auto [argument, type] : llvm::zip(arguments, types)) {
    ArrayRef<int64_t> declared = getDeclaredShape(type);
    if (argument.shape && fromEnd <= declared.size() &&
        ShapedType::isDynamic(declared[declared.size() - fromEnd]))
      return (*argument.shape)[declared.size() - fromEnd];
  }
  return kDefaultSize;
}

static void chooseSizes(func::FuncOp function, SizeSolver &sizes,
                        MutableArrayRef<Argument> arguments) {
  for (auto [value, argument] : llvm::zip(function.getArguments(), arguments)) {
    if (argument.shape)
      sizes.setShape(value, *argument.shape);
    if (value.getType().isIntOrIndex() && (argument.element || argument.values))
      sizes.setInteger(value, argument.element ? argument.element->i
                                               : argument.values->get(0).i);
  }
  for (auto [value, argument] : llvm::zip(function.getArguments(), arguments)) {
    if (argument.shape)
      continue;
    Shape shape = sizes.getShape(value);
    for (size_t dim = 0; dim < shape.size(); ++dim) {
      if (ShapedType::isStatic(shape[dim]))
        continue;
      shape[dim] =
          guessSize(arguments, function.getArgumentTypes(), shape.size() - dim);
      sizes.setShape(value, shape);
      shape = sizes.getShape(value);
    }
    argument.shape = shape;
  }
  for (auto [value, argument] : llvm::zip(function.getArguments(), arguments)) {
    if (!value.getType().isIntOrIndex() || argument.element || argument.values)
      continue;
    if (sizes.isSize(value))
      sizes.setInteger(value, kDefaultSize);
    if (std::optional<int64_t> known = sizes.getInteger(value))
      argument.element.emplace().i = *known;
  }
}

Expected<std::vector<Array>> createArguments(func::FuncOp function,
                                             ArrayRef<std::string> inputs,
                                             uint64_t seed) {
  if (inputs.size() > function.getNumArguments())
    return createStringError(
        formatv("there are {0} inputs, but '{1}' takes {2}", inputs.size(),
                function.getName(), function.getNumArguments()));
  auto blame = [&](size_t i, Error error) {
    std::string input = i < inputs.size() ? " ('" + inputs[i] + "')" : "";
    return createStringError(
        formatv("input {0}{1}: {2}", i, input, toString(std::move(error))));
  };

  std::vector<Argument> arguments(function.getNumArguments());
  for (auto [i, type, argument] :
       llvm::enumerate(function.getArgumentTypes(), arguments)) {
    if (Error error = getFormat(type).moveInto(argument.format))
      return blame(i, std::move(error));
    if (i < inputs.size())
      if (Error error = applyInput(inputs[i], type, argument))
        return blame(i, std::move(error));
  }
  SizeSolver sizes(function);
  chooseSizes(function, sizes, arguments);

  // Allocate all before filling any, so that a refusal comes at once.
  std::vector<Array> arrays(arguments.size());
  for (auto [i, argument, array] : llvm::enumerate(arguments, arrays)) {
    if (argument.values)
      array = *argument.values;
    else if (Error error = Array::create(argument.format,
                                         argument.shape.value_or(Shape()))
                               .moveInto(array))
      return blame(i, std::move(error));
  }
  for (auto [i, argument, array] : llvm::enumerate(arguments, arrays)) {
    if (argument.element)
      array.fill(*argument.element);
    else if (!argument.values)
      fillRandom(array, chooseDistribution(function.getArgument(i), sizes),
                 (seed << 20) + i);
  }
  return arrays;
}

} // namespace mlir::fuse::run
