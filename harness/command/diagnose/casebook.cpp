#include "diagnose/casebook.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace gpuassay::diagnose {

using protocol::Status;
using protocol::Symptom;

Charge Charge::of_program(const replay::Fault& fault, Symptom symptom) {
  return {{.cause = fault.cause, .blame = record::Blame::program, .evidence = fault.evidence, .advice = fault.advice},
          symptom};
}

std::string count_launches(std::uint64_t count) {
  return fmt::format("{} launch{}", count, count == 1 ? "" : "es");
}

void Tally::add(const std::string& statement, const std::string& kernel, std::uint64_t launches) {
  auto& [count, kernels] = statements_[statement];
  count += launches;
  if (!kernel.empty()) kernels.insert(kernel);
}

void Tally::append_to(std::vector<std::string>& lines, const std::string& opening) const {
  constexpr std::ptrdiff_t most_named = 5;
  for (const auto& [statement, entry] : statements_) {
    const auto& [count, kernels] = entry;
    const std::ptrdiff_t named = std::min(std::ssize(kernels), most_named);
    std::string subject = fmt::format(", {} of `{}`", count_launches(count),
                                      fmt::join(kernels.begin(), std::next(kernels.begin(), named), "`, `"));
    if (named < std::ssize(kernels)) subject += fmt::format(" and {} more kernels", std::ssize(kernels) - named);
    lines.push_back(
        support::printable_name(fmt::format("{}{}: {}", opening, kernels.empty() ? "" : subject, statement)));
  }
}

void Casebook::add(const replay::Target* target, protocol::Result result) {
  const std::string id = target != nullptr ? target->device.id : record::no_device;
  if (target != nullptr && std::ranges::count(run_.devices, id, &protocol::DeviceRecord::id) == 0)
    run_.devices.push_back(target->device);
  result.message = support::clean_text(result.message);
  run_.results.push_back({{id}, std::move(result)});
}

void Casebook::add(const replay::Target* target, const std::string& name, Charge charge) {
  for (std::string* text : {&charge.cause, &charge.advice}) {
    *text = support::printable_name(*text);
  }
  std::ranges::for_each(charge.evidence, [](std::string& line) { line = support::printable_name(line); });
  charge.source = support::clean_text(support::shortened(charge.source, 128 * KiB));
  charge.build_log = support::clean_text(charge.build_log);
  const Status failed = charge.symptom == Symptom::crash  ? Status::crash
                        : charge.symptom == Symptom::hang ? Status::timeout
                                                          : Status::fail;
  charge.results = {run_.results.size()};
  charge.rerun = rerun_;
  if (!charge.reproducer.empty()) {
    const std::size_t start = name.find('/') + 1;
    const std::string folder = "reproducers/";
    const std::string own = folder + name.substr(start, name.find('/', start) - start);
    for (auto& [file, bytes] : std::exchange(charge.reproducer_files, {})) {
      const bool is_own = file.starts_with("reproducer.");
      charge.reproducer_files[is_own ? own + file.substr(file.find('.')) : folder + file] = std::move(bytes);
    }
    charge.reproducer = own + ".c";
  }
  add(target, {.name = name, .status = failed, .symptom = charge.symptom, .message = charge.cause});
  run_.add(std::move(charge));
}

bool Casebook::has_findings() const {
  return !run_.findings.empty();
}

}  // namespace gpuassay::diagnose
