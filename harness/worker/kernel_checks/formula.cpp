#include "kernel_checks/formula.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "kernel_checks/samples.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

std::vector<const Type*> types_of(const std::vector<Variable>& variables) {
  std::vector<const Type*> types;
  for (const Variable& variable : variables) {
    types.insert(types.end(), variable.width, variable.type);
  }
  return types;
}

// The words of one call are together, so a variable's lanes are a whole call apart.
std::string write_body(const Formula& formula, const std::string& code, const Target& target) {
  const std::size_t in_words = types_of(formula.inputs).size();
  const std::size_t out_words = types_of(formula.outputs).size();
  std::string text = fmt::format("in += get_global_id(0) * {}, out += get_global_id(0) * {};", formula.lanes * in_words,
                                 formula.lanes * out_words);
  std::size_t place = 0;
  for (const auto& [name, type, width] : formula.inputs) {
    std::vector<std::string> parts(static_cast<std::size_t>(width) * formula.lanes);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      parts[part] =
          fmt::format("*(__global const {}*)(in + {})", target.spell(*type), place + part * (width > 1 ? 1 : in_words));
    }
    const std::string spelling = target.spell(*type, width * formula.lanes);
    text += fmt::format("\n{} {} = {};", spelling, name,
                        parts.size() == 1 ? parts[0] : fmt::format("({})({})", spelling, fmt::join(parts, ", ")));
    place += width;
  }
  std::string stores;
  place = 0;
  for (const auto& [name, type, width] : formula.outputs) {
    const int parts = width * formula.lanes;
    text += fmt::format("\n{} {};", target.spell(*type, parts), name);
    for (int part = 0; part < parts; ++part) {
      stores +=
          fmt::format("{}*(__global {}*)(out + {}) = {}{};", part == 0 ? "\n" : " ", target.spell(*type),
                      place + part * (width > 1 ? 1 : out_words), name, parts > 1 ? fmt::format(".s{:x}", part) : "");
    }
    place += width;
  }
  return text + "\n" + code + stores;
}

std::string describe_call(const Formula& formula, const Target& target, Workload::Words in, std::size_t index) {
  const std::size_t out_words = types_of(formula.outputs).size();
  const Word* word = &in[index / out_words * types_of(formula.inputs).size()];
  std::vector<std::string> arguments;
  for (const auto& [name, type, width] : formula.inputs) {
    std::vector<std::string> parts(width);
    std::ranges::generate(parts, [&, own = type] { return own->text(*word++); });
    arguments.push_back(fmt::format(fmt::runtime(width > 1 ? "{} {} = ({})" : "{} {} = {}"),
                                    target.spell(*type, width * formula.lanes), name, fmt::join(parts, ", ")));
  }
  const bool has_variants = !formula.variants.empty();
  const std::string& code = has_variants ? formula.variants[index % out_words] : formula.code;
  std::string text = fmt::format("`{}` with {}", support::replaced(code, "\n", " "), fmt::join(arguments, ", "));
  if (formula.lanes > 1) text += fmt::format(" in lane {}", index / out_words % formula.lanes);
  if (out_words > 1 && !has_variants)
    text += formula.outputs.size() > 1 ? ", in " + formula.outputs[index % out_words].name
                                       : fmt::format(", in part {}", index % out_words);
  return text;
}

void add_operands(const Formula& formula, Workload::Words in, std::size_t index, WrongElement& element) {
  const std::vector<const Type*> in_types = types_of(formula.inputs);
  const std::size_t out_words = types_of(formula.outputs).size();
  const std::size_t call = index / out_words;
  const Word* word = &in[call * in_types.size()];
  for (const auto& [name, type, width] : formula.inputs) {
    for (int part = 0; part < width; ++part) {
      element.describe(name, typed(*type, *word++));
    }
  }
  const auto of_all_lanes =
      in.subspan((call - call % formula.lanes) * in_types.size(), formula.lanes * in_types.size());
  for (std::size_t place = 0; place < of_all_lanes.size(); ++place) {
    element.add_figure("largest", in_types[place % in_types.size()]->value(of_all_lanes[place]));
  }
  element.add_figure("width", formula.lanes * formula.inputs.front().width);
  element.traits["code"] = support::replaced(formula.code, "\n", " ");
  if (formula.outputs.size() > 1 && formula.variants.empty())
    element.traits["output"] = formula.outputs[index % out_words].name;
}

Workload make_workload(const Formula& formula, std::size_t items, bool has_all_specials, Inputs& inputs) {
  constexpr std::size_t most_draws_for_call = 1000;
  const std::size_t calls = items * formula.lanes;
  const std::size_t out_words = types_of(formula.outputs).size();
  Workload workload{
      .in = {}, .out_words = calls * out_words, .global = {static_cast<std::int64_t>(items)}, .is_elementwise = true};
  workload.expected.reserve(workload.out_words);
  Sampler sampler(types_of(formula.inputs), has_all_specials ? calls * 5 / 8 : 0, inputs);
  for (std::size_t call = 0, draws = 0; call < calls; ++draws) {
    if (draws > calls + most_draws_for_call * (call + 1))
      throw std::logic_error("too few inputs are valid for " + formula.code);
    const std::vector<Word>& words = sampler.next();
    std::vector<Expected> results = formula.reference(words);
    if (results.empty()) continue;
    workload.in.insert(workload.in.end(), words.begin(), words.end());
    for (Expected& result : results) {
      workload.expected.emplace_back(std::move(result)).index += call * out_words;
    }
    ++call;
  }
  return workload;
}

}  // namespace

const Form& scalar_form() {
  static const Form form{"scalar", {1}, true};
  return form;
}

const Form& vector_form() {
  static const Form form{"vector", {3}, true};
  return form;
}

const Form& wide_form() {
  static const Form form{"wide", {16}, true};
  return form;
}

const Form& thorough_form() {
  static const Form form{"thorough", {1, 2, 3, 4, 8, 16}, false};
  return form;
}

Check make_check(const Formula& formula, const Form& form, const Target& target) {
  const bool is_expression = formula.code.find(';') == std::string::npos;
  const std::string code = is_expression ? "r = " + formula.code + ";" : formula.code;
  // The loads and stores of wide vectors take a compiler far longer than most code does, so checks share them.
  const bool shares_loads = &form == &wide_form() && formula.has_common_types;
  Check check = shares_loads
                    ? Check{.frame = write_body(formula, "$BODY", target), .body = code}
                    : Check{.body = write_body(formula, code, target), .size = &form == &wide_form() ? 4U : 1U};
  for (const auto* variables : {&formula.inputs, &formula.outputs}) {
    for (const Variable& variable : *variables) {
      check.features.push_back(target.feature_for(*variable.type));
    }
  }
  // Each count is a multiple of the usual work-group, so that a driver builds a kernel for one size only.
  const std::size_t words = types_of(formula.inputs).size() * formula.lanes;
  const bool is_scalar = formula.lanes == 1 && words <= 4;
  std::size_t items = form.is_quick ? (is_scalar ? 1024 : 256) : (is_scalar ? 32768 : 1024);
  if (target.is_simulator()) items = is_scalar ? 128 : 16;
  check.workload = [formula, items, &target](Inputs& inputs) {
    Workload workload = make_workload(formula, items, !target.is_simulator(), inputs);
    workload.subject = [formula, &target](Workload::Words in, std::size_t index) {
      return describe_call(formula, target, in, index);
    };
    workload.add_traits = std::bind_front(add_operands, formula);
    return workload;
  };
  return check;
}

void add(Case base, const Form& form, std::function<std::vector<Check>(const Target&, int width)> make) {
  if (form.widths.front() > 1 && base.api == "cuda") return;
  if (form.widths.front() > 1) base.api = "opencl";
  base.parameters.emplace_back("form", form.name);
  base.is_quick = form.is_quick;
  base.checks = [&form, make = std::move(make)](const Target& target) {
    std::vector<Check> checks;
    for (const int width : form.widths) {
      if (width == 1 || !target.is_cuda()) std::ranges::move(make(target, width), std::back_inserter(checks));
    }
    return checks;
  };
  add(std::move(base));
}

std::string instantiate(std::string code, const Target& target, const Type& type, int width) {
  const auto mark = [&](std::string_view name, const std::string& text) { code = support::replaced(code, name, text); };
  mark("$T", target.spell(type, width));
  mark("$t", target.spell(type));
  mark("$U", target.spell(type.as_integer(false), width));
  mark("$S", target.spell(type.as_integer(true), width));
  mark("$I", target.spell(int32, width));
  mark("$N", width > 1 ? std::to_string(width) : "");
  mark("$B", std::to_string(type.bits));
  return code;
}

}  // namespace gpuassay::kernel_checks
