#pragma once

// One launch of one kernel, and what must come of it: a plain value, which needs no driver. docs/launches.md describes
// its file.

#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "gpuassay/byte_size.hpp"
#include "launch/oracle.hpp"

namespace gpuassay::launch {

using namespace numbers;

using Bytes = std::string;
using Extent = std::vector<std::int64_t>;

/// What memory holds unless it is given data, and what its guards hold.
inline constexpr char poison_byte = '\xA5';
inline constexpr Word poison = 0xA5A5A5A5A5A5A5A5;
/// On each side of a buffer.
inline constexpr std::size_t guard_bytes = KiB;

/// `portable` is OpenCL C, of which as_cuda.cuh gives CUDA the few words that both need.
enum class Language : std::uint8_t { opencl, cuda, portable, ptx, spirv, opencl_binary, cuda_binary };

struct Program {
  Language language = Language::opencl;
  Bytes text = {};
  std::string options = {};

  bool is_source() const { return language <= Language::portable; }
  bool is_text() const { return language <= Language::ptx; }
  bool is_binary() const { return language >= Language::opencl_binary; }
  /// "opencl" or "cuda", or nothing if it serves both.
  std::string api() const;
};

struct Image {
  Extent extent;  ///< The width, and any height and depth.
  int channels = 4;
  bool is_normalized = false;  ///< Its integers stand for floats from 0 or -1 to 1.
  bool is_written = false;     ///< The kernel writes it. Otherwise it reads it.
  bool is_array = false;       ///< For OpenCL. The last of its extent counts images.
};

/// A float may be off by the largest of these, and an integer by `absolute`.
struct Tolerance {
  double ulps = 0;
  double absolute = 0;
  double relative = 0;
};

/// An image, or a part of a buffer.
struct Reference {
  std::size_t memory;
  std::size_t offset = 0;  ///< In bytes.
  std::size_t bytes = 0;   ///< 0 for the rest.
};

/// For CUDA, the pointers that some bytes hold, by their places.
using Pointers = std::map<std::size_t, Reference>;

/// A buffer or an image.
struct Memory {
  std::string name;
  const Type* type;
  std::size_t count;  ///< Of elements. A texel has one for each channel.
  Bytes data = {};    ///< All of its first contents, or nothing for poison.
  std::optional<Image> image = {};
  Bytes result = {};  ///< What its first elements must become.
  Tolerance tolerance = {};
  std::vector<Expected> allowed = {};  ///< What must hold of single elements.
  std::string recipe = {};             ///< If there is one, it gives element k of `data` in C. Files do not keep it.
  Pointers pointers = {};              ///< In `data` and `result` they are zeros.
  bool is_global = false;              ///< It is the variable of this name in a CUDA module, and has no guards.

  std::size_t step() const { return type->bits / 8; }
  std::size_t bytes() const { return count * step(); }
  /// The elements of `result`, and then those of `allowed`, are its promises.
  std::size_t promises() const { return result.size() / step() + allowed.size(); }
  Expected promise(std::size_t number) const;
  /// How far a float of `result` may be from this finite value.
  Real margin(Real exact) const;
  /// Whether an element that has these bits was never written. A narrower one has them too often by chance.
  bool is_unwritten(Word word) const { return data.empty() && step() >= 4 && word == (poison & type->mask()); }
};

/// An argument by value.
struct Value {
  const Type* type;
  Bytes bytes;
  Pointers pointers = {};
};

/// Local memory. For CUDA it is dynamic shared memory, and has no parameter.
struct Local {
  std::size_t bytes;
};

/// For CUDA it belongs to the image before it, and has no parameter.
struct Sampler {
  enum class Address : std::uint8_t { clamp, border, wrap, mirror };

  Address address = Address::clamp;
  bool is_linear = false;
  bool is_normalized = false;  ///< Of its coordinates.
};

using Argument = std::variant<Value, Local, Reference, Sampler>;

/// As the size of a work-group, it lets an OpenCL driver choose.
inline const Extent any_group{0};

struct Launch {
  Program program = {};
  std::string kernel = {};
  Extent global = {1};  ///< In work-items, for CUDA too.
  Extent local = {};    ///< If empty, groups of up to 256 along the first axis.
  Extent offset = {};
  Extent cluster = {};  ///< For CUDA, in blocks.
  bool is_cooperative = false;
  std::vector<Memory> memories = {};
  std::vector<Argument> arguments = {};
  std::optional<std::string> printed = {};  ///< What it must print.
  std::vector<std::string> features = {};   ///< That the device's compiler must have.
  std::string rule = {};                    ///< What a specification promises of it, and where.
  bool is_print_free = false;               ///< Then `printed` is a pattern, as for fnmatch with FNM_EXTMATCH.

  /// The sampler that follows an argument, or the usual one.
  Sampler sampler_after(std::size_t argument) const;
  /// Whether it may print this.
  bool may_print(const std::string& text) const;
  /// Those among its arguments, in them, and in its memories.
  std::vector<Reference*> references();
  /// What its memories take of a device.
  std::size_t bytes() const;
};

/// The low `bytes` of a word, from a place in memory.
Word word_at(std::string_view memory, std::size_t place, std::size_t bytes);
void append_word(Bytes& memory, Word word, std::size_t bytes);

/// The lines of as_cuda.cuh whose names a portable source uses.
std::string cuda_prelude(std::string_view source);

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::launch
