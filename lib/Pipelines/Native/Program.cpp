//===- Program.cpp - The tables of the native ABI -------------------------===//
//
// Each table here mirrors a struct of runtime/core/Program.h or of
// fuse-c/Runtime.h, field by field.
//
//===----------------------------------------------------------------------===//

#include "Pipelines/Native/Program.h"

#include "Pipelines/Native/HostCode.h"
#include "core/Program.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;
using namespace mlir::fuse;

namespace {

/// An integer, or the address of a symbol. An empty name is the null pointer.
struct Field {
  static Field integer(int64_t value, unsigned width = 64) {
    return {value, width, ""};
  }
  static Field address(StringRef symbol) { return {0, 0, symbol.str()}; }

  int64_t value;
  unsigned width;
  std::string symbol;
};

class TableBuilder {
public:
  TableBuilder(ModuleOp output, StringRef prefix, Location location)
      : b(ImplicitLocOpBuilder::atBlockEnd(location, output.getBody())),
        prefix(prefix) {}

  LLVM::GlobalOp createStruct(StringRef name, ArrayRef<Field> fields);

  /// Each of these adds a private constant, and gives its address.
  Field addTable(const Twine &name, ArrayRef<Field> fields);
  Field addBytes(const Twine &name, StringRef bytes);
  Field addString(const Twine &name, StringRef text) {
    return addBytes(name, text.str() + '\0');
  }
  Field addTypes(const Twine &name, ArrayRef<OperandType> types);
  Field addKernels(const Twine &name, const ImageSource &image);

private:
  ImplicitLocOpBuilder b;
  StringRef prefix;
};

} // namespace

LLVM::GlobalOp TableBuilder::createStruct(StringRef name,
                                          ArrayRef<Field> fields) {
  Type pointer = LLVM::LLVMPointerType::get(b.getContext());
  SmallVector<Type> types =
      llvm::map_to_vector(fields, [&](const Field &field) {
        return field.width ? b.getIntegerType(field.width) : pointer;
      });
  auto type = LLVM::LLVMStructType::getLiteral(b.getContext(), types);
  auto global = LLVM::GlobalOp::create(
      b, type, /*isConstant=*/true, LLVM::Linkage::Private, name, Attribute(),
      /*alignment=*/alignof(FuseProgram));
  OpBuilder::InsertionGuard guard(b);
  b.createBlock(&global.getInitializerRegion());
  Value table = LLVM::ZeroOp::create(b, type);
  for (auto [index, field] : llvm::enumerate(fields)) {
    Value value;
    if (field.value)
      value = LLVM::ConstantOp::create(b, types[index], field.value);
    else if (!field.symbol.empty())
      value = LLVM::AddressOfOp::create(b, pointer, field.symbol);
    if (value)
      table = LLVM::InsertValueOp::create(b, table, value, int64_t(index));
  }
  LLVM::ReturnOp::create(b, table);
  return global;
}

Field TableBuilder::addTable(const Twine &name, ArrayRef<Field> fields) {
  if (fields.empty())
    return Field::address("");
  return Field::address(
      createStruct((prefix + "." + name).str(), fields).getSymName());
}

Field TableBuilder::addBytes(const Twine &name, StringRef bytes) {
  if (bytes.empty())
    return Field::address("");
  return Field::address(
      LLVM::GlobalOp::create(
          b, LLVM::LLVMArrayType::get(b.getI8Type(), bytes.size()),
          /*isConstant=*/true, LLVM::Linkage::Private,
          (prefix + "." + name).str(), b.getStringAttr(bytes),
          /*alignment=*/16)
          .getSymName());
}

Field TableBuilder::addTypes(const Twine &name, ArrayRef<OperandType> types) {
  SmallVector<Field> fields;
  for (auto [index, type] : llvm::enumerate(types)) {
    SmallVector<Field> shape = llvm::map_to_vector(
        type.shape, [](int64_t size) { return Field::integer(size); });
    fields.append({Field::integer(type.dtype.code, 8),
                   Field::integer(type.dtype.bits, 8),
                   Field::integer(type.dtype.lanes, 16),
                   Field::integer(int64_t(shape.size()), 32),
                   addTable(name + "." + Twine(index), shape),
                   Field::integer(int64_t(type.flags))});
  }
  return addTable(name, fields);
}

Field TableBuilder::addKernels(const Twine &name, const ImageSource &image) {
  SmallVector<Field> fields;
  for (auto [index, kernel, code] : llvm::enumerate(image.kernels, image.code))
    fields.append({addString(name + "." + Twine(index), kernel.name),
                   Field::address(code.symbol), Field::integer(code.size),
                   Field::integer(kernel.blockSize),
                   Field::integer(kernel.clusterSize),
                   Field::integer(int64_t(kernel.flags))});
  return addTable(name, fields);
}

void fuse::createProgram(ModuleOp output, StringRef symbol,
                         const PreparedFunction &prepared,
                         ArrayRef<ImageSource> images) {
  const Signature &signature = prepared.signature;
  OwningOpRef<ModuleOp> copy = prepared.module.get().clone();
  PreparedBody body(*copy, signature);
  std::string getResultShapes = (symbol + ".shapes").str();
  auto b = OpBuilder::atBlockEnd(output.getBody());
  createGetResultShapes(b, getResultShapes, body, signature);

  auto count = [](const auto &range) {
    return Field::integer(int64_t(range.size()));
  };
  TableBuilder tables(output, symbol, body.function.getLoc());
  Field constants = tables.addBytes("constants", prepared.constants);
  SmallVector<Field> fields;
  for (auto [index, image] : llvm::enumerate(images))
    fields.append(
        {tables.addString("target." + Twine(index), image.target->getName()),
         count(image.kernels),
         tables.addKernels("kernels." + Twine(index), image), constants,
         count(prepared.constants), Field::address(image.getWorkspaceSize),
         Field::address(image.run)});

  LLVM::GlobalOp program = tables.createStruct(
      symbol,
      {Field::integer(FUSE_ABI_VERSION),
       tables.addString("name", signature.name), count(signature.arguments),
       tables.addTypes("arguments", signature.arguments),
       count(signature.results), tables.addTypes("results", signature.results),
       tables.addBytes("aliases", signature.mayAlias),
       Field::address(getResultShapes), count(images),
       tables.addTable("images", fields)});
  program.setLinkage(LLVM::Linkage::External);
  program->setAttr(kFunctionNameAttrName, b.getStringAttr(signature.name));
  program->setAttr(kFunctionTypeAttrName, TypeAttr::get(prepared.sourceType));
}
