//===- Input.cpp - Reading IR files as people save them -------------------===//

#include "Tools/Input.h"

using namespace llvm;

Expected<std::unique_ptr<MemoryBuffer>> mlir::fuse::readInput(StringRef path) {
  ErrorOr<std::unique_ptr<MemoryBuffer>> file =
      MemoryBuffer::getFileOrSTDIN(path);
  if (!file)
    return createStringError("cannot read '" + path +
                             "': " + file.getError().message());
  return decodeInput((*file)->getBuffer(), (*file)->getBufferIdentifier());
}
