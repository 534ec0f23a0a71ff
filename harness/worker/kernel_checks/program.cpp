#include "kernel_checks/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using support::replaced;

// Mesa turns a `switch` into nested branches, and llvmpipe drops those that are more than 80 deep.
constexpr std::size_t most_in_kernel = 32;

bool has_room(const std::vector<const Check*>& kernel, const Check& added) {
  std::size_t size = added.size;
  for (const Check* check : kernel) {
    size += check->size;
  }
  return size <= most_in_kernel;
}

std::string indented(const std::string& text) {
  return "  " + replaced(text, "\n", "\n  ") + "\n";
}

std::string write_kernel(const std::string& name, const std::vector<const Check*>& checks, const Target& target) {
  const Check& first = *checks.front();
  std::string parameters = first.parameters;
  if (first.image && target.is_cuda()) parameters += ", cudaSurfaceObject_t image";
  if (first.image && !target.is_cuda())
    parameters += fmt::format(", __write_only image{}d_t image", first.image->extent[2] > 1 ? 3 : 2);
  std::string body = first.body;
  if (checks.size() > 1) {
    parameters += ", int choice";
    body = "switch (choice) {\n";
    for (std::size_t index = 0; index < checks.size(); ++index) {
      body += fmt::format("case {}: {{\n{}}} break;\n", index, indented(checks[index]->body));
    }
    body += "}";
  }
  return fmt::format("__kernel void {}({}) {{\n{}}}\n", name, parameters,
                     indented(replaced(first.frame, "$BODY", body)));
}

}  // namespace

Source write_source(const std::vector<const Check*>& checks, const Target& target) {
  Source source{
      {target.is_cuda() ? launch::Language::cuda : launch::Language::opencl, "", options_of(*checks.front(), target)},
      {}};
  std::set<std::string> preamble;
  std::set<std::string> declarations;
  std::map<std::pair<std::string, bool>, std::size_t> kernel_of;
  std::vector<std::vector<const Check*>> kernels;
  std::vector<std::pair<std::size_t, std::int32_t>> places;
  for (const Check* check : checks) {
    for (const std::string& feature : check->features) {
      if (feature.starts_with("cl_khr_")) preamble.insert("#pragma OPENCL EXTENSION " + feature + " : enable\n");
      if (feature.ends_with(".h")) preamble.insert("#include <" + feature + ">\n");
    }
    if (!check->declarations.empty())
      declarations.insert((target.is_cuda() ? check->declarations : replaced(check->declarations, "FUNCTION ", "")) +
                          "\n");
    const bool is_3d = check->image && check->image->extent[2] > 1;
    std::size_t& kernel =
        kernel_of.emplace(std::pair(check->parameters + check->frame, is_3d), kernels.size()).first->second;
    if (kernel < kernels.size() && !has_room(kernels[kernel], *check)) kernel = kernels.size();
    if (kernel == kernels.size()) kernels.emplace_back();
    std::vector<const Check*>& sharers = kernels[kernel];
    const auto same = std::ranges::find(sharers, check->body, &Check::body);
    places.emplace_back(kernel, same - sharers.begin());
    if (same == sharers.end()) sharers.push_back(check);
  }
  const auto name_of = [](std::size_t kernel) { return fmt::format("check_{}", kernel); };
  for (const std::string& text : declarations) {
    source.program.text += text;
  }
  for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    source.program.text += write_kernel(name_of(kernel), kernels[kernel], target);
  }
  if (target.is_cuda()) source.program.text.insert(0, launch::cuda_prelude(source.program.text));
  for (const std::string& line : preamble) {
    source.program.text.insert(0, line);
  }
  for (const auto& [kernel, choice] : places) {
    source.entries.push_back({name_of(kernel), kernels[kernel].size() > 1 ? std::optional(choice) : std::nullopt});
  }
  return source;
}

}  // namespace gpuassay::kernel_checks
