//===- Code.h - What a stand-in reads from a kernel's code ------*- C++ -*-===//

#ifndef FUSE_TEST_RUNTIME_STANDIN_CODE_H
#define FUSE_TEST_RUNTIME_STANDIN_CODE_H

#include <string>
#include <vector>

namespace standin {

/// PTX, a cubin or an AMD code object with one kernel. Text in the manner of
/// PTX also serves for an AMD chip.
struct Code {
  explicit Code(const void *image);

  bool runsOn(const std::string &deviceChip) const;
  bool contains(const std::string &text) const {
    return bytes.find(text) != std::string::npos;
  }

  std::string bytes;
  bool isText;
  /// Empty if the code is of no known kind.
  std::string chip;
  std::vector<size_t> parameterSizes;
  void (*hostFunction)(void **parameters) = nullptr;

private:
  void readText();
  void readCubin();
  void readCodeObject();
};

} // namespace standin

#endif // FUSE_TEST_RUNTIME_STANDIN_CODE_H
