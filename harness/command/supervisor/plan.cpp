#include "supervisor/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "gpuassay/byte_size.hpp"
#include "supervisor/conversation.hpp"
#include "support/patterns.hpp"

namespace gpuassay::supervisor {
namespace {

using support::UsageError;

// Cases of one worker share built kernels, which favours long batches, while jobs balance better with short.
constexpr std::size_t longest_batch = 128;
// A batch reserves its largest need throughout, so large cases are kept from small ones.
constexpr std::size_t large_need = 256 * MiB;

bool is_named(const protocol::DeviceRecord& device, const std::string& part) {
  return support::mentions(device.id, part) || support::mentions(device.name, part);
}

bool is_matched(const protocol::CaseInfo& info, const std::string& filter) {
  return support::matches(filter, info.name) || (!info.measures.empty() && support::matches(filter, info.measures));
}

// FNV-1a. Shards are dealt by it, so a case stays in its shard on every machine, whatever other cases there are.
std::uint32_t hash_of(const std::string& name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char byte : name) {
    hash = (hash ^ byte) * 0x100000001B3;
  }
  return static_cast<std::uint32_t>(hash >> 32 ^ hash);
}

// What a worker may leave out. Users' cases declare that they are raw as the manual says: by a group and a rule.
void complete(protocol::CaseInfo& info) {
  if (info.topic.empty()) info.topic = protocol::usual_topic(info.name);
  if (info.layer == Layer::runtime && !info.rule.empty() && protocol::group_of(info.name) == "driver")
    info.layer = Layer::driver;
}

void require_match(const std::vector<Task>& all, const std::string& filter, protocol::Tier tier) {
  std::set<std::string> groups;
  bool in_full_tier = false;
  for (const Task& task : all) {
    groups.insert(protocol::group_of(task.info->name));
    if (!is_matched(*task.info, filter)) continue;
    if (task.info->tier <= tier) return;
    in_full_tier = true;
  }
  if (in_full_tier)
    throw UsageError(fmt::format("--filter \"{}\" matches cases of the full tier only; add --tier full", filter));
  throw UsageError(
      fmt::format("--filter \"{}\" matches no case. It must match a whole name, as 'scan/*' does; --list "
                  "shows the names. The groups are {}",
                  filter, fmt::join(groups, ", ")));
}

}  // namespace

void list_cases(Suite& suite, double timeout_seconds) {
  Conversation worker(suite.command, {}, {.command = "list", .axes = suite.axes}, timeout_seconds);
  std::set<std::string> names;
  while (auto record = worker.next()) {
    if (const auto* hello = std::get_if<protocol::Hello>(&*record)) {
      suite.binding = hello->binding;
      suite.version = hello->binding_version;
    }
    if (const auto* device = std::get_if<protocol::DeviceRecord>(&*record)) suite.devices.push_back(*device);
    if (const auto* library = std::get_if<protocol::Library>(&*record)) suite.library = *library;
    if (const auto* result = std::get_if<protocol::Result>(&*record); result && is_skip(result->status))
      suite.unsupported[result->name] = result->message;
    auto* info = std::get_if<protocol::CaseInfo>(&*record);
    if (info == nullptr) continue;
    if (!names.insert(info->name).second)
      throw std::runtime_error(fmt::format("{} lists {} twice", suite.command[0], info->name));
    complete(*info);
    suite.cases.push_back(std::move(*info));
  }
  if (worker.ending() == Conversation::Ending::normal && !names.empty()) return;
  throw std::runtime_error(fmt::format("asked for its cases, {} {}{}", suite.command[0],
                                       worker.fault().empty() ? "listed none" : worker.fault(),
                                       quote_log(worker.take_log())));
}

std::vector<const Target*> select_targets(const Inventory& inventory, const Selection& selection) {
  std::set<const Target*> chosen;
  std::string present;
  for (const Target& target : inventory.targets) {
    if (selection.devices.empty()) chosen.insert(&target);
    present += fmt::format("\n  {}  {}", target.device.id, target.device.name);
  }
  for (const std::string& part : selection.devices) {
    // A whole id names one device, though "cuda:1" is also part of "cuda:10".
    const auto has_id = [&](const Target& target) { return target.device.id == part; };
    const bool is_id = std::any_of(inventory.targets.begin(), inventory.targets.end(), has_id);
    bool found = inventory.targets.empty();
    for (const Target& target : inventory.targets) {
      if (is_id ? !has_id(target) : !is_named(target.device, part)) continue;
      chosen.insert(&target);
      found = true;
    }
    if (!found) throw UsageError(fmt::format("--device \"{}\" matches none of the devices present:{}", part, present));
  }
  return {chosen.begin(), chosen.end()};
}

std::vector<Task> select_cases(const std::vector<Suite>& suites, const Selection& selection) {
  std::vector<Task> tasks;
  for (const Suite& suite : suites) {
    for (const protocol::CaseInfo& info : suite.cases) {
      tasks.push_back({&suite, nullptr, &info});
    }
  }
  for (const std::string& filter : selection.filters) {
    require_match(tasks, filter, selection.tier);
  }
  std::erase_if(tasks, [&](const Task& task) {
    const auto& filters = selection.filters;
    const auto is_wanted = [&](const std::string& filter) { return is_matched(*task.info, filter); };
    return task.info->tier > selection.tier ||
           (!filters.empty() && std::none_of(filters.begin(), filters.end(), is_wanted));
  });
  std::erase_if(tasks, [&](const Task& task) {
    return hash_of(task.info->name) % selection.shard.count + 1 != selection.shard.index;
  });
  return tasks;
}

std::vector<Task> assign_targets(const std::vector<Task>& cases, const std::vector<const Target*>& targets) {
  std::vector<Task> tasks;
  for (const Target* target : targets) {
    for (const Task& task : cases) {
      const bool applies = target->is_brought ? std::ranges::count(task.suite->devices, target->device.id,
                                                                   &protocol::DeviceRecord::id) > 0
                                              : task.info->api.empty() || task.info->api == target->device.api;
      if (applies) tasks.push_back({task.suite, target, task.info});
    }
  }
  std::stable_partition(tasks.begin(), tasks.end(), [](const Task& task) { return is_raw(task.info->layer); });
  return tasks;
}

void add_named_numbers(Suite& suite, const std::vector<std::string>& filters) {
  std::map<std::string, const protocol::CaseInfo*> numbered;
  for (const protocol::CaseInfo& info : suite.cases) {
    if (info.is_numbered) numbered.try_emplace(info.topic, &info);
  }
  std::vector<protocol::CaseInfo> added;
  for (const std::string& filter : filters) {
    for (const auto& [topic, first] : numbered) {
      if (const auto named = renumbered(*first, filter)) added.push_back(*named);
    }
  }
  for (const protocol::CaseInfo& named : added) {
    std::erase_if(suite.cases, [&](const protocol::CaseInfo& info) { return info.name == named.name; });
    suite.cases.push_back(named);
  }
}

std::size_t batch_length(const Task& task) {
  if (task.info->is_sequence()) return longest_batch / 2;
  // Each takes a millisecond or so once its kernel is built, and a binding may take seconds to start.
  if (task.info->layer == Layer::binding) return 3 * longest_batch;
  // A compiler for a processor takes ten times as long over each generated program.
  if (task.info->is_numbered) return task.target->device.is_gpu() ? 4 * longest_batch : longest_batch / 4;
  return (task.info->shares_program ? 2 : 1) * longest_batch;
}

std::vector<Batch> make_batches(const std::vector<Task>& tasks, const Settings& settings) {
  std::vector<Batch> batches;
  std::map<std::tuple<const Target*, const Suite*, std::string, bool, bool>, std::size_t> open;
  for (const Task& task : tasks) {
    const protocol::CaseInfo& info = *task.info;
    const bool is_alone = info.own_process || (info.shares_program && settings.breaks_programs(task));
    const bool is_large = info.needs_bytes > large_need;
    // Large benchmarks of all groups share a worker, and so the pages of its heap.
    const std::string group = is_large && !info.measures.empty() ? ""
                              : info.is_numbered                 ? info.topic
                                                                 : protocol::group_of(info.name);
    const std::tuple key(task.target, task.suite, is_alone ? info.name : group, info.exclusive, is_large);
    if (!open.contains(key) || batches[open[key]].size() == batch_length(task)) {
      open[key] = batches.size();
      batches.emplace_back();
    }
    batches[open[key]].push_back(task);
  }
  return batches;
}

}  // namespace gpuassay::supervisor
