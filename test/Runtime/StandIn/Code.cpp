//===- Code.cpp - What a stand-in reads from a kernel's code --------------===//

#include "Code.h"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <elf.h>

using namespace standin;
using namespace std::string_literals;

/// Calls `visit` with what follows each occurrence of `marker`.
template <typename Visit>
static void forEachAfter(const std::string &bytes, const std::string &marker,
                         Visit visit) {
  for (size_t at = bytes.find(marker); at != std::string::npos;
       at = bytes.find(marker, at + 1))
    visit(bytes.c_str() + at + marker.size());
}

static std::string readChip(const char *text) {
  return {text, std::strspn(text, "0123456789abcdefgmsx_")};
}

static Elf64_Ehdr readHeader(const void *image) {
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof(header));
  return header;
}

Code::Code(const void *image) {
  const auto *start = static_cast<const char *>(image);
  isText = std::strncmp(start, ELFMAG, SELFMAG) != 0;
  if (isText) {
    bytes = start;
    readText();
    return;
  }
  Elf64_Ehdr header = readHeader(image);
  bytes.assign(start,
               std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                        header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr)));
  if (header.e_machine == EM_CUDA)
    readCubin();
  else if (header.e_machine == EM_AMDGPU && header.e_type == ET_DYN)
    readCodeObject();
}

void Code::readText() {
  forEachAfter(bytes, ".target ", [&](const char *at) { chip = readChip(at); });
  forEachAfter(bytes, "// host function ", [&](const char *at) {
    void *address = nullptr;
    if (std::sscanf(at, "%p", &address) == 1)
      hostFunction = reinterpret_cast<decltype(hostFunction)>(address);
  });
  size_t entry = bytes.find(".entry ");
  if (entry == std::string::npos)
    return;
  // .param .u64 name
  forEachAfter(
      bytes.substr(entry, bytes.find(')', entry) - entry), ".param .",
      [&](const char *at) { parameterSizes.push_back(std::stoi(at + 1) / 8); });
}

void Code::readCubin() {
  Elf64_Ehdr header = readHeader(bytes.data());
  int shift = header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0;
  chip = "sm_" + std::to_string((header.e_flags >> shift) & 0xff);
  // The records of kind EIATTR_KPARAM_INFO.
  forEachAfter(bytes, "\x04\x17\x0c\0\0\0\0\0"s, [&](const char *at) {
    uint16_t fields[4];
    std::memcpy(fields, at, sizeof(fields));
    size_t ordinal = fields[0];
    parameterSizes.resize(std::max(parameterSizes.size(), ordinal + 1));
    parameterSizes[ordinal] = fields[3] >> 2;
  });
}

void Code::readCodeObject() {
  forEachAfter(bytes, "amdgcn-amd-amdhsa--",
               [&](const char *at) { chip = readChip(at); });
  // In the MessagePack metadata an argument's size, which takes one byte, is
  // followed by its kind.
  const std::string kind = "\xab.value_kind";
  forEachAfter(bytes, "\xa5.size", [&](const char *at) {
    if (std::strncmp(at + 1 + kind.size() + 1, "hidden_", 7) != 0)
      parameterSizes.push_back(static_cast<unsigned char>(*at));
  });
}

bool Code::runsOn(const std::string &deviceChip) const {
  if (chip.rfind("sm_", 0) != 0 || deviceChip.rfind("sm_", 0) != 0)
    return chip == deviceChip;
  int built = std::stoi(chip.substr(3));
  int own = std::stoi(deviceChip.substr(3));
  if (chip.back() == 'a')
    return built == own;
  return built <= own && (isText || built / 10 == own / 10);
}
