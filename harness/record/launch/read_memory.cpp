#include "launch/read_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "support/files.hpp"

namespace gpuassay::launch {
namespace {

// A reproducer has room for so many.
constexpr std::size_t most_ranges = 32;

/// The elements that `data` or `expect` gives: a list, one value for all, a progression, or a file.
class Contents {
 public:
  Contents(Entry entry, const Type& type) : entry_(std::move(entry)), type_(type) {
    if (!entry_.is_table()) return;
    entry_["file"] ? entry_.allow({"file"}) : entry_.allow({"start", "step", "file"});
  }

  /// How many there are, if it says.
  std::optional<std::size_t> count() const {
    if (entry_.is_list()) return entry_.size();
    if (!entry_.is_table() || !entry_["file"]) return std::nullopt;
    const std::size_t bytes = size_of_file(entry_["file"]);
    if (bytes % step() != 0)
      entry_["file"].refuse(fmt::format("has {} bytes, which is no whole number of {}", bytes, type_.name));
    return bytes / step();
  }

  Bytes read(std::size_t wanted, Depth depth) const {
    if (!entry_) return "";
    if (const std::size_t given = count().value_or(wanted); given != wanted)
      entry_.refuse(fmt::format("has {} elements, and there must be {}", given, wanted));
    Bytes bytes;
    if (entry_.is_list()) {
      bytes = entry_.words(type_);
    } else if (!entry_.is_table() || !entry_["file"]) {
      bytes = progression(wanted, depth);
    } else if (depth == Depth::whole) {
      bytes = contents_of_file(entry_["file"]);
    }
    return depth == Depth::whole ? bytes : "";
  }

 private:
  std::size_t step() const { return type_.bits / 8; }

  Bytes progression(std::size_t wanted, Depth depth) const {
    const bool is_fill = !entry_.is_table();
    const Type& exact = type_.is_float() && !is_fill ? float64 : type_;
    const Type& signed_exact = type_.is_float() ? float64 : int64;
    const Word first = (is_fill ? entry_ : entry_["start"]).word(exact);
    const Real stride = is_fill ? 0 : entry_["step"] ? signed_exact.value(entry_["step"].word(signed_exact)) : 1;
    const auto value_at = [&, start = exact.value(first)](std::size_t index) { return start + stride * index; };
    if (!is_fill && !(type_.holds(value_at(0)) && type_.holds(value_at(wanted - 1))))
      entry_.refuse(
          fmt::format("goes from {} to {}, which {} cannot hold", value_at(0), value_at(wanted - 1), type_.name));
    Bytes bytes;
    for (std::size_t index = 0; index < wanted && depth == Depth::whole; ++index) {
      append_word(bytes, is_fill ? first : type_.word(value_at(index)), step());
    }
    return bytes;
  }

  Entry entry_;
  const Type& type_;
};

Expected read_allowed(const Entry& entry, const Memory& memory) {
  entry.allow({"at", "type", "sum", "bits"});
  Expected expected{entry["type"] ? &entry["type"].type() : memory.type};
  expected.index = entry["at"].whole(0, memory.count - 1);
  if (entry["sum"]) expected.words = entry["sum"].whole(1, memory.count - expected.index);
  if ((expected.index + expected.words - 1) * memory.step() + expected.type->bits / 8 > memory.bytes())
    entry.refuse("reaches past the end");
  const Type& bits = expected.type->as_integer(false);
  for (const Entry& range : entry["bits"].items()) {
    const std::vector<Entry> ends = range.items();
    if (ends.size() != 2 || ends[0].is_float() || ends[1].is_float())
      range.refuse("must be a list of the lowest and the highest bits, as whole numbers");
    expected.ranges.push_back({ends[0].word(bits), ends[1].word(bits)});
  }
  if (expected.ranges.empty() || expected.ranges.size() > most_ranges)
    entry["bits"].refuse(fmt::format("must have from 1 to {} ranges", most_ranges));
  expected.exact = expected.type->value(expected.ranges[0].low);
  return expected;
}

Image read_image(const Entry& entry, const Type& type) {
  constexpr auto accesses = std::to_array<std::string_view>({"read", "write"});
  Image image{read_extent(entry["extent"], 1)};
  if (entry["channels"]) image.channels = static_cast<int>(entry["channels"].whole(1, 4));
  image.is_normalized = entry["normalized"].flag();
  image.is_written = entry["access"] && entry["access"].choice(accesses) == 1;
  image.is_array = entry["array"].flag();
  if (image.is_array && image.extent.size() == 1)
    entry["extent"].refuse("must have two or three numbers for an array, of which the last counts its images");
  if (image.channels == 3) entry["channels"].refuse("must be 1, 2 or 4");
  if (type.bits == 64) entry["type"].refuse("has 64 bits, and no image's channel does");
  if (image.is_normalized && (type.is_float() || type.bits > 16))
    entry["normalized"].refuse("is only for integers of 8 or 16 bits");
  if (image.is_written && image.extent.size() == 1) entry["extent"].refuse("must have two or three axes to be written");
  if (!image.is_written && (!entry["data"] || entry["expect"] || entry["allow"]))
    entry.refuse("is read, so it needs data and expects nothing; for an output, say access = \"write\"");
  return image;
}

// As a Real, since a product of extents can overflow.
Real count_elements(const Entry& entry, const Memory& memory) {
  if (memory.image) {
    Real count = memory.image->channels;
    std::ranges::for_each(memory.image->extent, [&](std::int64_t length) { count *= length; });
    return count;
  }
  if (entry["count"]) return entry["count"].whole(1, INT64_MAX);
  for (const char* key : {"data", "expect"}) {
    const std::optional<std::size_t> count = Contents(entry[key], *memory.type).count();
    if (count == 0) entry[key].refuse("is empty");
    if (count) return *count;
  }
  entry["count"].refuse("is missing, and no list or file gives it");
}

}  // namespace

Memory read_memory(const std::string& name, const Entry& entry, bool is_image, std::size_t room, Depth depth) {
  if (is_image) {
    entry.allow({"type", "extent", "array", "channels", "normalized", "access", "data", "expect", "ulps", "absolute",
                 "relative", "allow", "scratch"});
  } else {
    entry.allow(
        {"type", "count", "data", "expect", "ulps", "absolute", "relative", "allow", "scratch", "pointers", "global"});
  }
  Memory memory{name, &entry["type"].type(), 0};
  if (is_image) memory.image = read_image(entry, *memory.type);
  const Real count = count_elements(entry, memory);
  if (count * memory.step() > room)
    entry.refuse(fmt::format("takes the launch's memory over the limit of {}", format_bytes(most_memory)));
  memory.count = static_cast<std::size_t>(count);
  memory.data = Contents(entry["data"], *memory.type).read(memory.count, depth);
  memory.result = Contents(entry["expect"], *memory.type).read(memory.count, depth);
  memory.tolerance = {entry["ulps"].amount(), entry["absolute"].amount(), entry["relative"].amount()};
  for (const char* key : {"ulps", "absolute", "relative"}) {
    if (entry[key] && !entry["expect"]) entry[key].refuse("needs expect");
    if (entry[key] && !memory.type->is_float() && std::string_view(key) != "absolute")
      entry[key].refuse("is only for floats");
  }
  for (const Entry& allowed : entry["allow"].items()) {
    memory.allowed.push_back(read_allowed(allowed, memory));
  }
  if (!entry["scratch"].flag() && !entry["data"] && !entry["expect"] && memory.allowed.empty())
    entry.refuse("has no data and expects nothing; give it one of them, or say scratch = true");
  return memory;
}

Extent read_extent(const Entry& entry, std::size_t least) {
  constexpr std::size_t longest = std::size_t{1} << 42;
  Extent extent;
  for (const Entry& item : entry.items()) {
    extent.push_back(static_cast<std::int64_t>(item.whole(least, longest)));
  }
  if (extent.empty() || extent.size() > 3) entry.refuse(entry ? "must have one to three numbers" : "is missing");
  return extent;
}

std::size_t size_of_file(const Entry& name) {
  std::error_code error;
  const std::size_t bytes = std::filesystem::file_size(name.path(), error);
  if (!error && access(name.path().c_str(), R_OK) != 0) error.assign(errno, std::generic_category());
  if (error) name.refuse(fmt::format("names {}, which cannot be read: {}", name.path().string(), error.message()));
  return bytes;
}

Bytes contents_of_file(const Entry& name) {
  const std::size_t size = size_of_file(name);
  std::optional<Bytes> bytes = support::read_file(name.path(), size);
  if (!bytes || bytes->size() != size)
    name.refuse(fmt::format("names {}, which changed as it was read", name.path().string()));
  return std::move(*bytes);
}

}  // namespace gpuassay::launch
