// Makes cases of the table of functions.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "math/real_function.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

const Limits& limits_of(const RealFunction& row, const Target& target) {
  return target.is_cuda() ? row.cuda : row.opencl;
}

std::string write_code(const RealFunction& row, const Target& target, const Type& type, int width) {
  const bool has_suffix = row.gives != Gives::truth && !row.name.starts_with("__");
  std::string code = !row.code.empty()
                         ? row.code
                         : fmt::format("{}{}({})", row.name, has_suffix ? "$f" : "", fmt::join(row.arguments, ", "));
  if (row.gives == Gives::truth && target.is_cuda()) code = "(" + code + ") != 0";
  return instantiate(support::replaced(code, "$f", target.is_cuda() && type == float32 ? "f" : ""), target, type,
                     width);
}

Precision precision_of(const RealFunction& row, const Target& target, const Type& type) {
  Precision precision{.ulps = limits_of(row, target).of(type), .rounding = row.rounding};
  precision.is_observed = target.is_cuda() && precision.ulps > 0;
  const bool is_approximation = row.name.starts_with("half_") || (row.name.starts_with("__") && precision.ulps != 0);
  precision.may_flush =
      is_approximation || row.options.starts_with("-cl-denorms") || row.options.starts_with("-cl-fast");
  // The embedded profile allows up to 4 ULP where the full one has less, or the next whole one for halves. It leaves
  // mix and smoothstep open.
  if (target.device.embedded_profile && type != float64) {
    if (precision.ulps > 0)
      precision.ulps = type == float32 ? std::max(precision.ulps, 4.0) : std::floor(precision.ulps) + 1;
    if (row.name == "mix" || row.name == "smoothstep" || row.name == "mad") precision.ulps = Limits::undefined;
  }
  return precision;
}

Check make_row_check(const RealFunction& row, const Form& form, const Target& target, const Type& type, int width) {
  const bool gives_mask = row.gives == Gives::truth && width > 1;
  const Type& result = row.gives == Gives::real ? type : gives_mask ? type.as_integer(true) : int32;
  Formula formula{{}, {{"r", &result}}, write_code(row, target, type, width), {}, width};
  for (const char letter : row.arguments) {
    formula.inputs.push_back({{letter}, letter == 'n' ? &int32 : letter == 'u' ? &type.as_integer(false) : &type});
  }
  const Precision precision = precision_of(row, target, type);
  formula.reference = real_oracle(formula, target, row.reference, precision, gives_mask ? -1 : 1);
  if (precision.ulps == Limits::undefined) {
    // The range is left to the driver too, so only arguments near 1 are worth a note.
    formula.reference = [&type, whole = formula.reference](Workload::Words words) {
      const auto is_tame = [&](Word word) { return std::abs(std::abs(type.value(word)) - 0.8) < 0.7; };
      return std::ranges::all_of(words, is_tame) ? whole(words) : std::vector<Expected>();
    };
  }
  Check check = make_check(formula, form, target);
  check.options = row.options;
  // Mesa inlines a function for each lane, and LLVM's time then grows much faster than the kernel.
  check.size = width > 3 && !form.is_quick ? width : 1;
  // Other devices repeat the scalar code 16 times, for which NVIDIA's compiler takes half a minute.
  if (&form == &wide_form() && precision.ulps != 0 && target.vector_bytes <= sizeof(float))
    check.features.emplace_back("vector registers, so this is left to the full tier");
  std::ranges::copy(row.features_for(target, type), std::back_inserter(check.features));
  return check;
}

// Some are left to the thorough form. Mesa takes seconds over each long function of 16 floats, and with AVX-512
// PoCL 3.1 never finishes a remainder of 16 doubles, which would cost each quick run its timeout.
bool has_wide_form(const std::vector<const RealFunction*>& rows, const Type& type) {
  if (support::matches_any({"option_*", "fmod", "remainder", "remquo"}, rows[0]->name)) return false;
  const auto is_inexact = [&](const RealFunction* row) {
    return row->opencl.of(type) != 0 && row->opencl.of(type) != Limits::absent;
  };
  return type == float64 || (rows[0]->name != "fma" && std::ranges::none_of(rows, is_inexact));
}

void add_function(const std::vector<const RealFunction*>& rows, const Type& type) {
  const auto offers = [&](Limits RealFunction::*api) {
    return std::ranges::any_of(rows, [&](const RealFunction* row) { return (row->*api).of(type) != Limits::absent; });
  };
  const bool opencl = offers(&RealFunction::opencl);
  const bool cuda = offers(&RealFunction::cuda);
  if (!opencl && !cuda) return;
  const std::string& name = rows[0]->name;
  const std::string rule = fmt::format("{} is within its limit of error, and exact for special values ({}{}{}).", name,
                                       opencl ? "OpenCL C, Relative Error as ULPs, and Edge Case Behavior" : "",
                                       opencl && cuda ? "; " : "", cuda ? "CUDA's guide, Mathematical Functions" : "");
  for (const Form* form : {&scalar_form(), &vector_form(), &wide_form(), &thorough_form()}) {
    if (form == &wide_form() && !has_wide_form(rows, type)) continue;
    if (form == &vector_form() && (type != float32 || name.starts_with("option_"))) continue;
    Case added{.name = "math/" + name, .parameters = {{"type", std::string(type.name)}}, .rule = rule};
    if (opencl != cuda) added.api = opencl ? "opencl" : "cuda";
    if (form == &scalar_form()) added.explains = {fmt::format("operators/{}/*/{}/*", name, type.name)};
    add(added, *form, [rows, form, &type](const Target& target, int width) {
      std::vector<Check> checks;
      for (const RealFunction* row : rows) {
        if (limits_of(*row, target).of(type) != Limits::absent)
          checks.push_back(make_row_check(*row, *form, target, type, width));
      }
      return checks;
    });
  }
}

const bool added = [] {
  std::map<std::string, std::vector<const RealFunction*>> functions;
  for (const RealFunction& row : real_functions()) {
    functions[row.name].push_back(&row);
  }
  for (const auto& [name, rows] : functions) {
    for (const Type* type : {&float32, &float64, &float16}) {
      add_function(rows, *type);
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
