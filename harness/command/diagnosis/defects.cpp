#include "diagnosis/defects.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "gpuassay/byte_size.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace gpuassay::diagnosis {
namespace {

using support::UsageError;

constexpr std::size_t max_file_bytes = 4 * MiB;

constexpr const char* stack_keys = "driver, binding, versions, compiler, assembler, fixed, architecture, device";

std::string as_text(const toml::node& node) {
  std::ostringstream stream;
  stream << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return stream.str();
}

template <class Entry>
auto patterns_of(Entry& defect) {
  return std::to_array({std::pair(std::string_view("call"), &defect.calls),
                        {"status", &defect.statuses},
                        {"signal", &defect.signals},
                        {"exception", &defect.exceptions},
                        {"message", &defect.messages},
                        {"cases", &defect.cases},
                        {"shapes", &defect.shapes},
                        {"avoid", &defect.avoided}});
}

class Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  [[noreturn]] void refuse(const toml::source_region& where, std::string_view reason) const {
    throw UsageError(fmt::format("{}:{}: {}", file_, where.begin.line, reason));
  }

  std::vector<Defect> read(const toml::table& document) const {
    if (const toml::node* format = document.get("format")) {
      const std::int64_t number = format->value<std::int64_t>().value_or(0);
      if (number < 1 || number > defects_format)
        refuse(format->source(), fmt::format("this gpuassay reads format = 1 to {}", defects_format));
    }
    std::vector<Defect> defects;
    for (const auto& [key, value] : document) {
      if (key == "format") continue;
      if (key != "defect" || !value.is_array_of_tables()) {
        refuse(key.source(),
               fmt::format("\"{}\" is out of place; each entry starts with the line [[defect]]", key.str()));
      }
      for (const toml::node& entry : *value.as_array()) {
        defects.push_back(read_defect(*entry.as_table()));
      }
    }
    return defects;
  }

 private:
  std::string text_of(const toml::key& key, const toml::node& value) const {
    const std::string text = value.value_exact<std::string>().value_or("");
    const std::size_t start = text.find_first_not_of(" \t\r\n");
    if (start == std::string::npos)
      refuse(value.source(), fmt::format("{} must be text in quotes, and not empty", key.str()));
    return text.substr(start, text.find_last_not_of(" \t\r\n") + 1 - start);
  }

  std::vector<std::string> texts_of(const toml::key& key, const toml::node& value) const {
    if (!value.is_array()) return {text_of(key, value)};
    std::vector<std::string> texts;
    for (const toml::node& item : *value.as_array()) {
      texts.push_back(text_of(key, item));
    }
    return texts;
  }

  protocol::Symptom symptom_of(const std::string& word, const toml::node& value) const {
    const protocol::Symptom symptom = protocol::symptom_named(word).value_or(protocol::Symptom::none);
    if (symptom != protocol::Symptom::none) return symptom;
    refuse(
        value.source(),
        fmt::format("\"{}\" is none of the symptoms wrong-data, error, leak, bad-access, crash, crash-at-exit and hang",
                    support::clean_text(word)));
  }

  Experiment experiment_of(const std::string& word, const toml::node& value) const {
    const auto* const found = std::ranges::find(experiment_names, word);
    if (found != experiment_names.end()) return static_cast<Experiment>(found - experiment_names.begin());
    refuse(value.source(), fmt::format("\"{}\" is none of the experiments {}", support::clean_text(word),
                                       fmt::join(experiment_names, ", ")));
  }

  // One table stands for a list of one.
  std::vector<const toml::table*> tables_of(const toml::key& key, const toml::node& value) const {
    std::vector<const toml::table*> tables;
    if (value.is_table()) tables.push_back(value.as_table());
    if (value.is_array_of_tables()) {
      std::ranges::transform(*value.as_array(), std::back_inserter(tables),
                             [](const toml::node& item) { return item.as_table(); });
    }
    if (tables.empty() || std::ranges::any_of(tables, &toml::table::empty))
      refuse(value.source(), fmt::format("{} must be a table in braces, or a list of them, and not empty", key.str()));
    return tables;
  }

  Clause read_clause(const toml::table& table) const {
    Clause clause;
    for (const auto& [key, value] : table) {
      try {
        clause.add(std::string(key.str()), texts_of(key, value));
      } catch (const std::invalid_argument& error) {
        refuse(value.source(), support::clean_text(error.what()));
      }
    }
    return clause;
  }

  /// False if the key is not one of a stack's.
  bool read_stack_field(const toml::key& key, const toml::node& value, Stack& stack) const {
    const std::map<std::string_view, std::string*> texts{{"driver", &stack.driver},
                                                         {"binding", &stack.binding},
                                                         {"device", &stack.device},
                                                         {"architecture", &stack.architecture}};
    const std::map<std::string_view, VersionRange*> ranges{
        {"versions", &stack.versions}, {"compiler", &stack.compiler}, {"assembler", &stack.assembler}};
    if (texts.contains(key.str())) {
      *texts.at(key.str()) = text_of(key, value);
    } else if (key == "fixed") {
      const std::string version = text_of(key, value);
      if (VersionRange::exactly(version).text() != version)
        refuse(value.source(), "fixed must be one version, such as \"7.1\"");
      stack.fixed = VersionRange(">=" + version);
    } else if (ranges.contains(key.str())) {
      try {
        *ranges.at(key.str()) = VersionRange(text_of(key, value));
      } catch (const std::invalid_argument& error) {
        refuse(value.source(), error.what());
      }
    } else {
      return false;
    }
    return true;
  }

  // What the entry itself says of a stack holds for each of its `stacks`.
  std::vector<Stack> read_stacks(const toml::table& entry, const Stack& common) const {
    std::vector<Stack> stacks;
    if (const auto listed = entry.find("stacks"); listed != entry.end()) {
      for (const toml::table* table : tables_of(listed->first, listed->second)) {
        Stack& stack = stacks.emplace_back(common);
        for (const auto& [key, value] : *table) {
          if (!read_stack_field(key, value, stack))
            refuse(key.source(), fmt::format("a stack has no \"{}\"; it has {}", key.str(), stack_keys));
        }
      }
    }
    if (stacks.empty()) stacks.push_back(common);
    if (std::ranges::any_of(stacks, [](const Stack& one) { return one.driver.empty() && one.binding.empty(); }))
      refuse(entry.source(), "this defect needs a driver or a binding");
    return stacks;
  }

  void read_field(const toml::key& key, const toml::node& value, Defect& defect) const {
    for (const auto& [name, patterns] : patterns_of(defect)) {
      if (key != name) continue;
      *patterns = texts_of(key, value);
      return;
    }
    if (key == "rule" || key == "reason") {
      (key == "rule" ? defect.rule : defect.reason) = support::clean_text(text_of(key, value));
    } else if (key == "symptom") {
      for (const std::string& word : texts_of(key, value)) {
        defect.symptoms.push_back(symptom_of(word, value));
      }
    } else if (key == "right_with") {
      for (const std::string& word : texts_of(key, value)) {
        defect.right_with.push_back(experiment_of(word, value));
      }
    } else if (key == "wrong") {
      for (const toml::table* table : tables_of(key, value)) {
        defect.wrong.push_back(read_clause(*table));
      }
    } else if (key == "sometimes") {
      if (!value.is_boolean()) refuse(value.source(), "sometimes must be true or false, without quotes");
      defect.is_occasional = value.value_or(false);
    } else if (key != "stacks") {
      refuse(key.source(),
             fmt::format("a defect has no \"{}\"; it has {}, stacks, cases, shapes, avoid, symptom, wrong, call, "
                         "status, signal, exception, message, right_with, sometimes, rule and reason",
                         key.str(), stack_keys));
    }
  }

  Defect read_defect(const toml::table& entry) const {
    Defect defect{.line = entry.source().begin.line, .text = as_text(toml::table{{"defect", toml::array{entry}}})};
    Stack common;
    for (const auto& [key, value] : entry) {
      if (!read_stack_field(key, value, common)) read_field(key, value, defect);
    }
    defect.stacks = read_stacks(entry, common);
    if (defect.cases.empty()) refuse(entry.source(), "this defect needs its cases");
    if (defect.reason.empty()) refuse(entry.source(), "this defect needs a reason");
    // It would otherwise accept every symptom that such a key says nothing of.
    for (const char* key : {"wrong", "call", "status", "signal", "exception", "message"}) {
      if (defect.symptoms.empty() && entry.contains(key))
        refuse(entry.source(), fmt::format("this defect has {}, so it needs its symptom", key));
    }
    return defect;
  }

  std::string file_;
};

std::string format_texts(const std::vector<std::string>& texts, bool is_long = false) {
  std::vector<std::string> quoted;
  std::ranges::transform(texts, std::back_inserter(quoted),
                         [](const std::string& text) { return as_text(toml::value(text)); });
  if (quoted.size() == 1) return quoted[0];
  return is_long ? fmt::format("[\n  {},\n]", fmt::join(quoted, ",\n  "))
                 : fmt::format("[{}]", fmt::join(quoted, ", "));
}

std::string format_clauses(const std::vector<Clause>& clauses) {
  std::string text;
  for (const Clause& clause : clauses) {
    std::vector<std::string> terms;
    for (const auto& [name, choices] : clause.terms()) {
      terms.push_back(name + " = " + format_texts(choices));
    }
    text += fmt::format("  {{ {} }},\n", fmt::join(terms, ", "));
  }
  return text.empty() ? "" : "wrong = [\n" + text + "]\n";
}

}  // namespace

std::string read_defects_text(const std::filesystem::path& file) {
  return support::read_toml_text(file, max_file_bytes);
}

std::vector<Defect> parse_defects(const std::string& text, const std::filesystem::path& file) {
  const Reader reader(file.string());
  try {
    return reader.read(toml::parse(text));
  } catch (const toml::parse_error& error) {
    reader.refuse(error.source(), error.description());
  }
}

std::string format_defect(const Defect& defect) {
  std::string text = "[[defect]]\n";
  const auto add = [&](std::string_view key, const std::vector<std::string>& values) {
    if (!values.empty() && !values[0].empty()) text += fmt::format("{} = {}\n", key, format_texts(values, true));
  };
  const Stack& stack = defect.stacks.at(0);
  add("driver", {stack.driver});
  add("binding", {stack.binding});
  add("versions", {stack.versions.text()});
  add("compiler", {stack.compiler.text()});
  add("assembler", {stack.assembler.text()});
  add("architecture", {stack.architecture});
  add("symptom", {std::string(to_string(defect.symptoms.at(0)))});
  text += format_clauses(defect.wrong);
  for (const auto& [key, patterns] : patterns_of(defect)) {
    add(key, *patterns);
  }
  std::vector<std::string> experiments;
  experiments.reserve(defect.right_with.size());
  for (const Experiment experiment : defect.right_with) {
    experiments.emplace_back(experiment_names.at(static_cast<std::size_t>(experiment)));
  }
  add("right_with", experiments);
  if (defect.is_occasional) text += "sometimes = true\n";
  add("rule", {defect.rule});
  add("reason", {defect.reason});
  return text;
}

}  // namespace gpuassay::diagnosis
