#include "nightly/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>

#include "support/errors.hpp"
#include "support/text.hpp"

namespace gpuassay::nightly {
namespace {

using support::UsageError;

constexpr double answer_seconds = 120;

using Fields = std::array<std::string, 5>;

std::vector<Fields> split_lines(const std::string& text) {
  std::vector<Fields> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    std::istringstream words(line);
    for (std::string& field : lines.emplace_back()) {
      std::getline(words, field, '|');
    }
  }
  return lines;
}

std::string answer_to(const Command& command) {
  const Ending ending = ask_slurm(command);
  if (ending.status != 0) throw std::runtime_error(complaint_of(ending));
  return ending.out;
}

// A node that sleeps to save power is woken for a job, so it is usable.
bool takes_jobs(const std::string& state) {
  const std::array unusable{"down", "drain", "fail", "future", "inval", "maint"};
  return !state.ends_with('*') &&
         std::none_of(unusable.begin(), unusable.end(), [&](const char* word) { return state.starts_with(word); });
}

// "gpu:a100" for "gpu:a100:2". A type may start with a digit, as "2080ti" does.
std::string without_count(const std::string& request) {
  const std::size_t colon = request.rfind(':');
  if (colon == std::string::npos) return request;
  const std::string last = request.substr(colon + 1);
  const std::size_t digits = std::min(last.find_first_not_of("0123456789"), last.size());
  return digits > 0 && last.size() - digits <= 1 ? request.substr(0, colon) : request;
}

// Whether a node's list, such as "gpu:a100:4(S:0-1),nvme:1", has each name and type that --gres asks for.
bool has_resources(const std::string& offered, const std::string& wanted) {
  std::istringstream requests(wanted == "none" ? "" : wanted);
  for (std::string request; std::getline(requests, request, ',');) {
    const std::string entry = "," + without_count(request);
    const auto ends_in = [&](char end) { return ("," + offered + ",").find(entry + end) != std::string::npos; };
    if (!ends_in(':') && !ends_in('(') && !ends_in(',')) return false;
  }
  return true;
}

// Of a limit such as "1-12:00:00", "2:00:00", "30:00" or "infinite".
double minutes_in(const std::string& limit) {
  const std::size_t dash = limit.find('-');
  const auto days =
      dash == std::string::npos ? std::optional<std::uint64_t>(0) : support::whole_number(limit.substr(0, dash));
  std::uint64_t seconds = 0;
  std::istringstream parts(limit.substr(dash + 1));
  for (std::string part; std::getline(parts, part, ':');) {
    seconds = 60 * seconds + support::whole_number(part).value_or(0);
  }
  const std::uint64_t minutes = days.value_or(0) * 24 * 60 + seconds / 60;
  return minutes > 0 ? static_cast<double>(minutes) : INFINITY;
}

/// A line of sinfo's: one node in one partition.
struct Listing {
  Node node;
  bool is_in_partition;
  bool has_resource;
};

std::vector<Listing> list_nodes(const SlurmOptions& options) {
  std::vector<Listing> listings;
  for (auto [name, partition, state, resources, limit] :
       split_lines(answer_to({"sinfo", "--all", "--noheader", "--Node", "--format=%N|%P|%T|%G|%l"}))) {
    const bool is_default = partition.ends_with('*');
    if (is_default) partition.pop_back();
    const std::string wanted = "," + options.partition.value_or("") + ",";
    listings.push_back(
        {{name, takes_jobs(state) ? "" : state, minutes_in(limit)},
         options.partition ? wanted.find(fmt::format(",{},", partition)) != std::string::npos : is_default,
         has_resources(resources, options.gres.value_or(""))});
  }
  if (std::none_of(listings.begin(), listings.end(), [](const Listing& one) { return one.is_in_partition; })) {
    throw UsageError(options.partition ? "--partition: the cluster has no nodes in \"" + *options.partition + "\""
                                       : "the cluster has no default partition; name one with --partition");
  }
  return listings;
}

void add_once(std::vector<Node>& nodes, const Node& node) {
  const auto is_it = [&](const Node& other) { return other.name == node.name; };
  if (std::none_of(nodes.begin(), nodes.end(), is_it)) nodes.push_back(node);
}

std::vector<Node> named_nodes(const std::vector<Listing>& listings, const std::string& list) {
  std::vector<Node> nodes;
  const Ending expanded = ask_slurm({"scontrol", "show", "hostnames", list});
  if (expanded.status != 0 || expanded.out.empty()) {
    throw UsageError("--nodes: \"" + list + "\" is neither a count nor a list such as gpu[1-4]");
  }
  for (const Fields& line : split_lines(expanded.out)) {
    const auto found = std::find_if(listings.begin(), listings.end(), [&](const Listing& listing) {
      return listing.is_in_partition && listing.node.name == line[0];
    });
    if (found == listings.end()) throw UsageError("--nodes: the partition has no node \"" + line[0] + "\"");
    add_once(nodes, found->node);
  }
  return nodes;
}

}  // namespace

Ending ask_slurm(const Command& command) {
  Ending ending = external::capture(command, answer_seconds);
  if (ending.status == support::Process::not_started)
    throw UsageError("--slurm needs Slurm's command " + command[0] + " on PATH");
  if (ending.timed_out) ending.errors = fmt::format("{} gave no answer in {} s", command[0], answer_seconds);
  return ending;
}

std::string complaint_of(const Ending& ending) {
  std::string text = support::clean_text(ending.errors.empty() ? ending.out : ending.errors);
  text.erase(text.find_last_not_of('\n') + 1);
  return text.empty() ? fmt::format("Slurm's command ended with status {}", ending.status)
                      : support::printable_name(text);
}

std::vector<Node> choose_nodes(const SlurmOptions& options) {
  const std::vector<Listing> listings = list_nodes(options);
  const std::string wanted = options.nodes.value_or("");
  if (wanted.find_first_not_of("0123456789") != std::string::npos) return named_nodes(listings, wanted);
  std::vector<Node> nodes;
  for (const Listing& listing : listings) {
    if (listing.is_in_partition && listing.has_resource) add_once(nodes, listing.node);
  }
  if (nodes.empty()) throw UsageError("--gres: no node of the partition has " + options.gres.value_or(""));
  if (wanted.empty()) return nodes;
  const std::size_t count = support::whole_number(wanted).value_or(0);
  if (count == 0) throw UsageError("--nodes: \"" + wanted + "\" is not a count of 1 or more");
  if (count > nodes.size()) {
    throw UsageError(fmt::format("--nodes: {} were asked for, and the partition has {}", count, nodes.size()));
  }
  std::stable_partition(nodes.begin(), nodes.end(), [](const Node& node) { return node.unusable.empty(); });
  nodes.resize(count);
  return nodes;
}

std::optional<std::map<std::string, QueueEntry>> read_queue(const std::string& job_name) {
  const Ending ending =
      ask_slurm({"squeue", "--all", "--noheader", "--states=all", "--name=" + job_name, "--format=%i|%T|%N|%r"});
  if (ending.status != 0) return std::nullopt;
  std::map<std::string, QueueEntry> entries;
  for (const auto& [id, state, node, reason, unused] : split_lines(ending.out)) {
    entries[id] = {state, node, reason};
  }
  return entries;
}

}  // namespace gpuassay::nightly
