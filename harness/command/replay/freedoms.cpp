#include "replay/freedoms.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>

#include "launch/options.hpp"
#include "launch/signature.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"

namespace gpuassay::replay {
namespace {

using launch::Launch;
using Kind = Token::Kind;

// From "Relative Error as ULPs" in the OpenCL C specification, for floats of the full profile.
// clang-format off
const std::map<std::string, int> ulp_limits{
    {"acos", 4}, {"acosh", 4}, {"acospi", 5}, {"asin", 4}, {"asinh", 4}, {"asinpi", 5}, {"atan", 5}, {"atan2", 6},
    {"atan2pi", 6}, {"atanh", 5}, {"atanpi", 5}, {"cbrt", 2}, {"cos", 4}, {"cosh", 4}, {"cospi", 4}, {"degrees", 2},
    {"erf", 16}, {"erfc", 16}, {"exp", 3}, {"exp10", 3}, {"exp2", 3}, {"expm1", 3}, {"hypot", 4}, {"log", 3},
    {"log10", 3}, {"log1p", 2}, {"log2", 3}, {"pow", 16}, {"pown", 16}, {"powr", 16}, {"radians", 2}, {"rootn", 16},
    {"rsqrt", 2}, {"sin", 4}, {"sinh", 4}, {"sinpi", 4}, {"sqrt", 3}, {"tan", 5}, {"tanh", 5}, {"tanpi", 6},
    {"tgamma", 16}, {"read_imagef", 2}, {"length", 4}, {"distance", 11}, {"normalize", 6}};
// These are moved by so much too, which is no limit.
const std::map<std::string, int> loose_calls{
    {"dot", 4}, {"cross", 4}, {"mix", 4}, {"smoothstep", 16}, {"lgamma", 16}, {"lgamma_r", 16}, {"sincos", 4}};
// clang-format on
constexpr int limit_of_native = 8192;

constexpr std::array relaxed_options{"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations",
                                     "-cl-finite-math-only",  "-cl-no-signed-zeros",
                                     "-cl-mad-enable",        "-cl-denorms-are-zero"};

// The precise function for one such as native_exp, or nothing.
std::string precise_form(const std::string& name) {
  const std::string rest = name.substr(name.find('_') + 1);
  const bool is_known = ulp_limits.contains(rest) || rest == "divide" || rest == "recip";
  return is_known && support::matches_any({"native_*", "half_*", "fast_*"}, name) ? rest : "";
}

bool is_float_type(std::string_view name) {
  const auto type = launch::NumberType::named(std::string(name));
  return type && type->element->is_float();
}

// Conditions that hold nothing but pragmas choose no code.
bool has_device_condition(const std::vector<Token>& tokens) {
  const std::vector<std::string> predefined{"cl_*", "__[A-Za-z]*", "CL_*", "FP_FAST_*", "NV_*"};
  std::vector<bool> open;
  std::string_view word;
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    const Token& token = tokens[place];
    const bool is_word = place > 0 && token.directive != 0 && tokens[place - 1].spelling == "#";
    if (token.directive == 0 || token.spelling == "#") word = "";
    if (is_word) word = token.spelling;
    if (is_word && word.starts_with("if")) open.push_back(false);
    if (is_word && word == "endif" && !open.empty()) open.pop_back();
    const std::string name(token.spelling);
    const bool is_guard = support::matches("*_H*", name) && word == "ifndef";
    if ((word.starts_with("if") || word == "elif") && !open.empty() && !is_guard &&
        support::matches_any(predefined, name))
      open.back() = true;
    const bool is_code = (token.directive == 0 && token.kind != Kind::comment) || word == "define";
    if (is_code && std::ranges::count(open, true) > 0) return true;
  }
  return false;
}

bool has_uneven_struct(const std::vector<Token>& tokens) {
  constexpr std::array even{"int", "uint", "unsigned", "float", "const", "volatile"};
  int depth = 0;
  bool is_announced = false;
  for (std::size_t place = 0; place + 1 < tokens.size(); ++place) {
    const std::string_view word = tokens[place].spelling;
    is_announced = word == "struct" || word == "union" || (is_announced && word != ";" && word != ")");
    if (word == "{" && (is_announced || depth > 0)) ++depth;
    if (word == "}" && depth > 0) --depth;
    const bool is_type = tokens[place].kind == Kind::name && tokens[place + 1].kind == Kind::name;
    if (depth > 0 && is_type && std::ranges::count(even, word) == 0) return true;
  }
  return false;
}

// Each name gets a macro with this body, in which the name itself is still the built-in.
void wrap(launch::Program& program, const std::map<std::string, std::string>& macros, std::string prelude = "") {
  std::map<std::string, std::string> names;
  for (const auto& [name, macro] : macros) {
    names[name] = "ga_" + name;
    prelude.append("#define ga_").append(name).append(macro).append("\n");
  }
  program.text = prelude + renamed(program.text, names);
  program.options = renamed(program.options, names);
}

void shake(const launch::Type& type, launch::Bytes& bytes, std::minstd_rand& random) {
  const std::size_t step = type.bits / 8;
  for (std::size_t place = 0; type.is_float() && place + step <= bytes.size(); place += step) {
    launch::Word word = launch::word_at(bytes, place, step);
    const launch::Word magnitude = word & ~type.sign_bit();
    if (magnitude <= 2 || magnitude + 2 >= type.infinity()) continue;
    word = (random() >> 8) % 2 == 0 ? word + 2 : word - 2;
    std::memcpy(&bytes[place], &word, step);
  }
}

}  // namespace

Freedoms::Freedoms(const Launch& launch) {
  const launch::Program& program = launch.program;
  // PTX says how each instruction rounds. What is left to a device is the order of its threads.
  if (program.api() == "cuda") {
    names = names_in(program.is_text() ? program.text : "");
    for (const char* word :
         {"atom", "red", "volatile", "smid", "warpid", "clock", "clock64", "globaltimer", "activemask"}) {
      has_atomics |= has(word) || !program.is_text();
    }
    return;
  }
  if (!program.is_source()) {
    has_floats = multiplies = divides = has_loose_calls = has_atomics = asks_group = may_pad = true;
    return;
  }
  const std::string needed = cut_to(program.text, launch.kernel) + "\n" + support::replaced(program.options, "-D", " ");
  const std::vector<Token> tokens = tokens_of(needed);
  names = names_in(needed);
  for (std::size_t place = 1; place < tokens.size(); ++place) {
    const auto& [kind, word, directive] = tokens[place];
    const Token& before = tokens[place - 1];
    const bool follows_value = before.spelling == ")" || before.spelling == "]" || before.kind == Kind::number ||
                               (before.kind == Kind::name && !launch::NumberType::named(std::string(before.spelling)));
    multiplies |= word == "*" && follows_value;
    divides |= word == "/";
    has_floats |=
        kind == Kind::name ? is_float_type(word) : kind == Kind::number && word.find('.') != std::string::npos;
  }
  for (const std::string& name : names) {
    has_inexact_calls |= ulp_limits.contains(name) || !precise_form(name).empty();
    has_loose_calls |= loose_calls.contains(name);
    has_sub_groups |= name.find("sub_group") != std::string::npos;
  }
  const auto has_any = [&](std::initializer_list<const char*> wanted) {
    return std::ranges::any_of(wanted, [&](const char* name) { return has(name); });
  };
  has_floats |= has("read_imagef");
  has_inexact_calls &= has_floats;
  has_loose_calls = has_floats && (has_loose_calls || has_start("work_group_"));
  multiplies |= has("mad");
  divides |= has_any({"native_divide", "half_divide", "native_recip", "half_recip"});
  has_atomics = has_start("atomic_") || has_start("atom_") ||
                (has_any({"asm", "__asm__"}) && support::matches_any({"*atom.*", "*red.*", "*clock*"}, needed));
  asks_group = has_start("get_local_") || has_start("work_group_") || has_sub_groups ||
               has_any({"get_group_id", "get_num_groups", "get_enqueued_local_size", "barrier"});
  asks_device = has_device_condition(tokens);
  filters = has("CLK_FILTER_LINEAR") || std::ranges::any_of(launch.arguments, [](const launch::Argument& argument) {
              return std::holds_alternative<launch::Sampler>(argument) && std::get<launch::Sampler>(argument).is_linear;
            });
  may_pad = has_uneven_struct(tokens);
  picks_for_nan = has_any({"min", "max", "clamp", "mix", "smoothstep"}) || has_loose_calls;
  picks_zeros = picks_for_nan || has_inexact_calls || has_any({"fmin", "fmax", "minmag", "maxmag"});
  is_relaxed = support::matches_any({"*-cl-fast-relaxed-math*", "*-cl-unsafe-math*"}, program.options);
}

bool Freedoms::has_start(const std::string& start) const {
  const auto found = names.lower_bound(start);
  return found != names.end() && found->starts_with(start);
}

Launch strict(Launch launch, bool has_exact_division) {
  launch::Program& program = launch.program;
  std::map<std::string, std::string> names{{"FP_CONTRACT", "GA_FP_CONTRACT"}};
  std::map<std::string, std::string> macros;
  for (const std::string& name : names_in(program.text + "\n" + program.options)) {
    const std::string precise = precise_form(name);
    if (!precise.empty()) names[name] = precise;
    if (precise == "divide") macros[name] = "(x, y) ((x) / (y))";
    if (precise == "recip") macros[name] = "(x) (1 / (x))";
    if (name == "mad") macros[name] = "(x, y, z) ((x) * (y) + (z))";
    // What a float that is out of range becomes is up to the driver.
    if (support::matches_any({"convert_*int*", "convert_*long*"}, name) && name.find("_sat") == std::string::npos)
      names[name] = std::string(name).insert(std::min(name.find("_rt"), name.size()), "_sat");
  }
  wrap(program, macros, "#pragma OPENCL FP_CONTRACT OFF\n");
  if (program.text.find("FP_CONTRACT ON") == std::string::npos &&
      program.text.find("FP_CONTRACT DEFAULT") == std::string::npos)
    names.erase("FP_CONTRACT");
  const std::size_t after_pragma = program.text.find('\n');
  program.text = program.text.substr(0, after_pragma) + renamed(program.text.substr(after_pragma), names);
  for (const char* option : relaxed_options) {
    program.options = support::replaced(program.options, option, "");
  }
  if (has_exact_division) program.options += " -cl-fp32-correctly-rounded-divide-sqrt";
  return launch;
}

Launch nudged(Launch launch, int way, int scale) {
  const std::set<std::string> names = names_in(launch.program.text + "\n" + launch.program.options);
  std::map<std::string, std::string> macros;
  for (const std::string& name : names) {
    const int limit = ulp_limits.contains(name)     ? scale * ulp_limits.at(name)
                      : loose_calls.contains(name)  ? scale * loose_calls.at(name)
                      : !precise_form(name).empty() ? limit_of_native
                                                    : 0;
    if (limit > 0) macros[name] = fmt::format("(...) ga_nudge({}(__VA_ARGS__), {})", name, 2 * limit);
  }
  const auto mentions = [&](const char* type) {
    return std::ranges::any_of(names, [&](const std::string& name) { return name.starts_with(type); });
  };
  wrap(launch.program, macros,
       fmt::format("#define GA_WAY {}\n#define GA_HALF {:d}\n{}", way, mentions("half"), embedded("nudge.cl")));
  return launch;
}

Launch shaken(Launch launch, int way) {
  std::minstd_rand random(way + 1);
  for (launch::Memory& memory : launch.memories) {
    shake(*memory.type, memory.data, random);
  }
  for (launch::Argument& argument : launch.arguments) {
    if (auto* value = std::get_if<launch::Value>(&argument)) shake(*value->type, value->bytes, random);
  }
  return launch;
}

std::optional<Launch> mirrored(Launch launch, const Freedoms& freedoms) {
  const bool is_even =
      launch.local == launch::any_group ||
      std::ranges::equal(launch.global, launch.local, [](auto all, auto one) { return all % one == 0; });
  if (!launch.program.is_source() || !is_even || freedoms.has_sub_groups || freedoms.has_start("work_group_") ||
      freedoms.has("get_global_linear_id") || freedoms.has("get_local_linear_id"))
    return std::nullopt;
  const std::string start = launch.offset.empty() ? "" : "2 * get_global_offset(d) + ";
  wrap(launch.program, {{"get_global_id", "(d) (" + start + "get_global_size(d) - 1 - get_global_id(d))"},
                        {"get_local_id", "(d) (get_local_size(d) - 1 - get_local_id(d))"},
                        {"get_group_id", "(d) (get_num_groups(d) - 1 - get_group_id(d))"}});
  return launch;
}

Launch fenced(Launch launch) {
  wrap(launch.program, {{"barrier", "(flags) barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"}});
  return launch;
}

Launch with_options(Launch launch, const std::string& options) {
  if (!options.empty()) launch.program.options += (launch.program.options.empty() ? "" : " ") + options;
  return launch;
}

}  // namespace gpuassay::replay
