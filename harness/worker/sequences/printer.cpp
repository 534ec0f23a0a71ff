#include "sequences/printer.hpp"

#include <fmt/format.h>

#include <array>
#include <sstream>

#include "launch/c_text.hpp"
#include "support/text.hpp"

namespace gpuassay::sequences {
namespace {

using launch::c_string;

class Printer {
 public:
  explicit Printer(const Script& script) : script_(script) {}

  std::string spell(const Value& value) const {
    if (!value.cast.empty()) {
      const std::string plain = spell(value.as({}));
      return plain.find(' ') == std::string::npos ? fmt::format("({}){}", value.cast, plain)
                                                  : fmt::format("({})({})", value.cast, plain);
    }
    if (!value.spelling.empty()) return value.spelling;
    std::vector<std::string> parts;
    for (const auto& [slot, times] : value.terms) {
      if (times > 0)
        parts.push_back(times == 1 ? script_[slot].name : fmt::format("{} * {}", times, script_[slot].name));
    }
    if (value.number != 0 || parts.empty()) parts.push_back(std::to_string(static_cast<std::int64_t>(value.number)));
    return fmt::format("{}", fmt::join(parts, " + "));
  }
  std::string spell(const Record& record) const {
    std::vector<std::string> fields;
    fields.reserve(record.fields.size());
    for (const Record::Field& field : record.fields) {
      fields.push_back(spell(field.value));
    }
    return fmt::format("{}{{{}}}", record.opening, fmt::join(fields, ", "));
  }
  std::string spell(const Out& out) const { return "&" + script_[out.slot].name; }
  static std::string spell(const StatusOut& /*status*/) { return "&status"; }
  std::string spell(const Notify& notify) const {
    const char* const plain = notify.is_given_object ? "on_object" : "on_thread";
    return fmt::format("(void*){}, &task{}", script_.blocks[notify.block].status ? "on_status" : plain, notify.block);
  }
  static std::string spell(const Piece& piece) {
    return fmt::format("{}, {:#x}, {}, {}, {}", piece.bytes, piece.start, piece.period, piece.phase, piece.added);
  }

  std::string expression(const Call& call) const {
    std::vector<std::string> arguments;
    arguments.reserve(call.arguments.size());
    for (const Argument& argument : call.arguments) {
      arguments.push_back(std::visit([&](const auto& one) { return spell(one); }, argument));
    }
    return fmt::format("{}{}({})", call.result ? script_[*call.result].name + " = " : "", call.function,
                       fmt::join(arguments, ", "));
  }

  std::string statement(const Call& call) const {
    if (call.result && std::holds_alternative<StatusOut>(call.arguments.back()))
      return fmt::format("MAKES({}, {})", spell(call.status), expression(call));
    return call.result || call.is_void ? expression(call)
                                       : fmt::format("GIVES({}, {})", spell(call.status), expression(call));
  }
  std::string statement(const Allocate& wanted) const {
    constexpr std::array kinds{"HEAP", "STATIC", "MAPPED", "LOCKED", "PAGE_END", "READ_ONLY"};
    return fmt::format("{} = allocate({}, {}, {})", script_[wanted.slot].name,
                       kinds.at(static_cast<std::size_t>(wanted.kind)), spell(wanted.bytes), wanted.skew);
  }
  std::string statement(const Paint& paint) const {
    return fmt::format("paint({}, {})", spell(paint.address), spell(paint.piece));
  }
  std::string statement(const Protect& range) const {
    return fmt::format("protect({}, {})", spell(range.address), range.bytes);
  }
  std::string statement(const Assign& assign) const { return script_[assign.slot].name + " = " + spell(assign.value); }
  std::string statement(const Keep& kept) const { return script_[kept.slot].name + " = (char*)" + spell(kept.record); }
  std::string statement(const Expect& expect) const {
    constexpr std::array relations{"a == b", "a != b", "a >= b", "a <= b", "(a & b) == b"};
    return fmt::format("EXPECT({}, {}, {}, {})", c_string(expect.what), spell(expect.actual), spell(expect.expected),
                       relations.at(static_cast<std::size_t>(expect.relation)));
  }
  std::string statement(const ExpectBytes& expect) const {
    return fmt::format("EXPECT_BYTES({}, {})", spell(expect.address), spell(expect.piece));
  }
  std::string statement(const ExpectText& expect) const {
    return fmt::format("EXPECT({}, strcmp({}, {}), 0, a == b)", c_string("the comparison of " + expect.what),
                       spell(expect.address), script_[expect.text].name);
  }
  static std::string statement(const Start& start) { return fmt::format("start(&task{})", start.block); }
  static std::string statement(const Await& await) {
    return fmt::format("EXPECT({}, await(&task{}), 1, a == b)", c_string("the count of calls of " + await.what),
                       await.block);
  }
  static std::string statement(const Pause& pause) { return fmt::format("usleep({})", 1000 * pause.milliseconds); }

  std::string declarations() const {
    std::string text;
    for (const Variable& variable : script_.variables) {
      text += fmt::format("static {} {}", variable.type, variable.name);
      if (variable.text) text += variable.text->empty() ? " = \"\"" : " =";
      std::istringstream lines(variable.text.value_or(""));
      for (std::string line; std::getline(lines, line);) {
        text += "\n    " + c_string(lines.eof() ? line : line + "\n");
      }
      text += ";\n";
    }
    return text;
  }

  // A block uses only those after it, but may wait for any.
  std::string functions() const {
    std::string tasks;
    std::string bodies;
    for (std::size_t index = 0; index < script_.blocks.size(); ++index) {
      const Block& block = script_.blocks[index];
      if (index > 0)
        tasks += fmt::format("static void block{0}(int given);\nstatic struct task task{0} = {{block{0}}};\n", index);
      bodies += fmt::format("\nstatic void {} {{\n",
                            index == 0 ? "sequence(void)" : fmt::format("block{}(int given)", index));
      if (block.status) bodies += fmt::format("  {} = given;\n", script_[*block.status].name);
      for (const Step& step : block.steps) {
        bodies += "  " + std::visit([&](const auto& action) { return statement(action); }, step.action) + ";\n";
      }
      bodies += "}\n";
    }
    return tasks + bodies;
  }

  void list(std::size_t block, const std::string& indent, std::string& text) const {
    for (const Step& step : script_.blocks[block].steps) {
      if (const auto* start = std::get_if<Start>(&step.action)) list(start->block, indent + "in a thread: ", text);
      if (const auto* kept = std::get_if<Keep>(&step.action)) text += indent + statement(*kept) + ";\n";
      const auto* call = std::get_if<Call>(&step.action);
      if (call == nullptr) continue;
      text += indent + expression(*call) + ";\n";
      for (const Argument& argument : call->arguments) {
        if (const auto* notify = std::get_if<Notify>(&argument))
          list(notify->block, indent + "in its callback: ", text);
      }
    }
  }

 private:
  const Script& script_;
};

}  // namespace

std::string list_calls(const Script& script) {
  std::string text;
  Printer(script).list(0, "", text);
  return text;
}

std::string write_program(const Script& script, const Frame& frame) {
  const Printer printer(script);
  std::string remarks;
  for (const std::string& remark : frame.remarks) {
    // The full stop keeps a backslash at the end from joining the next line to the comment.
    remarks += "// " + support::printable_name(remark) + (remark.ends_with('.') ? "\n" : ".\n");
  }
  const std::string api = launch::fill(std::string(frame.text), {},
                                       {{"device", c_string(frame.device)}, {"variables", printer.declarations()}});
  return remarks + launch::fill(std::string(files::embedded("sequence.c.in")), {},
                                {{"api", api},
                                 {"static_bytes", std::to_string(static_bytes)},
                                 {"alignment", std::to_string(host_alignment)},
                                 {"functions", printer.functions()},
                                 {"repeats", std::to_string(frame.repeats)}});
}

}  // namespace gpuassay::sequences
