#include "check/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <set>

#include "diagnosis/defects_file.hpp"
#include "support/calendar.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace gpuassay::check {
namespace {

constexpr double quick_timeout_seconds = 60;
constexpr double full_timeout_seconds = 600;
// A --timeout that is meant for cases must not make a slow driver look hung while it is listed.
constexpr double shortest_listing_seconds = 10;

// Builds of one suite lie in different folders, so only its file's name counts.
std::string describe_selection(const CheckOptions& options) {
  const supervisor::Selection& selection = options.selection;
  std::set<std::string> words;
  for (const auto& [flag, values] : {std::pair("--binding ", &options.bindings),
                                     {"--device ", &selection.devices},
                                     {"--filter ", &selection.filters},
                                     {"--suite ", &options.suites}}) {
    for (const std::string& value : *values) {
      words.insert(flag + (values == &options.suites ? value.substr(value.rfind('/') + 1) : value));
    }
  }
  for (const auto& [name, values] : options.axes) {
    words.insert(fmt::format("--axis {}={}", name, fmt::join(values, ",")));
  }
  if (selection.shard.count > 1)
    words.insert(fmt::format("--shard {}/{}", selection.shard.index, selection.shard.count));
  words.insert(fmt::format("--tier {}", to_string(selection.tier)));
  return support::printable_name(
      fmt::format("{} {}", options.benchmarks_only ? "bench" : "check", fmt::join(words, " ")));
}

}  // namespace

std::vector<diagnosis::Defect> read_expected(const CheckOptions& options) {
  std::vector<diagnosis::Defect> defects;
  for (const std::string& file : options.expect) {
    std::ranges::move(diagnosis::read_defects(file), std::back_inserter(defects));
  }
  return defects;
}

diagnosis::KnownDefects with_shipped(std::vector<diagnosis::Defect> defects, const CheckOptions& options,
                                     const Suites& suites, const supervisor::Settings& settings) {
  std::vector<diagnosis::Defect> ignored;
  if (options.default_expect || std::filesystem::exists(support::shipped_defects())) {
    std::ranges::move(diagnosis::read_defects(support::shipped_defects()),
                      std::back_inserter(options.default_expect ? defects : ignored));
  }
  return {std::move(defects), std::move(ignored), select_cases(suites.controls, {.tier = protocol::Tier::full}),
          settings};
}

supervisor::Settings choose_settings(const CheckOptions& options) {
  const protocol::Tier tier = options.selection.tier;
  return {.seed = options.seed ? *options.seed : std::random_device()(),
          .tier = tier,
          .memory_budget = options.memory_budget,
          .size = options.size,
          .timeout_seconds = options.timeout_seconds.value_or(tier == protocol::Tier::quick ? quick_timeout_seconds
                                                                                            : full_timeout_seconds),
          .varies = options.repeat_seconds.has_value()};
}

record::Run start_record(const CheckOptions& options, const supervisor::Settings& settings) {
  return {{.seed = std::to_string(settings.seed),
           .started = support::format_time(std::time(nullptr)),
           .host = support::clean_text(support::host_name()),
           .version = GPUASSAY_VERSION,
           .commit = support::clean_text(support::variable("GPUASSAY_COMMIT")),
           .shard = fmt::format("{}/{}", options.selection.shard.index, options.selection.shard.count),
           .complete = false,
           .tier = std::string(to_string(settings.tier)),
           .memory_budget = settings.memory_budget,
           .size = settings.size,
           .selection = describe_selection(options)}};
}

double device_listing_seconds(const CheckOptions& options) {
  return std::max(options.timeout_seconds.value_or(listing_seconds), shortest_listing_seconds);
}

}  // namespace gpuassay::check
