// Generated sequences of a driver's calls, and reduced ones that are kept because they show a defect.

#include <nlohmann/json.hpp>
#include <sstream>

#include "embedded.hpp"
#include "fixture/trial.hpp"
#include "gpuassay/case.hpp"
#include "sequences/sequence_case.hpp"

#if GPUASSAY_WITH_CUDA_CALLS
#include "cuda_calls/dialect.hpp"
#endif
#if GPUASSAY_WITH_OPENCL
#include "opencl_calls/dialect.hpp"
#endif

namespace gpuassay::cases {
namespace {

using sequences::Sequence;
using sequences::to_word;

constexpr int in_quick_tier = 8;
constexpr int in_full_tier = 128;

constexpr const char* rule =
    "Each call of a valid sequence gives the status, answers and bytes that its API specifies, and returns.";

std::vector<Axis> numbers(int first, int end) {
  Axis axis{"number", {}};
  for (int number = first; number < end; ++number) {
    axis.choices.emplace_back(number);
  }
  return {axis};
}

std::unique_ptr<sequences::Dialect> read_dialect(const nlohmann::json& target) {
#if GPUASSAY_WITH_CUDA_CALLS
  if (target.at("api") == "cuda") return cuda_calls::read_dialect(target);
#endif
#if GPUASSAY_WITH_OPENCL
  if (target.at("api") == "opencl") return opencl_calls::read_dialect(target);
#endif
  throw std::logic_error("no sequences are drawn for the API " + target.value("api", ""));
}

class CallsCase : public sequences::SequenceCase {
 public:
  using SequenceCase::SequenceCase;

  void make_calls([[maybe_unused]] const std::optional<Sequence>& stored) {
#if GPUASSAY_WITH_CUDA_CALLS
    if (info().api == "cuda") {
      const auto id = static_cast<CUdevice>(device().native_handle());
      return run(*cuda_calls::make_dialect(cuda_calls::Target::describe(id, info())),
                 {to_word(id), to_word(RAW(cuCtxGetCurrent).get()), 0, to_word(CU_STREAM_PER_THREAD)}, stored);
    }
#endif
#if GPUASSAY_WITH_OPENCL
    if (const auto* opencl = dynamic_cast<raw::OpenCl*>(&driver())) {
      auto* const platform = RAW(clGetDeviceInfo).ask<cl_platform_id>(opencl->device(), CL_DEVICE_PLATFORM);
      return run(
          *opencl_calls::make_dialect(opencl_calls::Target::describe(opencl->device(), opencl->context(), info())),
          {to_word(opencl->device()), to_word(platform)}, stored);
    }
#endif
    throw Unsupported("sequences of CUDA's calls need a build with CUDA 12");
  }
};

Grid generated_grid() {
  Grid grid = raw::grid(raw::misuse, rule);
  grid.quick(numbers(0, in_quick_tier)).full(numbers(in_quick_tier, in_full_tier));
  grid.needs([](const Parameters& own) { return sequences::need_of(std::stoull(own.text("number"))); });
  grid.is_numbered = true;
  grid.reduce = [](const worker::Steps& steps) { sequences::reduce(steps, read_dialect, {}); };
  return grid;
}

/// The text of each, by its case's name within the group.
const std::map<std::string, std::string> stored = [] {
  std::map<std::string, std::string> texts;
  std::istringstream lines{std::string(embedded("sequences.txt"))};
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('[')) {
      name = "sequence/" + line.substr(1, line.size() - 2);
    } else if (!name.empty()) {
      texts[name] += line + "\n";
    }
  }
  return texts;
}();

Sequence moves_of(const worker::Instance& instance) {
  return sequences::parse_sequence(stored.at(instance.definition->name));
}

class StoredCase final : public CallsCase {
 public:
  using CallsCase::CallsCase;

  void body() override { make_calls(moves_of(trial().instance)); }
};

// Each is a topic of its own, since each shows another defect.
const bool are_added = [] {
  for (const auto& [name, text] : stored) {
    const bool is_cuda = sequences::parse_sequence(text).moves.at(0).row.starts_with("cu");
    Grid grid = (is_cuda ? raw::on_cuda : raw::on_opencl)(raw::extras, rule).needs(sequences::need_of(0));
    if (text.starts_with("full_tier\n")) grid.full({});
    grid.reduce = [](const worker::Steps& steps) { sequences::reduce(steps, read_dialect, moves_of(steps.instance)); };
    const Registration registration(
        "driver", name.c_str(), std::move(grid),
        [](worker::Trial& trial) { return std::unique_ptr<Fixture>(new StoredCase(trial)); }, false,
        {__FILE__, __LINE__});
  }
  return true;
}();

}  // namespace

GPUASSAY_CASE_WITH(CallsCase, generated, calls, generated_grid()) {
  make_calls({});
}

}  // namespace gpuassay::cases
