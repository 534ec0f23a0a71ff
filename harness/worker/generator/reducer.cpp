#include "generator/reducer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "generator/operations.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::uint32;
using Nodes = std::vector<Node>;

// What may take the place of a statement. Each has fewer nodes, or an output for an assignment.
std::vector<Nodes> simpler_statements(const Node& node) {
  std::vector<Nodes> simpler;
  for (const Node& child : node.children) {
    if (child.kind == Kind::block && !child.children.empty()) simpler.push_back(child.children);
    if (child.kind == Kind::call) {
      simpler.push_back(child.children.back().children);
      simpler.back().push_back({Kind::output, 0, {child.children[0]}});
    }
  }
  for (const Node& child : node.children) {
    if (child.is_expression() && node.kind != Kind::output && node.kind != Kind::give)
      simpler.push_back({{Kind::output, 0, {child}}});
  }
  return simpler;
}

// What may take the place of an expression. Each has fewer nodes, or is of a plainer kind.
Nodes simpler_expressions(const Node& node, bool is_thorough) {
  Nodes simpler;
  if (node.kind == Kind::constant || (node.kind == Kind::variable && node.value <= index_of(Name::f))) return simpler;
  std::ranges::copy_if(node.children, std::back_inserter(simpler), &Node::is_expression);
  // A variable stands in for a computation that only has to give varied values.
  for (Word value = 0; value < (is_thorough ? 3 : 1); ++value) {
    if (node.kind != Kind::query) simpler.push_back({Kind::variable, value});
    simpler.push_back({Kind::constant, value});
  }
  if (node.kind != Kind::operation || !is_thorough) return simpler;
  // An idiom may fail for the sake of one of its parts. With these, programs for one bug end in one shape.
  const auto add = [&](const char* name, Nodes operands) {
    const Word place = find_operation(name);
    operands.resize(operations().at(place).operands.size(), {Kind::constant});
    simpler.push_back({Kind::operation, place, std::move(operands), node.type});
  };
  const Operation& operation = operations().at(node.value);
  for (const Node& child : node.children) {
    if (operation.family == "subtract" || operation.family == "multiply") add("negate", {child});
  }
  constexpr std::array basic{"add", "subtract", "negate", "less", "min", "max"};
  if (std::ranges::count(basic, operation.name) > 0) return simpler;
  add("less", {node.children[0]});
  for (const char* name : basic) {
    add(name, node.children);
  }
  return simpler;
}

class Reducer {
 public:
  Reducer(Program& program, const std::function<bool(const Program&)>& still_fails)
      : best_(program), trial_(program), still_fails_(still_fails) {}

  void run() {
    // The changes that seldom help wait until the program is small.
    for (const bool is_thorough : {false, true}) {
      do {
        has_shrunk_ = false;
        drop_statements(trial_.body, false);
        shrink_launch();
        simplify(trial_.body, is_thorough);
        if (is_thorough) make_types_plain();
      } while (has_shrunk_);
    }
  }

 private:
  // Changes a part of the program, and undoes that unless the failure stays.
  template <class Part>
  bool attempt(Part& part, Part changed) {
    std::swap(part, changed);
    const bool is_kept = interpret(trial_) && still_fails_(trial_);
    if (is_kept) {
      best_ = trial_;
    } else {
      std::swap(part, changed);
    }
    has_shrunk_ |= is_kept;
    return is_kept;
  }

  bool splice(Node& block, std::size_t start, std::size_t count, const Nodes& instead) {
    Nodes changed = block.children;
    const auto at = changed.begin() + static_cast<std::ptrdiff_t>(start);
    changed.insert(changed.erase(at, at + static_cast<std::ptrdiff_t>(count)), instead.begin(), instead.end());
    return attempt(block.children, std::move(changed));
  }

  // From the end, since a statement may be needed only by later ones.
  void drop_statements(Node& node, bool in_function) {
    for (std::size_t count = node.children.size(); node.kind == Kind::block && count > 0; count /= 3) {
      for (std::size_t end = node.children.size(); end >= count; end -= count) {
        splice(node, end - count, count, {});
      }
      if (count == 2) count = 3;
    }
    for (std::size_t place = 0; node.kind == Kind::block && place < node.children.size();) {
      std::vector<Nodes> simpler = simpler_statements(node.children[place]);
      // A function has no output.
      std::erase_if(simpler, [&](const Nodes& nodes) { return in_function && nodes.back().kind == Kind::output; });
      if (std::ranges::none_of(simpler, [&](const Nodes& instead) { return splice(node, place, 1, instead); })) ++place;
    }
    for (Node& child : node.children) {
      drop_statements(child, in_function || node.kind == Kind::call);
    }
  }

  void simplify(Node& node, bool is_thorough) {
    for (bool is_simpler = node.is_expression(); is_simpler;) {
      is_simpler = std::ranges::any_of(simpler_expressions(node, is_thorough),
                                       [&](const Node& one) { return attempt(node, one); });
    }
    if (node.kind == Kind::loop && node.value >= 4) attempt(node.value, node.value % 4);
    for (Node& child : node.children) {
      simplify(child, is_thorough);
    }
  }

  void shrink_launch() {
    if (trial_.group_size == 0) return;
    if (trial_.items > trial_.group_size) attempt(trial_.items, trial_.group_size);
    for (bool is_smaller = true; is_smaller && trial_.group_size > 2;) {
      Program smaller = trial_;
      smaller.group_size /= 2;
      smaller.items /= 2;
      is_smaller = attempt(trial_, std::move(smaller));
    }
  }

  void make_types_plain() {
    const auto make_plain = [&](const Type*& type) {
      if (type->bits != 32) attempt(type, &uint32.as_integer(type->is_signed));
    };
    std::ranges::for_each(trial_.types, make_plain);
    walk(trial_.body, [&](Node& node) { make_plain(node.type); });
  }

  Program& best_;
  Program trial_;
  const std::function<bool(const Program&)>& still_fails_;
  bool has_shrunk_ = false;
};

using Words = std::set<std::string>;

void add_words_for_control(const Node& node, Words around, Words& words) {
  static const std::map<Kind, std::string> names{
      {Kind::call, "call"},   {Kind::branch, "if"},     {Kind::loop, "loop"},   {Kind::choice, "switch"},
      {Kind::leave, "break"}, {Kind::next, "continue"}, {Kind::give, "return"}, {Kind::barrier, "barrier"}};
  if (node.kind == Kind::barrier) words.merge(around);
  if (const auto name = names.find(node.kind); name != names.end()) {
    words.insert(name->second);
    around.insert("barrier-in-" + name->second);
  }
  for (const Node& child : node.children) {
    add_words_for_control(child, around, words);
  }
}

void add_words_for_data(const Program& program, const Node& node, Words& words) {
  const bool has_name = node.kind == Kind::variable || node.kind == Kind::assign;
  const auto names = [&](Name first, Name last) {
    return has_name && node.value >= index_of(first) && node.value <= index_of(last);
  };
  const int bits = (has_name ? program.type_of(node.value) : *node.type).bits;
  if (bits != 32) words.insert(bits < 32 ? "narrow" : "wide");
  if (names(Name::p, Name::p)) words.insert("array");
  if (names(Name::sx, Name::tz) || node.kind == Kind::copy) words.insert("struct");
  if (node.kind == Kind::copy) words.insert("copy");
  if (names(Name::vx, Name::vw) || node.kind == Kind::lanes) words.insert("vector");
  if (node.kind != Kind::operation && node.kind != Kind::lanes) return;
  const Operation& operation = operations().at(node.kind == Kind::lanes ? node.value / 256 : node.value);
  words.emplace(operation.family);
  if (operation.text.find("(short)") != std::string::npos) words.insert("narrow");
}

}  // namespace

void reduce(Program& program, const std::function<bool(const Program&)>& still_fails) {
  Reducer(program, still_fails).run();
}

std::string shape_of(const Program& program) {
  Words words;
  add_words_for_control(program.body, {}, words);
  // Where a barrier is needed in a loop or a branch, the arithmetic that is left only steers the work-items.
  if (std::ranges::any_of(words, [](const std::string& word) { return word.starts_with("barrier-in-"); }))
    return fmt::format("{}", fmt::join(words, " "));
  walk(program.body, [&](const Node& node) { add_words_for_data(program, node, words); });
  // An absolute value is a comparison and a choice itself, and its bugs show through any other.
  if (words.contains("abs"))
    std::erase_if(words, [](const std::string& word) { return word == "compare" || word == "select"; });
  // These often stay only to carry a value to the place of the bug.
  static const Words common{"add",   "break", "call",   "compare", "continue", "convert", "if",
                            "logic", "loop",  "return", "select",  "subtract", "switch",  "wide"};
  Words telling;
  std::ranges::set_difference(words, common, std::inserter(telling, telling.end()));
  if (telling.size() >= 2) words = telling;
  return words.empty() ? "plain" : fmt::format("{}", fmt::join(words, " "));
}

}  // namespace gpuassay::generator
