#include "recording/cuda_image.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace gpuassay::recording {
namespace {

constexpr std::uint32_t fatbin_magic = 0xBA55ED50;
constexpr std::uint32_t wrapper_magic = 0x466243B1;
constexpr std::uint64_t largest_image = std::uint64_t{1} << 31;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t bytes;
};

struct FatbinEntry {
  static constexpr std::uint16_t ptx = 1;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t bytes;
  std::uint32_t unread[3];
  std::uint32_t architecture;
};

/// All zero if it does not fit.
template <class Fields>
Fields read(std::string_view image, std::uint64_t place) {
  Fields fields{};
  if (place <= image.size() && sizeof(fields) <= image.size() - place)
    std::memcpy(&fields, &image[place], sizeof(fields));
  return fields;
}

bool is_cubin(std::string_view image) {
  return image.starts_with(ELFMAG);
}

std::string_view section_of(std::string_view image, std::string_view name) {
  if (!is_cubin(image)) return {};
  const auto header = read<Elf64_Ehdr>(image, 0);
  const auto section = [&](std::size_t index) {
    return read<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr));
  };
  const auto contents = [&](const Elf64_Shdr& one) {
    return image.substr(std::min(one.sh_offset, image.size()), one.sh_size);
  };
  const std::string_view names = contents(section(header.e_shstrndx));
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const std::string_view own = names.substr(std::min<std::size_t>(section(index).sh_name, names.size()));
    if (own.starts_with(name)) return contents(section(index));
  }
  return {};
}

}  // namespace

std::string_view whole_image(const void* start) {
  const auto* bytes = static_cast<const char*>(start);
  const auto magic = [&] { return read<std::uint32_t>({bytes, strnlen(bytes, sizeof(std::uint32_t))}, 0); };
  // The runtime hands over a record that points at the fatbin.
  if (magic() == wrapper_magic) std::memcpy(static_cast<void*>(&bytes), bytes + sizeof(void*), sizeof(void*));
  if (magic() == fatbin_magic) {
    const auto header = read<FatbinHeader>({bytes, sizeof(FatbinHeader)}, 0);
    return {bytes, header.header_bytes + (header.bytes < largest_image ? header.bytes : 0)};
  }
  if (std::strncmp(bytes, ELFMAG, SELFMAG) != 0) return bytes;
  const auto header = read<Elf64_Ehdr>({bytes, sizeof(Elf64_Ehdr)}, 0);
  const std::uint64_t end = std::max(header.e_shoff + std::uint64_t{header.e_shnum} * header.e_shentsize,
                                     header.e_phoff + std::uint64_t{header.e_phnum} * header.e_phentsize);
  return {bytes, end < largest_image ? end : sizeof(Elf64_Ehdr)};
}

bool is_fatbin(std::string_view image) {
  return read<std::uint32_t>(image, 0) == fatbin_magic;
}

bool is_ptx(std::string_view image) {
  return !is_fatbin(image) && !is_cubin(image) && image.find(".target") != std::string::npos;
}

std::vector<ImagePart> parts_of(std::string_view image) {
  if (is_ptx(image)) {
    const std::size_t name = image.find("sm_", image.find(".target"));
    const std::string number(name == std::string::npos ? "" : image.substr(name + 3, 3));
    return {{true, static_cast<int>(std::strtol(number.c_str(), nullptr, 10))}};
  }
  if (is_cubin(image)) {
    // From version 8 of the format on, it is the second byte of the flags.
    const auto header = read<Elf64_Ehdr>(image, 0);
    return {{false, static_cast<int>((header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xFF)}};
  }
  std::vector<ImagePart> parts;
  for (std::uint64_t place = sizeof(FatbinHeader); is_fatbin(image);) {
    const auto entry = read<FatbinEntry>(image, place);
    if (entry.header_bytes < sizeof(entry) || entry.bytes > image.size()) break;
    parts.push_back({entry.kind == FatbinEntry::ptx, static_cast<int>(entry.architecture)});
    place += entry.header_bytes + entry.bytes;
  }
  return parts;
}

bool has_ptx(std::string_view image) {
  return std::ranges::any_of(parts_of(image), &ImagePart::is_ptx) || !section_of(image, ".nv_debug_ptx_txt").empty();
}

std::string ptx_in_cubin(std::string_view image) {
  std::string text(section_of(image, ".nv_debug_ptx_txt"));
  std::ranges::replace(text, '\0', '\n');
  return text;
}

std::vector<std::string> globals_of(std::string_view cubin) {
  const std::string_view symbols = section_of(cubin, ".symtab");
  const std::string_view names = section_of(cubin, ".strtab");
  std::vector<std::string> globals;
  for (std::size_t place = 0; place + sizeof(Elf64_Sym) <= symbols.size(); place += sizeof(Elf64_Sym)) {
    const auto symbol = read<Elf64_Sym>(symbols, place);
    const std::string_view rest = names.substr(std::min<std::size_t>(symbol.st_name, names.size()));
    const std::string_view name = rest.substr(0, rest.find('\0'));
    // The others are strings and tables of the compiler's, which never change.
    const bool is_programs = !name.empty() && !name.starts_with('$') && !name.starts_with('.') &&
                             !name.starts_with("__") && !name.starts_with("_ZTV") &&
                             name.find("_INTERNAL_") == std::string::npos;
    if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_size > 0 && is_programs) globals.emplace_back(name);
  }
  return globals;
}

std::string assembler_version(std::string_view image) {
  const std::size_t words = image.find("Cuda compilation tools, release ");
  const std::size_t start = words == std::string::npos ? words : image.find(", V", words);
  if (start == std::string::npos) return "";
  const std::string_view rest = image.substr(start + 3);
  return std::string(rest.substr(0, rest.find_first_not_of("0123456789.")));
}

}  // namespace gpuassay::recording
