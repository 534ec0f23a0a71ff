// Writes a program's statements and declarations in OpenCL C or CUDA C++.

#include "generator/printer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "generator/features.hpp"
#include "generator/formats.hpp"
#include "generator/operations.hpp"
#include "generator/spelling.hpp"
#include "support/text.hpp"

namespace gpuassay::generator {
namespace {

using launches::Target;
using support::replaced;
using Texts = std::vector<std::string>;

std::string braced(const std::string& lines) {
  return lines.empty() ? "{}" : "{\n  " + replaced(lines, "\n", "\n  ") + "\n}";
}

class Printer {
 public:
  Printer(const Program& program, const Target& target) : program_(program), target_(target) {}

  std::string parameters() const {
    Texts texts;
    for (SymbolId id = 0; id < program_.symbols.size(); ++id) {
      const Symbol& symbol = program_.symbols[id];
      if (!usage_.has_symbol(id) || !symbol.is_parameter || (symbol.space == Space::local && is_cuda_)) continue;
      texts.push_back(parameter(id));
    }
    return fmt::format("{}", fmt::join(texts, ", "));
  }

  /// All that goes before the kernel.
  std::string declarations() {
    std::string text;
    std::set<SymbolId> records;
    for (SymbolId id = 0; id < program_.symbols.size(); ++id) {
      const Symbol& symbol = program_.symbols[id];
      if (!usage_.has_symbol(id) || symbol.is_pointer) continue;
      if (!symbol.members.empty() && records.insert(std::min(id, symbol.twin)).second) text += record(id);
      if (symbol.space == Space::constant && !symbol.is_parameter) text += table(id);
      if (symbol.space == Space::local && symbol.is_parameter && is_cuda_)
        text += fmt::format("extern __shared__ {} {}[];\n", spell_.type(symbol.type), spell_.name(id));
    }
    for (std::size_t place = program_.functions.size(); place-- > 1;) {
      if (usage_.has_function(place)) text += function(place);
    }
    return text;
  }

  std::string body(const Function& function) {
    std::set<Query> asked;
    for (const Node& statement : function.body.children) {
      walk(statement, [&](const Node& node) {
        if (node.kind == Kind::query && usage_.has(statement)) asked.insert(asked_by(node));
      });
    }
    std::string text;
    if (asked.contains(Query::id)) text += fmt::format("const uint id = {};\n", spell_.linear_id(Query::id));
    if (asked.contains(Query::own)) text += fmt::format("const uint own = {};\n", spell_.linear_id(Query::own));
    return text + statements(function.body);
  }

 private:
  std::string parameter(SymbolId id) const {
    const Symbol& symbol = program_.symbols[id];
    const std::string name = spell_.name(id);
    if (symbol.space == Space::image && is_cuda_)
      return fmt::format("cuda{}Object_t {}", symbol.is_read_only ? "Texture" : "Surface", name);
    if (symbol.space == Space::image) {
      const std::string type = symbol.is_layered ? fmt::format("image{}d_array_t", symbol.image.size() - 1)
                                                 : fmt::format("image{}d_t", symbol.image.size());
      return symbol.is_read_only ? fmt::format("__read_only {0} {1}, sampler_t {1}_sampler", type, name)
                                 : fmt::format("__write_only {} {}", type, name);
    }
    if (symbol.extent == 0) return spell_.type(symbol.type) + " " + name;
    const char* restriction = !symbol.is_restricted ? "" : is_cuda_ ? " __restrict__" : " restrict";
    return fmt::format("{}{} {}", spell_.pointer_type(symbol), restriction, name);
  }

  std::string record_type(SymbolId id) const {
    const Symbol& symbol = program_.symbols[id];
    return fmt::format("{} record{}_{}", symbol.is_union ? "union" : "struct", std::min(id, symbol.twin),
                       program_.number);
  }

  std::string declarator(const Symbol& symbol, const std::string& name) const {
    return fmt::format("{}{} {}{}", symbol.is_volatile ? "volatile " : "", spell_.type(symbol.type), name,
                       symbol.extent == 0 ? "" : fmt::format("[{}]", symbol.extent));
  }

  std::string record(SymbolId id) const {
    std::string text = record_type(id) + " {";
    for (const SymbolId member : program_.symbols[id].members) {
      text += " " + declarator(program_.symbols[member], program_.symbols[member].name) + ";";
    }
    return text + " };\n";
  }

  std::string table(SymbolId id) const {
    const Symbol& symbol = program_.symbols[id];
    Texts values;
    for (std::size_t place = 0; place < symbol.extent; ++place) {
      values.push_back(spell_.literal(*symbol.type.scalar, symbol.data[place]));
    }
    return fmt::format("{} {} = {{{}}};\n", is_cuda_ ? "__constant__" : "__constant",
                       declarator(symbol, spell_.name(id)), fmt::join(values, ", "));
  }

  std::string function_name(std::size_t place) const { return fmt::format("f{}_{}", place, program_.number); }

  std::string function(std::size_t place) {
    const Function& function = program_.functions[place];
    Texts parameters;
    for (const SymbolId id : function.parameters) {
      parameters.push_back(parameter(id));
    }
    const char* attribute = is_cuda_ ? "__noinline__ " : "__attribute__((noinline)) ";
    return fmt::format("FUNCTION {}{} {}({}) {}\n", function.is_kept_apart ? attribute : "",
                       spell_.type(function.result), function_name(place),
                       parameters.empty() ? "void" : fmt::format("{}", fmt::join(parameters, ", ")),
                       braced(body(function)));
  }

  // Takes as many of the values as the symbol needs.
  std::string initialiser(SymbolId id, Nodes::const_iterator& values) const {
    const Symbol& symbol = program_.symbols[id];
    if (symbol.is_pointer || (symbol.extent == 0 && symbol.members.empty())) return spell_.value_for(id, *values++);
    Texts parts;
    for (std::size_t place = 0; place < symbol.extent; ++place) {
      parts.push_back(spell_.value_for(id, *values++));
    }
    for (const SymbolId member : symbol.members) {
      if (parts.empty() || !symbol.is_union) parts.push_back(initialiser(member, values));
    }
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }

  std::string declare(const Node& node) const {
    const Symbol& symbol = program_.symbols[node.symbol];
    std::string text = symbol.is_pointer ? parameter(node.symbol)
                       : !symbol.members.empty()
                           ? record_type(node.symbol) + " " + symbol.name
                           : (symbol.space == Space::local ? "__local " : "") + declarator(symbol, symbol.name);
    auto values = node.children.begin();
    return text + (node.children.empty() ? "" : " = " + initialiser(node.symbol, values)) + ";";
  }

  std::string store(const Node& place, const std::string& value, const ValueType& type) const {
    return spell_.store(place, spell_.converted(value, type, place.type));
  }

  std::string call(const Node& node) const {
    const Function& function = program_.functions[node.value];
    Texts arguments;
    for (const SymbolId parameter : function.parameters) {
      arguments.push_back(spell_.value_for(parameter, node.children[1 + arguments.size()]));
    }
    return store(node.children[0], fmt::format("{}({})", function_name(node.value), fmt::join(arguments, ", ")),
                 function.result);
  }

  std::string atomic(const Node& node) const {
    const Atomic& row = atomics()[node.value];
    const Node& element = node.children[node.places() - 1];
    const std::string operand = spell_.as(node.children.back(), element.type);
    std::string text(is_cuda_ ? row.cuda : row.opencl);
    if (!is_cuda_) text.insert(0, element.type.scalar->bits == 64 ? "atom_" : "atomic_");
    text = replaced(replaced(text, "$p", spell_.address(element)), "$x", node.kind == Kind::pooled ? "pool" : operand);
    if (node.kind == Kind::fetch) return store(node.children[0], text, element.type);
    if (node.kind == Kind::atomic) return text + ";";
    return braced(fmt::format("const {} pool = {}({});\nif (get_sub_group_local_id() == 0) {};",
                              spell_.type(element.type), row.pooling, operand, text));
  }

  std::string collective(const Node& node) const {
    const Collective& row = collectives()[node.value];
    const std::string value =
        spell_.fill(row.text, node.type, {spell_.as(node.children[1], node.type), spell_.as(node.children[2], {})});
    std::string text = store(node.children[0], fmt::format("({})({})", spell_.type(node.type), value), node.type);
    if (row.scope != Collective::Scope::warp) return text;
    if (!row.may_be_partial) return braced("const uint mask = __ballot_sync(~0u, 1);\n" + text);
    return braced(fmt::format(
        "const bool takes_part = {};\nconst uint mask = __ballot_sync(~0u, takes_part);\nif (takes_part) {}",
        spell_.whole(node.children[3]), text));
  }

  std::string print(const Node& node) const {
    std::string format;
    std::string arguments;
    for (const Node& field : node.children) {
      const std::string& conversion = program_.formats[field.value];
      const char letter = conversion.back();
      const bool is_real = is_conversion_of_real(letter);
      const ValueType passed{is_real ? &float32 : field.type.scalar, field.type.width};
      const std::array lengths{is_cuda_ ? "" : "hh", "h", passed.is_vector() ? "hl" : "", is_cuda_ ? "ll" : "l"};
      format += fmt::format("%{}{}{}{}|", conversion.substr(0, conversion.size() - 1),
                            passed.is_vector() ? fmt::format("v{}", passed.width) : "",
                            lengths.at(std::countr_zero(passed.lane_bytes())), letter);
      const std::string value = spell_.converted(spell_.as(field.children[0], field.type), field.type, passed);
      arguments += ", " + (letter == 's'   ? "\"some text\""
                           : letter == 'c' ? "'a' + (" + value + " & 15)"
                           : letter == 'p' ? "(__global void*)(size_t)(" + value + ")"
                           : is_real       ? value + " * 0.125f"
                                           : value);
    }
    return fmt::format("printf(\"{}\\n\"{});", format, arguments);
  }

  std::string loop(const Node& node) {
    constexpr std::array forms{"for ({0} = {1}; {0} < {2}; {0} += {3}) {4}",
                               "#pragma unroll 2\nfor ({0} = {1}; {0} < {2}; {0} += {3}) {4}",
                               "for ({0} = {1}; {0} > {2}; {0} -= {3}) {4}",
                               "for ({0} = {1}; {0} < {2}; {0} *= 2) {4}",
                               "for ({0} = {1}; {0} > {2}; {0} /= 2) {4}",
                               "{0} = {1};\ndo {4} while ({0} += {3}, {0} < {2});",
                               "{0} = {1};\nagain_{0}: {4}\n{0} += {3};\nif ({0} < {2}) goto again_{0};"};
    const Symbol& counter = program_.symbols[node.symbol];
    return fmt::format(fmt::runtime(forms.at(node.value)), counter.name, spell_.as(node.children[0], counter.type),
                       spell_.as(node.children[1], {&program_.bound_type(node)}),
                       spell_.as(node.children[2], counter.type), braced(statements(node.children[3])));
  }

  std::string choice(const Node& node) {
    const std::size_t ways = node.children.size() - 1;
    const std::string selector =
        spell_.converted(spell_.whole(node.children[0]), {&whole_type_of(node.children[0])}, {});
    std::string text = fmt::format("switch ({} & {}) {{\n", selector, std::bit_ceil(ways) - 1);
    for (std::size_t way = 0; way < ways; ++way) {
      const bool is_last = way + 1 == ways;
      text += fmt::format("{}: {}{}\n", is_last ? "default" : fmt::format("case {}", way),
                          braced(statements(node.children[way + 1])),
                          !is_last && (node.value >> way & 1) == 0 ? " break;" : "");
    }
    return text + "}";
  }

  std::string branch(const Node& node) {
    const std::string text =
        fmt::format("if ({}) {}", spell_.whole(node.children[0]), braced(statements(node.children[1])));
    return node.children[2].children.empty() ? text : text + " else " + braced(statements(node.children[2]));
  }

  std::string statement(const Node& node) {
    switch (node.kind) {
      case Kind::declare:
        return declare(node);
      case Kind::assign:
        return spell_.store(node.children[0], spell_.as(node.children[1], node.children[0].type));
      case Kind::point:
        return fmt::format("{} = {};", spell_.name(node.symbol), spell_.value_for(node.symbol, node.children[0]));
      case Kind::copy:
        return fmt::format("{} = {};", spell_.name(node.children[0].symbol), spell_.name(node.children[1].symbol));
      case Kind::call:
        return call(node);
      case Kind::collective:
        return collective(node);
      case Kind::print:
        return print(node);
      case Kind::branch:
        return branch(node);
      case Kind::loop:
        return loop(node);
      case Kind::choice:
        return choice(node);
      case Kind::region:
        return fmt::format("{}\ndone_{}:;", braced(statements(node.children[0])), node.value);
      case Kind::jump:
        return fmt::format("goto done_{};", node.value);
      case Kind::leave:
        return "break;";
      case Kind::next:
        return "continue;";
      case Kind::give:
        return node.children.empty() ? "return;" : fmt::format("return {};", spell_.as(node.children[0], node.type));
      case Kind::barrier:
        return fmt::format("barrier(CLK_LOCAL_MEM_FENCE{});", node.value == 1 ? " | CLK_GLOBAL_MEM_FENCE" : "");
      default:
        return atomic(node);
    }
  }

  std::string statements(const Node& block) {
    std::string text;
    for (const Node& node : block.children) {
      if (usage_.has(node)) text += (text.empty() ? "" : "\n") + statement(node);
    }
    return text;
  }

  const Program& program_;
  const Target& target_;
  bool is_cuda_ = target_.is_cuda();
  Usage usage_{program_};
  Spelling spell_{program_, target_};
};

std::string options_of(const Program& program, const Target& target) {
  const std::array<std::string, 5> opencl{"", target.unoptimised, "-cl-std=CL1.1", "-cl-std=CL1.2", ""};
  const std::array<std::string, 5> cuda{"", target.unoptimised, "--std=c++14", "--std=c++17", "--std=c++20"};
  const std::string& chosen = (target.is_cuda() ? cuda : opencl).at(index_of(program.build));
  // Oclgrind lacks many of the instructions that its optimiser makes.
  const bool is_held_back = target.is_simulator() && program.build != Build::unoptimised;
  return "-w" + (chosen.empty() ? "" : " " + chosen) + (is_held_back ? " " + target.unoptimised : "");
}

}  // namespace

kernel_checks::Check make_check(const Program& program, const Target& target) {
  Printer printer(program, target);
  kernel_checks::Check check{.frame = printer.body(program.functions[0]), .declarations = printer.declarations()};
  check.parameters = printer.parameters();
  const std::string text = check.declarations + check.parameters + check.frame;
  const bool has_vectors = std::ranges::any_of(std::array{"vec<", "each<", "splat<", "vload<", "_texel<"},
                                               [&](const char* word) { return text.find(word) != std::string::npos; });
  if (has_vectors) {
    const std::string_view vectors = embedded("vectors.cuh");
    check.declarations.insert(0, vectors.substr(vectors.find("#ifndef")));
  }
  check.options = options_of(program, target);
  check.features = needs_of(program, target);
  check.workload = [program, target](Inputs& /*inputs*/) {
    return kernel_checks::Workload{.launch = make_launch(program, target)};
  };
  return check;
}

}  // namespace gpuassay::generator
