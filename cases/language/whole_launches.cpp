#include "language/whole_launches.hpp"

#include <map>

#include "fixture/trial.hpp"
#include "gpuassay/driver_call.hpp"
#include "launches/launch_case.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

std::map<std::string, WholeCase>& cases() {
  static std::map<std::string, WholeCase> all;
  return all;
}

class WholeFixture final : public launches::LaunchCase {
 public:
  using LaunchCase::LaunchCase;

  void run() override {
    const WholeCase& own = cases().at(trial().instance.definition->name);
    const WholeCase::Launches all = own.make(describe_target());
    for (const launches::Showing& one : all) {
      try {
        require_right({one.launch, execute_whole(one.launch, false), one.wording});
        if (own.takes_first) return;
      } catch (const std::exception& error) {
        const std::string status = FailedCall::of(error).status;
        const bool is_too_much = dynamic_cast<const Unsupported*>(&error) != nullptr ||
                                 status.ends_with("_OUT_OF_RESOURCES") || status == "CUDA_ERROR_OUT_OF_MEMORY";
        if (!own.takes_first || !is_too_much || &one == &all.back()) throw;
      }
    }
  }
};

void reduce(const worker::Steps& steps) {
  const launches::Trials trials(steps);
  for (launches::Showing& one : cases().at(steps.instance.definition->name).make(trials.target())) {
    if (std::optional<launches::Showing> shown = trials.show(std::move(one))) return trials.conclude(std::move(*shown));
  }
}

}  // namespace

void add(WholeCase added) {
  Grid grid = raw::grid(raw::kernels, added.rule).only_on(added.api).needs(4 * MiB);
  if (!added.is_quick) grid.full({});
  grid.reduce = reduce;
  const Registration registration(
      "language", added.name.c_str(), std::move(grid),
      [](worker::Trial& trial) { return std::unique_ptr<Fixture>(new WholeFixture(trial)); }, false,
      {__FILE__, __LINE__});
  cases().emplace(added.name, added);
}

launch::Launch make_launch(const launches::Target& target, std::string source, std::string kernel,
                           const std::vector<std::uint32_t>& out) {
  source = target.is_cuda() ? launch::cuda_prelude(source) + source : support::replaced(source, "FUNCTION ", "");
  launch::Launch made{.program = {target.is_cuda() ? launch::Language::cuda : launch::Language::opencl, source},
                      .kernel = std::move(kernel),
                      .global = {static_cast<std::int64_t>(out.size())},
                      .memories = {{"out", &numbers::uint32, out.size()}},
                      .arguments = {launch::Reference{0}}};
  for (const std::uint32_t word : out) {
    launch::append_word(made.memories[0].result, word, sizeof(word));
  }
  return made;
}

}  // namespace gpuassay::kernel_checks
