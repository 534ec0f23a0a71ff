#include "generator/features.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "generator/operations.hpp"
#include "record/features.hpp"

namespace gpuassay::generator {
namespace {

constexpr std::size_t statements_in_large = 100;
constexpr std::size_t groups_in_many = 65'536;
constexpr Word least_far_offset = 4000;

class Describer {
 public:
  Words control;
  Words data;
  Words details;  ///< No shape has these.

  explicit Describer(const Program& program) : program_(program) {
    const Usage usage(program);
    add_control(program.functions[0].body, {});
    usage.for_each_node([&](const Node& node) { add_data(node); });
    const Grid& grid = program.grid;
    note(grid.dimensions > 1, "grid");
    note(grid.offset != Grid::Sizes{}, "offset");
    note(grid.group_count() >= groups_in_many, "many-groups");
    note(program.build == Build::unoptimised, "unoptimised");
    note(program.build > Build::unoptimised, "version");
    if (count_statements(program) >= statements_in_large) details.insert("large");
    if (!program.skeletons.empty()) details.insert("skeleton");
  }

 private:
  void note(bool is_so, const char* word) {
    if (is_so) data.insert(word);
  }

  void add_control(const Node& node, Words around) {
    static const std::map<Kind, std::string> names{
        {Kind::call, "call"},        {Kind::branch, "if"},       {Kind::loop, "loop"},
        {Kind::choice, "switch"},    {Kind::leave, "break"},     {Kind::next, "continue"},
        {Kind::jump, "goto"},        {Kind::barrier, "barrier"}, {Kind::collective, "collective"},
        {Kind::pooled, "collective"}};
    if (node.is_expression()) return;
    if (node.kind == Kind::barrier) control.insert(around.begin(), around.end());
    if (node.kind == Kind::collective || node.kind == Kind::pooled) {
      for (const std::string& word : around) {
        details.insert("collective" + word.substr(word.find('-')));
      }
    }
    if (node.kind == Kind::give && &node != last_) control.insert("return");
    if (node.kind == Kind::loop && node.value == index_of(Loop::jumping)) control.insert("goto");
    if (const auto name = names.find(node.kind); name != names.end()) {
      control.insert(name->second);
      around.insert("barrier-in-" + name->second);
    }
    for (const Node& child : node.children) {
      add_control(child, around);
    }
    if (node.kind != Kind::call) return;
    const Function& function = program_.functions[node.value];
    if (function.is_kept_apart) details.insert("noinline");
    const Node* outer = std::exchange(last_, &function.body.children.back());
    add_control(function.body, around);
    last_ = outer;
  }

  void add_type(const ValueType& type) {
    const Type& scalar = *type.scalar;
    if (scalar.is_float()) data.emplace(scalar.opencl);
    note(!scalar.is_float() && scalar.bits != 32, scalar.bits < 32 ? "narrow" : "wide");
    note(type.is_vector(), "vector");
    details.emplace(scalar.name);
    if (type.is_vector()) details.insert(fmt::format("width-{}", type.width));
  }

  void add_symbol(const Symbol& symbol) {
    const bool is_memory = !symbol.is_pointer && symbol.record == no_symbol;
    if (symbol.members.empty() && symbol.use != Use::result) add_type(symbol.type);
    if (!symbol.members.empty()) data.insert(symbol.is_union ? "union" : "struct");
    note(is_memory && symbol.space == Space::own && symbol.extent > 0, "array");
    note(is_memory && symbol.space == Space::global && symbol.use != Use::result && symbol.use != Use::bins, "buffer");
    note(symbol.space == Space::constant, "constant");
    note(symbol.space == Space::argument, "argument");
    note(symbol.space == Space::image, "image");
    if (symbol.is_layered) details.insert(fmt::format("image{}d-array", symbol.image.size() - 1));
    note(symbol.is_pointer, "pointer");
    note(symbol.is_volatile, "volatile");
    note(is_memory && symbol.space == Space::own && symbol.bytes() >= KiB, "full-memory");
    note(symbol.space == Space::local && symbol.is_parameter, "full-memory");
    if (symbol.space == Space::local) details.insert("local");
  }

  void add_index(const Node& index) {
    const auto is_loaded = [&](const Node& node) {
      return node.kind == Kind::element && node.symbol != Program::in &&
             program_.symbols[node.symbol].space == Space::global;
    };
    if (index.kind == Kind::slot) return note(is_loaded(index.children[0]), "scatter");
    walk(index, [&](const Node& node) { note(is_loaded(node), "gather"); });
    const Node& last =
        index.kind == Kind::operation && operations()[index.value].family == "add" ? index.children[1] : index;
    note(last.kind == Kind::constant && wrap(*last.type.scalar, last.value) >= least_far_offset, "far");
  }

  void add_pointers(const Node& node) {
    const auto add = [&](SymbolId pointer, const Node& address) {
      note(address.kind == Kind::address && program_.symbols[pointer].type != program_.symbols[address.symbol].type,
           "cast");
    };
    if ((node.kind == Kind::declare || node.kind == Kind::point) && !node.children.empty())
      add(node.symbol, node.children[0]);
    if (node.kind != Kind::call) return;
    const Function& function = program_.functions[node.value];
    add_type(function.result);
    for (std::size_t place = 0; place < function.parameters.size(); ++place) {
      add_symbol(program_.symbols[function.parameters[place]]);
      add(function.parameters[place], node.children[1 + place]);
    }
  }

  void add_data(const Node& node) {
    if (node.symbol != no_symbol) {
      note(program_.symbols[node.symbol].is_restricted, "restrict");
      if (node.symbol != Program::in) add_symbol(program_.symbols[node.symbol]);
      if (node.kind <= Kind::lanes && !node.children.empty()) add_index(node.children[0]);
    }
    add_pointers(node);
    note(node.kind == Kind::copy, "copy");
    note(node.kind == Kind::swizzle && node.type.is_vector(), "swizzle");
    note(node.kind >= Kind::atomic && node.kind <= Kind::fetch, "atomic");
    note(node.kind == Kind::print, "printf");
    if (node.kind == Kind::query && asked_by(node) < Query::fixed_size) details.insert("id");
    if (node.kind == Kind::lanes) details.insert("vload");
    if (node.kind == Kind::collective) details.emplace(collectives()[node.value].name);
    if (node.kind == Kind::field) add_field(node);
    const bool has_own_type = node.kind == Kind::lanes || (node.kind >= Kind::operation && node.kind <= Kind::compose);
    if (has_own_type || node.kind == Kind::collective) add_type(node.type);
    if (node.kind != Kind::operation) return;
    const Operation& row = operations()[node.value];
    data.emplace(row.family);
    details.emplace(row.name);
    note(row.text.find("(short)") != std::string::npos, "narrow");
  }

  void add_field(const Node& field) {
    const std::string& format = program_.formats[field.value];
    if (field.type.is_vector()) details.insert("printf-vector");
    details.insert(fmt::format("printf-{}", format.back()));
    details.insert(fmt::format("printf-{}-bits", field.type.scalar->bits));
    if (format.find('.') != std::string::npos) details.insert("printf-precision");
    for (const char flag : format.substr(0, format.find_first_not_of("-+ #0"))) {
      details.insert(flag == ' ' ? "printf-space" : fmt::format("printf-{}", flag));
    }
  }

  const Program& program_;
  const Node* last_ = nullptr;  ///< The `return` at the end of the function that is being described.
};

std::string joined(const Words& words) {
  return fmt::format("{}", fmt::join(words, " "));
}

}  // namespace

std::size_t count_statements(const Program& program) {
  std::size_t count = 0;
  Usage(program).for_each_node([&](const Node& node) { count += node.kind > Kind::declare ? 1 : 0; });
  return count;
}

Words all_words_of(const Program& program) {
  Describer described(program);
  described.details.merge(described.control);
  described.details.merge(described.data);
  return std::move(described.details);
}

std::string features_of(const Program& program) {
  Words words = all_words_of(program);
  std::erase_if(words,
                [](const std::string& word) { return std::ranges::count(protocol::program_features, word) == 0; });
  return joined(words);
}

std::string shape_of(const Program& program) {
  Describer described(program);
  Words words = std::move(described.control);
  // Where a barrier is needed in a loop or a branch, the arithmetic that is left only steers the work-items.
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("barrier-in-"); }))
    return joined(words);
  words.merge(described.data);
  // An absolute value is a comparison and a choice itself, and its bugs show through any other.
  if (words.contains("abs"))
    std::erase_if(words, [](const std::string& word) { return word == "compare" || word == "select"; });
  // These often stay only to carry a value to the place of the bug.
  static const Words common{"add",   "break", "buffer", "call",   "compare",  "continue", "convert", "if",
                            "logic", "loop",  "return", "select", "subtract", "switch",   "wide"};
  Words telling;
  std::ranges::set_difference(words, common, std::inserter(telling, telling.end()));
  if (telling.size() >= 2) words = telling;
  return words.empty() ? "plain" : joined(words);
}

std::vector<std::string> needs_of(const Program& program, const launches::Target& target) {
  const Usage usage(program);
  Words needs;
  const auto use_type = [&](const ValueType& type) {
    if (type.scalar->is_float()) needs.insert(target.feature_for(*type.scalar));
  };
  // A struct is declared with the members that nothing uses, too.
  for (SymbolId id = 0; id < program.symbols.size(); ++id) {
    if (usage.has_symbol(id)) use_type(program.symbols[id].type);
  }
  const auto use_sub_groups = [&] {
    needs.insert("__opencl_c_subgroups");
    // OpenCL C 2.0 has them only as an extension, which a kernel must enable.
    if (target.features.contains("cl_khr_subgroups")) needs.insert("cl_khr_subgroups");
  };
  usage.for_each_node([&](const Node& node) {
    use_type(node.type);
    if (target.is_cuda()) return;
    if (node.kind == Kind::collective) needs.emplace(collectives()[node.value].needs);
    if (node.kind == Kind::pooled ||
        (node.kind == Kind::collective && collectives()[node.value].scope == Collective::Scope::sub_group))
      use_sub_groups();
    if (node.kind >= Kind::atomic && node.kind <= Kind::fetch &&
        node.children[node.places() - 1].type.scalar->bits == 64)
      needs.insert({"cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"});
  });
  if (program.build == Build::newest_language && target.features.contains(raw::opencl_c_2))
    needs.insert(raw::opencl_c_2);
  return {needs.begin(), needs.end()};
}

}  // namespace gpuassay::generator
