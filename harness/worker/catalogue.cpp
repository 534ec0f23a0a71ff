#include "worker/catalogue.hpp"

#include <deque>
#include <map>

namespace gpuassay {
namespace worker {
namespace {

std::deque<Definition>& definitions() {
  static std::deque<Definition> all;
  return all;
}

std::vector<Parameters> combinations(const std::vector<Axis>& axes) {
  std::vector<Parameters> all{Parameters()};
  for (const Axis& axis : axes) {
    std::vector<Parameters> longer;
    for (const Parameters& start : all) {
      for (const Choice& choice : axis.choices) {
        longer.push_back(start.with(axis.name, choice.text));
      }
    }
    all = std::move(longer);
  }
  return all;
}

Instance instantiate(const Definition& definition, const Parameters& parameters, protocol::Tier tier) {
  const Grid& grid = definition.grid;
  protocol::CaseInfo info{.tier = tier,
                          .needs_bytes = grid.need(parameters),
                          .exclusive = grid.whole_device || definition.is_benchmark,
                          .own_process = grid.own_process,
                          .api = grid.api,
                          .explains = grid.explained};
  std::string suffix;
  for (const auto& [axis, value] : parameters.values()) {
    suffix += "/" + value;
    info.parameters[axis] = value;
  }
  info.name = definition.group + "/" + definition.name + suffix;
  if (definition.is_benchmark) {
    info.measures = info.name;
    info.name = definition.group + "/timed_" + definition.name + (grid.peer.empty() ? "" : "_by_" + grid.peer) + suffix;
  }
  return {&definition, parameters, std::move(info)};
}

std::vector<Instance> build_catalogue() {
  std::vector<Instance> instances;
  std::map<std::string, const Definition*> owners;
  const auto add = [&](const Definition& definition, const std::vector<Axis>& axes, protocol::Tier tier) {
    for (const Parameters& parameters : combinations(axes)) {
      Instance instance = instantiate(definition, parameters, tier);
      const auto [owner, is_new] = owners.emplace(instance.info.name, &definition);
      if (owner->second != &definition) throw std::logic_error("two cases are named " + owner->first);
      if (is_new) instances.push_back(std::move(instance));
    }
  };
  for (const Definition& definition : definitions()) {
    const Grid& grid = definition.grid;
    if (!grid.api.empty() && grid.api != "opencl" && grid.api != "cuda") {
      throw std::logic_error("only_on takes \"opencl\" or \"cuda\", not \"" + grid.api + "\"");
    }
    if (grid.quick_products.empty() && grid.full_products.empty()) add(definition, {}, protocol::Tier::quick);
    for (const auto& axes : grid.quick_products) {
      add(definition, axes, protocol::Tier::quick);
    }
    for (const auto& axes : grid.full_products) {
      add(definition, axes, protocol::Tier::full);
    }
  }
  return instances;
}

}  // namespace

const std::vector<Instance>& catalogue() {
  static const std::vector<Instance> instances = build_catalogue();
  return instances;
}

}  // namespace worker

Registration::Registration(const char* group, const char* name, Grid grid, Factory factory, bool is_benchmark,
                           Place place) {
  worker::definitions().push_back({group, name, std::move(grid), factory, is_benchmark, place});
}

}  // namespace gpuassay
