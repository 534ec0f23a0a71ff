#include "launch/reproducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "launch/c_text.hpp"
#include "launch/file.hpp"
#include "launch/options.hpp"
#include "support/text.hpp"

namespace gpuassay::launch {
namespace {

using Pieces = std::vector<std::string>;

// For a kernel check, these come to under 150 with the longer template and the remarks.
constexpr std::size_t source_lines = 32;
constexpr std::size_t data_lines = 4;
constexpr std::size_t most_expected = 12;
constexpr std::size_t most_inline_bytes = 256 * KiB;

std::string padded(Extent extent, std::int64_t rest) {
  extent.resize(3, rest);
  return fmt::format("{}", fmt::join(extent, ", "));
}

std::string write_words(const Type& type, const Bytes& bytes, std::size_t most_lines) {
  Pieces pieces;
  for (std::size_t place = 0; place < bytes.size(); place += type.bits / 8) {
    pieces.push_back(fmt::format("{:#x},", word_at(bytes, place, type.bits / 8)));
  }
  return most_lines > 0 ? lay_out(pieces, 8, most_lines) : fmt::format("{}", fmt::join(pieces, " "));
}

std::string write_expected(const Launch& launch, const Misses& shown) {
  Pieces pieces;
  const auto add = [&](std::size_t memory, std::size_t promise) {
    const Expected expected = launch.memories[memory].promise(promise);
    std::string ranges;
    for (const auto& [low, high] : expected.ranges) {
      ranges += fmt::format("{}{{{:#x}, {:#x}}}", ranges.empty() ? "" : ", ", low, high);
    }
    if (expected.is_promised)
      pieces.push_back(fmt::format("{{{}, {}, {}, {}, {}, {{{}}}}},", memory, expected.index, expected.words,
                                   expected.type->bits, expected.ranges.size(), ranges));
  };
  for (std::size_t place = 0; place < std::min(shown.wrong.size(), most_expected); ++place) {
    add(shown.wrong[place].memory, shown.wrong[place].promise);
  }
  for (std::size_t memory = 0; memory < launch.memories.size() && shown.wrong.empty(); ++memory) {
    for (std::size_t number = 0; number < launch.memories[memory].promises() && pieces.size() < most_expected;
         ++number) {
      add(memory, number);
    }
  }
  return lay_out(pieces, 1, data_lines);
}

class Writer {
 public:
  explicit Writer(const Launch& launch) : launch_(launch) {}

  Reproducer write(const Misses& shown, const std::string& device) && {
    const Program& program = launch_.program;
    const std::string pattern = support::replaced(embedded("reproducer.c.in"), "@launch@\n",
                                                  embedded(is_cuda_ ? "launch_cuda.c.in" : "launch_opencl.c.in"));
    const std::map<std::string, std::string> values{{"source", write_source()},
                                                    {"source_bytes", std::to_string(program.text.size())},
                                                    {"memory", write_memories()},
                                                    {"recipes", write_recipes()},
                                                    {"expected", write_expected(launch_, shown)},
                                                    {"guard", std::to_string(guard_bytes)},
                                                    {"device", c_string(device)},
                                                    {"options", write_options()},
                                                    {"kernel", c_string(launch_.kernel)},
                                                    {"arguments", write_arguments()},
                                                    {"setup", write_setup()},
                                                    {"cluster", padded(launch_.cluster, 1)},
                                                    {"cooperative", launch_.is_cooperative ? "1" : "0"},
                                                    {"shared", std::to_string(shared_bytes_)},
                                                    {"dimensions", std::to_string(launch_.global.size())},
                                                    {"global", padded(launch_.global, 1)},
                                                    {"local", padded(launch_.local, 1)},
                                                    {"offset", padded(launch_.offset, 0)},
                                                    {"printed", c_string(launch_.printed.value_or(""))}};
    const bool has_image =
        std::ranges::any_of(launch_.memories, [](const Memory& one) { return one.image.has_value(); });
    const bool has_array =
        std::ranges::any_of(launch_.memories, [](const Memory& one) { return one.image && one.image->is_array; });
    const bool is_configured = launch_.is_cooperative || !launch_.cluster.empty();
    std::string text = fill(pattern,
                            {{"cuda", is_cuda_},
                             {"opencl", !is_cuda_},
                             {"source", program.is_source()},
                             {"nvrtc", is_cuda_ && program.is_source()},
                             {"loaded", !program.is_source()},
                             {"spirv", program.language == Language::spirv},
                             {"binary", program.language == Language::opencl_binary},
                             {"build", launch_.kernel.empty()},
                             {"pointers", has_pointers_},
                             {"configured", is_configured},
                             {"plain", !is_configured},
                             {"files", !data_.empty()},
                             {"image", has_image},
                             {"array", has_array},
                             {"shared", shared_bytes_ > 0},
                             {"printf", launch_.printed.has_value()},
                             {"text", launch_.printed && !launch_.is_print_free},
                             {"pattern", launch_.printed && launch_.is_print_free}},
                            values);
    return {std::move(text), std::move(data_)};
  }

 private:
  std::string beside(const Bytes& bytes) {
    const std::string& name = data_.emplace(side_file_name(bytes), bytes).first->first;
    return fmt::format("read_beside({}, {})", c_string(name), bytes.size());
  }

  std::string write_source() {
    const Program& program = launch_.program;
    if (!program.is_text() || program.text.size() > most_inline_bytes) return " " + beside(program.text);
    Pieces pieces;
    std::istringstream lines(program.text);
    for (std::string line; std::getline(lines, line);) {
      pieces.push_back(c_string(line + "\n"));
    }
    return lay_out(pieces, 1, source_lines);
  }

  std::string write_options() const {
    const std::string& options = launch_.program.options;
    if (!is_cuda_) return c_string(options);
    if (!launch_.program.is_source()) return std::to_string(optimisation_level(options));
    std::string list = chooses_architecture(options) ? "" : "text";
    for (const std::string& word : split_options(options)) {
      list += (list.empty() ? "" : ", ") + c_string(word);
    }
    return list;
  }

  std::string write_format(const Type& type, const Image& image) const {
    if (type.is_float() && is_cuda_) return type.bits == 16 ? "CU_AD_FORMAT_HALF" : "CU_AD_FORMAT_FLOAT";
    if (type.is_float()) return type.bits == 16 ? "CL_HALF_FLOAT" : "CL_FLOAT";
    if (image.is_normalized && !is_cuda_) return fmt::format("CL_{}NORM_INT{}", type.is_signed ? 'S' : 'U', type.bits);
    return fmt::format("{}_{}SIGNED_INT{}", is_cuda_ ? "CU_AD_FORMAT" : "CL", type.is_signed ? "" : "UN", type.bits);
  }

  std::string write_memories() {
    std::size_t inline_bytes = 0;
    std::string text;
    for (const Memory& memory : launch_.memories) {
      std::string data = "NULL";
      if (!memory.data.empty() && memory.recipe.empty()) {
        inline_bytes += memory.bytes();
        data = inline_bytes > most_inline_bytes ? beside(memory.data)
                                                : fmt::format("(uint{}_t[]){{{}}}", memory.type->bits,
                                                              write_words(*memory.type, memory.data, data_lines));
      }
      const std::optional<Image>& image = memory.image;
      const std::string shape =
          image ? fmt::format(", {}, {{{}}}, {}, {}, {:d}{}", image->extent.size(), padded(image->extent, 1),
                              image->channels, write_format(*memory.type, *image), image->is_written,
                              image->is_array ? ", 1" : "")
                : "";
      text +=
          fmt::format("\n    {{{}, {}, {}, {}{}}},", c_string(memory.name), memory.count, memory.step(), data, shape);
    }
    return text;
  }

  std::string write_recipes() const {
    std::string text;
    for (std::size_t place = 0; place < launch_.memories.size(); ++place) {
      const Memory& memory = launch_.memories[place];
      if (memory.recipe.empty()) continue;
      text += fmt::format("\n  for (size_t k = 0; k < {}; ++k) ((uint{}_t*)(memory[{}].host + GUARD))[k] = {};",
                          memory.count, memory.type->bits, place, memory.recipe);
    }
    return text;
  }

  // A global takes the place of its allocation, whose guards stay whole.
  std::string write_setup() const {
    std::string text;
    for (std::size_t place = 0; place < launch_.memories.size(); ++place) {
      const Memory& memory = launch_.memories[place];
      for (const auto& [at, reference] : memory.pointers) {
        text += fmt::format(
            "\n  CHECK(cuMemcpyHtoD(memory[{}].device + GUARD + {}, &(CUdeviceptr){{memory[{}].device + GUARD + {}}}, "
            "8));",
            place, at, reference.memory, reference.offset);
      }
      if (memory.is_global)
        text += fmt::format(
            "\n  CHECK(cuModuleGetGlobal(&memory[{0}].global, NULL, module, memory[{0}].name) || "
            "cuMemcpyDtoD(memory[{0}].global, memory[{0}].device + GUARD, {1}));",
            place, memory.bytes());
    }
    return text;
  }

  std::string write_sampler(const Sampler& sampler) const {
    constexpr std::array opencl{"CL_ADDRESS_CLAMP_TO_EDGE", "CL_ADDRESS_CLAMP", "CL_ADDRESS_REPEAT",
                                "CL_ADDRESS_MIRRORED_REPEAT"};
    constexpr std::array cuda{"CLAMP", "BORDER", "WRAP", "MIRROR"};
    const auto address = static_cast<std::size_t>(sampler.address);
    if (is_cuda_)
      return fmt::format("CU_TR_ADDRESS_MODE_{}, {:d}, {:d}", cuda.at(address), sampler.is_linear,
                         sampler.is_normalized);
    return fmt::format("sizeof(cl_sampler), &(cl_sampler){{clCreateSampler(context, {:d}, {}, CL_FILTER_{}, NULL)}}",
                       sampler.is_normalized, opencl.at(address), sampler.is_linear ? "LINEAR" : "NEAREST");
  }

  // For CUDA the address of its value, and for OpenCL its size too. Nothing if it has no parameter.
  std::string write_argument(std::size_t place) {
    const Argument& argument = launch_.arguments[place];
    if (const auto* value = std::get_if<Value>(&argument)) {
      std::string text = fmt::format("{}(uint{}_t[]){{{}}}", is_cuda_ ? "" : fmt::format("{}, ", value->bytes.size()),
                                     value->type->bits, write_words(*value->type, value->bytes, 0));
      for (const auto& [at, reference] : value->pointers) {
        text =
            fmt::format("point({}, {}, memory[{}].device + GUARD + {})", text, at, reference.memory, reference.offset);
        has_pointers_ = true;
      }
      return text;
    }
    if (const auto* local = std::get_if<Local>(&argument)) {
      shared_bytes_ += local->bytes;
      return is_cuda_ ? "" : fmt::format("{}, NULL", local->bytes);
    }
    if (const auto* sampler = std::get_if<Sampler>(&argument)) return is_cuda_ ? "" : write_sampler(*sampler);
    const auto& [index, offset, bytes] = std::get<Reference>(argument);
    const Memory& memory = launch_.memories[index];
    if (memory.image && is_cuda_) {
      return fmt::format("&(CUtexObject){{view(memory + {}, {}, {:d})}}", index,
                         write_sampler(launch_.sampler_after(place)),
                         !memory.type->is_float() && !memory.image->is_normalized);
    }
    if (memory.image) return fmt::format("sizeof(cl_mem), &memory[{}].device", index);
    if (is_cuda_) return fmt::format("&(CUdeviceptr){{memory[{}].device + GUARD + {}}}", index, offset);
    return fmt::format("sizeof(cl_mem), &(cl_mem){{part(memory + {}, {}, {})}}", index, offset,
                       bytes > 0 ? bytes : memory.bytes() - offset);
  }

  std::string write_arguments() {
    std::string text;
    for (std::size_t place = 0; place < launch_.arguments.size(); ++place) {
      const std::string written = write_argument(place);
      if (written.empty()) continue;
      text += is_cuda_ ? written + ", " : fmt::format("\n  CHECK(clSetKernelArg(kernel, {}, {}));", place, written);
    }
    return text;
  }

  const Launch& launch_;
  bool is_cuda_ = launch_.program.api() == "cuda";
  std::map<std::string, Bytes> data_;
  std::size_t shared_bytes_ = 0;
  bool has_pointers_ = false;
};

}  // namespace

Reproducer write_reproducer(const Launch& launch, const Misses& shown, const std::string& device,
                            const std::vector<std::string>& remarks) {
  std::string header;
  for (const std::string& remark : remarks) {
    // Nothing in a comment of this kind counts, unless a backslash is last on its line.
    const std::string line = support::first_line(support::clean_text(remark), KiB);
    header += "// " + line + (line.ends_with('.') ? "\n" : ".\n");
  }
  Reproducer reproducer = Writer(launch).write(shown, device);
  reproducer.text.insert(0, header);
  return reproducer;
}

}  // namespace gpuassay::launch
