// Writes a program in OpenCL C or CUDA C++, as a kernel check.

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "generator/operations.hpp"
#include "support/text.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::uint32;
using kernel_checks::uint64;
using support::replaced;

class Printer {
 public:
  Printer(const Program& program, const kernel_checks::Target& target) : program_(program), target_(target) {}

  /// The functions that were called in what has been printed.
  std::string functions;

  std::string kernel() { return "const uint id = get_global_id(0);\n" + scope(program_.body, nullptr); }

 private:
  /// A kernel or a function, as far as it is printed.
  struct Scope {
    const Node* call = nullptr;
    std::set<Word> used = {};
    bool keeps_id = false;
  };

  std::string spell(const Type& type) const { return target_.spell(type); }

  std::string cast(const std::string& text, const Type& from, const Type& to) const {
    return from == to ? text : fmt::format("({}){}", spell(to), text);
  }

  const Type& type_of(const Node& node) const {
    if (node.kind == Kind::variable) return program_.type_of(node.value);
    if (node.kind != Kind::query) return *node.type;
    const auto query = static_cast<Query>(node.value);
    return query == Query::kept_id || query == Query::fixed_size || query == Query::last_id ? uint32 : uint64;
  }

  std::string literal(const Type& type, Word word) const {
    const Word bits = word & type.mask();
    if (type == kernel_checks::int32 && bits < 1000) return std::to_string(bits);
    const std::string digits = bits < 1000 ? std::to_string(bits) : fmt::format("{:#x}", bits);
    return type == uint32 ? digits + "u" : fmt::format("({}){}u{}", spell(type), digits, type.bits == 64 ? "l" : "");
  }

  std::string query(Query asked) {
    scope_.keeps_id |= asked == Query::kept_id;
    if (asked == Query::fixed_size || asked == Query::last_id)
      return literal(uint32, program_.group_size - (asked == Query::last_id ? 1 : 0));
    return std::array{"(ulong)get_local_id(0)", "own",  "(ulong)get_local_size(0)", "", "",
                      "(ulong)get_group_id(0)", "in[0]"}
        .at(index_of(asked));
  }

  // A variable, or what an assignment changes.
  std::string place(const Node& node) {
    scope_.used.insert(node.value);
    const Variable& variable = variables.at(node.value);
    if (variable.extent == 0) return std::string(variable.text);
    return fmt::format("{}[{}]", variable.text, as(node.children.back(), uint32));
  }

  std::string apply(Word index, const Type& type, const std::vector<std::string>& operands) const {
    const Operation& operation = operations().at(index);
    std::string text(target_.is_cuda() && !operation.cuda.empty() ? operation.cuda : operation.text);
    text = replaced(replaced(text, "$T", spell(type)), "$U", spell(type.as_integer(false)));
    text = replaced(text, "$B", std::to_string(type.bits));
    for (std::size_t which = 0; which < operands.size(); ++which) {
      text = replaced(text, std::string{'$', "xyz"[which]}, operands[which]);
      text = replaced(text, std::string{'$', "XYZ"[which]},
                      cast(operands[which], type, type.bits == 64 ? uint64 : uint32));
    }
    return text;
  }

  std::string call(const Node& node) {
    const std::string name = fmt::format("f{}_{}", program_.number, calls_++);
    const std::string body = scope(node.children.back(), &node);
    const char* attribute = target_.is_cuda() ? "__noinline__ " : "__attribute__((noinline)) ";
    functions += fmt::format("FUNCTION {0}{1} {2}({1} x, {1} y, {1} z) {{\n  {3}\n}}\n",
                             node.value == 1 ? attribute : "", spell(*node.type), name, replaced(body, "\n", "\n  "));
    return fmt::format("{}({})", name,
                       fmt::join(all_as(std::span(node.children).subspan(1, arguments), *node.type), ", "));
  }

  std::string expression(const Node& node) {
    if (node.kind == Kind::constant) return literal(*node.type, node.value);
    if (node.kind == Kind::variable) return place(node);
    if (node.kind == Kind::query) return query(static_cast<Query>(node.value));
    if (node.kind == Kind::call) return call(node);
    return fmt::format("({})({})", spell(*node.type), apply(node.value, *node.type, all_as(node.children, *node.type)));
  }

  std::string as(const Node& node, const Type& type) {
    if (node.kind == Kind::constant) return literal(type, static_cast<Word>(node.type->integer(node.value)));
    return cast(expression(node), type_of(node), type);
  }

  std::vector<std::string> all_as(std::span<const Node> nodes, const Type& type) {
    std::vector<std::string> texts;
    for (const Node& node : nodes) {
      texts.push_back(as(node, type));
    }
    return texts;
  }

  // CUDA's vectors have no operators.
  std::string lanes(const Node& node) {
    scope_.used.insert(index_of(Name::vx));
    std::vector<std::string> others = all_as(node.children, uint32);
    std::string swizzle;
    for (std::size_t lane = 0; lane < others.size(); ++lane) {
      swizzle += "xyzw"[node.value >> 2 * lane & 3];
      if (target_.is_cuda())
        others[lane] = apply(node.value / 256, uint32, {"v." + swizzle.substr(lane), others[lane]});
    }
    const std::string vector = make_vector(others);
    return "v = " + (target_.is_cuda() ? vector : apply(node.value / 256, uint32, {"v." + swizzle, vector})) + ";";
  }

  std::string make_vector(const std::vector<std::string>& parts) const {
    return fmt::format("{}({})", target_.is_cuda() ? "make_uint4" : "(uint4)", fmt::join(parts, ", "));
  }

  std::string loop(const Node& node) {
    constexpr std::array forms{"for ({0} = 0; {0} < {1}; ++{0}) {2}", "for ({0} = 1; {0} < {1}; {0} *= 2) {2}",
                               "for ({0} = {1}; {0} > 0; {0} /= 2) {2}", "{0} = 0;\ndo {2} while (++{0} < {1});"};
    scope_.used.insert(counter_of(node));
    const std::string bound = as(node.children[0], type_of(node.children[0]) == uint32 ? uint32 : uint64);
    return fmt::format(fmt::runtime(forms.at(node.value / 4)), variables.at(counter_of(node)).text, bound,
                       braced(node.children[1]));
  }

  std::string choice(const Node& node) {
    std::string text = fmt::format("switch ({} & 3) {{\n", as(node.children[0], uint32));
    for (std::size_t way = 0; way < 3; ++way) {
      text += fmt::format("{}: {}{}\n", std::array{"case 0", "case 1", "default"}.at(way),
                          braced(node.children[way + 1]), way < 2 && (node.value >> way & 1) == 0 ? " break;" : "");
    }
    return text + "}";
  }

  std::string statement(const Node& node) {
    switch (node.kind) {
      case Kind::assign: {
        const std::string value = as(node.children[0], program_.type_of(node.value));
        return fmt::format("{} = {};", place(node), value);
      }
      case Kind::output:
        return fmt::format("out[{} * id + {}] = {};", out_words, node.value, expression(node.children[0]));
      case Kind::copy:
        scope_.used.insert({index_of(Name::sx), index_of(Name::tx)});
        return node.value == 0 ? "t = s;" : "s = t;";
      case Kind::lanes:
        return lanes(node);
      case Kind::branch: {
        std::string text = fmt::format("if ({}) ", expression(node.children[0]));
        text += braced(node.children[1]);
        return node.children[2].children.empty() ? text : text + " else " + braced(node.children[2]);
      }
      case Kind::loop:
        return loop(node);
      case Kind::choice:
        return choice(node);
      case Kind::leave:
        return "break;";
      case Kind::next:
        return "continue;";
      case Kind::give:
        return scope_.call == nullptr ? "return;" : give(node.children[0]);
      default:
        return "barrier(CLK_LOCAL_MEM_FENCE);";
    }
  }

  std::string give(const Node& result) { return fmt::format("return {};", as(result, *scope_.call->type)); }

  std::string statements(const Node& block) {
    std::string text;
    for (const Node& node : block.children) {
      text += (text.empty() ? "" : "\n") + statement(node);
    }
    return text;
  }

  std::string braced(const Node& block) {
    return block.children.empty() ? "{}" : "{\n  " + replaced(statements(block), "\n", "\n  ") + "\n}";
  }

  // What the cells of a variable start as.
  std::string first_value(Word name) const {
    const Variable& variable = variables.at(name);
    std::vector<std::string> values;
    for (std::size_t cell = variable.cell; cell < variable.end(); ++cell) {
      values.push_back(
          scope_.call != nullptr
              ? cast({"xyz"[cell % arguments]}, *scope_.call->type, program_.type_of(name))
              : cast(fmt::format("in[{} * id + {}]", in_words, cell % in_words), uint64, program_.type_of(name)));
    }
    return variable.extent == 0 ? values[0] : fmt::format("{{{}}}", fmt::join(values, ", "));
  }

  std::string declarations() const {
    const auto uses = [&](Name first, Name last) {
      return scope_.used.lower_bound(index_of(first)) != scope_.used.upper_bound(index_of(last));
    };
    const auto first_values = [&](Name first, std::size_t count) {
      std::vector<std::string> values;
      for (Word name = index_of(first); name < index_of(first) + count; ++name) {
        values.push_back(first_value(name));
      }
      return values;
    };
    std::string text = scope_.keeps_id ? "const uint own = get_local_id(0);\n" : "";
    for (const Word name : scope_.used) {
      const std::string head = fmt::format("{} {}", spell(program_.type_of(name)), variables.at(name).text);
      if (is_local(name)) {
        text += fmt::format("__local {}[{}];\n", head, program_.group_size);
      } else if (name >= index_of(Name::u)) {
        text += head + " = 0;\n";
      } else if (name <= index_of(Name::p)) {
        text += fmt::format("{}{} = {};\n", head, name == index_of(Name::p) ? "[4]" : "", first_value(name));
      }
    }
    if (uses(Name::sx, Name::tz)) {
      const auto field = [&](Name name) { return spell(program_.type_of(index_of(name))); };
      text += fmt::format("struct {{ {} x; {} y[2]; {} z; }} s = {{{}}}, t = {{{}}};\n", field(Name::sx),
                          field(Name::sy), field(Name::sz), fmt::join(first_values(Name::sx, 3), ", "),
                          fmt::join(first_values(Name::tx, 3), ", "));
    }
    return uses(Name::vx, Name::vw) ? text + "uint4 v = " + make_vector(first_values(Name::vx, 4)) + ";\n" : text;
  }

  std::string scope(const Node& block, const Node* call) {
    const Scope outer = std::exchange(scope_, {call});
    std::string text = statements(block);
    if (call != nullptr) text += (text.empty() ? "" : "\n") + give(call->children[0]);
    text.insert(0, declarations());
    scope_ = outer;
    return text;
  }

  const Program& program_;
  const kernel_checks::Target& target_;
  Scope scope_;
  int calls_ = 0;
};

kernel_checks::Workload make_workload(const Program& program) {
  kernel_checks::Workload workload{.in = program.in,
                                   .out_words = program.items * out_words,
                                   .global = {static_cast<std::int64_t>(program.items)},
                                   .is_elementwise = program.group_size == 0};
  workload.in.resize(program.items * in_words);
  if (program.group_size > 0) workload.local = {static_cast<std::int64_t>(program.group_size)};
  const std::optional<std::vector<Word>> out = interpret(program);
  if (!out) throw std::logic_error("a program whose behaviour is undefined was made into a check");
  workload.expect(uint64, *out);
  return workload;
}

}  // namespace

kernel_checks::Check make_check(const Program& program, const kernel_checks::Target& target) {
  Printer printer(program, target);
  kernel_checks::Check check{.frame = printer.kernel()};
  check.declarations = printer.functions;
  // Oclgrind lacks many of the instructions that its optimiser makes.
  check.options = target.is_simulator() ? "-w " + target.unoptimised : "-w";
  check.workload = [program](Inputs& /*inputs*/) { return make_workload(program); };
  return check;
}

}  // namespace gpuassay::generator
