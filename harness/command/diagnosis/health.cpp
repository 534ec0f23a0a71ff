#include "diagnosis/health.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "diagnosis/blame.hpp"

namespace gpuassay::diagnosis {
namespace {

using record::Blame;
using State = std::map<std::string, double>;

// Healthy cards reach 0.8 of each peak or more. One that has lost half of something stays under this.
constexpr double lowest_healthy_fraction = 0.6;
// A healthy card meets its limit of power for a moment now and then.
constexpr double most_slowed_share = 0.1;
constexpr std::size_t most_slowed_readings = 4;

struct Cause {
  Blame blame;
  const char* advice;
  std::string evidence;
};

double figure(const State& state, const std::string& name) {
  return state.contains(name) ? state.at(name) : 0;
}

std::optional<Cause> find_slowdown(const State& state) {
  const std::string clock =
      fmt::format("its clock at {} MHz of {}, at {} C and {:.0f} W", figure(state, "clock_mhz"),
                  figure(state, "highest_clock_mhz"), figure(state, "celsius"), figure(state, "watts"));
  if (figure(state, "slowed_by_heat") > 0)
    return {
        {Blame::environment, "check the card's fans, its heat sink and the air that reaches it", "heat held " + clock}};
  if (figure(state, "slowed_by_power") > 0)
    return {{Blame::environment, "check the card's power limit, its cables and its supply",
             "a limit of power held " + clock}};
  return std::nullopt;
}

Cause find_cause(const record::Run& run, const record::Measurement& slow) {
  const protocol::DeviceRecord device = run.device(slow.device);
  const std::string link =
      fmt::format("PCIe {} x{}", figure(slow.conditions, "link_generation"), figure(slow.conditions, "link_width"));
  const bool is_transfer = slow.control == Control::link_speed;
  if (is_transfer && figure(slow.conditions, "link_width") > 0 && link != slow.peak_from) {
    return {Blame::environment,
            "seat the card again, and check its slot, its riser and the firmware's settings for them",
            fmt::format("its link runs as {} under load, and could be {}", link, slow.peak_from)};
  }
  if (const auto slowdown = find_slowdown(slow.conditions); slowdown && !is_transfer) return *slowdown;
  if (device.is_shared() || figure(slow.conditions, "other_programs") > 0)
    return {Blame::environment, "run it again when nothing else uses the card", "another program was using the card"};
  if (is_transfer)
    return {Blame::unknown,
            "run it on the processor that is nearest to the card, and look for a switch or an IOMMU between them",
            "the card's own link is as wide and fast as it can be"};
  for (const record::Measurement& other : run.measurements) {
    if (other.name != slow.name || other.fraction_of_peak < lowest_healthy_fraction ||
        !is_like_card(device, run.device(other.device)))
      continue;
    return {Blame::hardware, replace_card,
            fmt::format("{} is a like card under the same driver, and reaches {:.0f}%", other.device,
                        100 * other.fraction_of_peak)};
  }
  return {Blame::unknown, "see whether its clocks have been locked, and compare it with a like card",
          "neither heat, power nor another program accounts for it"};
}

Cause find_cause_of_excess(const record::Measurement& fast) {
  if (fast.control == Control::link_speed)
    return {Blame::unknown,
            "see whether a faster link stands beside PCI Express; if so, judge transfers by its figures",
            "the host's clock timed it"};
  return {Blame::unknown, "see whether its clocks have been raised, and compare it with a like card",
          "the device's timer agrees with the host's clock"};
}

// A card at the cap of power that it was built for computes at a lower clock than its peak has.
double healthy_fraction(const record::Measurement& measured) {
  const State& state = measured.conditions;
  if (measured.counts.empty() || figure(state, "at_power_cap") <= 0) return lowest_healthy_fraction;
  return lowest_healthy_fraction * figure(state, "clock_mhz") / figure(state, "highest_clock_mhz");
}

/// Gathers what is said of one card for one reason into one finding.
class Warnings {
 public:
  explicit Warnings(const record::Run& run) : run_(run) {}

  /// `measured` is what the warning is about. Without it, it goes with the device's first result of that layer.
  void add(const std::string& device, const record::Measurement* measured, const std::string& text,
           const Cause& cause) {
    const auto is_first = [&](const record::Result& one) { return one.device == device && one.layer == Layer::device; };
    const auto result = measured != nullptr ? run_.results.begin() + static_cast<std::ptrdiff_t>(measured->result)
                                            : std::ranges::find_if(run_.results, is_first);
    // One that is under its floor has a finding already.
    if (result == run_.results.end() || result->layer != Layer::device || is_failure(result->status)) return;
    const auto [place, is_new] = places_.try_emplace({run_.device(device).hardware, cause.advice}, findings.size());
    if (is_new)
      findings.push_back({.cause = text,
                          .blame = cause.blame,
                          .evidence = {cause.evidence},
                          .advice = cause.advice,
                          .is_warning = true});
    record::Finding& finding = findings[place->second];
    if (!is_new && measured == nullptr) return;
    if (!is_new) finding.evidence.push_back(text);
    finding.results.push_back(result - run_.results.begin());
  }

  std::vector<record::Finding> findings;

 private:
  const record::Run& run_;
  std::map<std::pair<std::string, std::string>, std::size_t> places_;
};

void add_readings(const record::Run& run, const std::string& device, Warnings& warnings) {
  std::vector<const State*> slowed;
  std::map<std::string, std::set<double>> errors;
  std::size_t count = 0;
  for (const record::Reading& reading : run.readings) {
    if (reading.device != device) continue;
    ++count;
    if (find_slowdown(reading.state)) slowed.push_back(&reading.state);
    for (const auto& [name, value] : reading.state) {
      if (name.starts_with("ecc_")) errors[name].insert(value);
    }
  }
  const double share = static_cast<double>(slowed.size()) / static_cast<double>(std::max<std::size_t>(count, 1));
  if (const auto cause = share > most_slowed_share && slowed.size() > most_slowed_readings
                             ? find_slowdown(*slowed.back())
                             : std::nullopt)
    warnings.add(device, nullptr,
                 fmt::format("{} was throttled in {:.0f}% of its time under load", device, 100 * share), *cause);
  for (const auto& [kind, counts] : errors) {
    if (counts.size() <= 1) continue;
    warnings.add(
        device, nullptr,
        fmt::format("ECC {} {} errors in the memory of {}", kind == "ecc_corrected" ? "corrected" : "could not correct",
                    *counts.rbegin() - *counts.begin(), device),
        {Blame::hardware, "the results were right; watch the count, and replace the card if it goes on rising",
         "the count rose during this run"});
  }
}

}  // namespace

std::vector<record::Finding> find_warnings(const record::Run& run,
                                           const std::function<std::string(std::size_t)>& rerun) {
  Warnings warnings(run);
  for (const record::Measurement& measured : run.measurements) {
    const bool is_fast = beats_peak(measured);
    if (measured.peak <= 0 || (!is_fast && measured.fraction_of_peak >= healthy_fraction(measured))) continue;
    warnings.add(measured.device, &measured,
                 fmt::format("{} on {} reaches {}{:.0f}% of its peak ({})", measured.name, measured.device,
                             is_fast ? "" : "only ", 100 * measured.fraction_of_peak, measured.peak_from),
                 is_fast ? find_cause_of_excess(measured) : find_cause(run, measured));
  }
  for (const protocol::DeviceRecord& device : run.devices) {
    add_readings(run, device.id, warnings);
  }
  for (record::Finding& finding : warnings.findings) {
    finding.rerun = rerun(finding.results.front());
  }
  return warnings.findings;
}

}  // namespace gpuassay::diagnosis
