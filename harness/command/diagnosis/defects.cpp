#include "diagnosis/defects.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "gpuassay/byte_size.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace gpuassay::diagnosis {
namespace {

using support::UsageError;

constexpr std::int64_t format_version = 1;
constexpr std::size_t max_file_bytes = 4 * MiB;
// Each dot in a key nests a table, and the parser bounds only the nesting of values.
constexpr std::ptrdiff_t max_dots_in_line = 256;

std::string read_text(const std::filesystem::path& file) {
  const std::optional<std::string> contents = support::read_file(file, max_file_bytes);
  if (!contents && errno == EFBIG)
    throw UsageError(fmt::format("{} is over the limit of {}", file.string(), format_bytes(max_file_bytes)));
  if (!contents) throw UsageError(fmt::format("cannot read {}: {}", file.string(), std::strerror(errno)));
  const std::string& text = *contents;
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.find('\0') != std::string::npos) {
    throw UsageError(fmt::format("{}:1: this is UTF-16 or not text at all; save it as UTF-8", file.string()));
  }
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (std::count(line.begin(), line.end(), '.') <= max_dots_in_line) continue;
    throw UsageError(fmt::format("{}:{}: a line may have at most {} dots", file.string(), number, max_dots_in_line));
  }
  return text;
}

class Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  [[noreturn]] void refuse(const toml::source_region& where, std::string_view reason) const {
    throw UsageError(fmt::format("{}:{}: {}", file_, where.begin.line, reason));
  }

  std::vector<Defect> read(const toml::table& document) const {
    if (const toml::node* format = document.get("format");
        format != nullptr && format->value<std::int64_t>() != format_version) {
      refuse(format->source(), fmt::format("this gpuassay reads only format = {}", format_version));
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

  void read_field(const toml::key& key, const toml::node& value, Defect& defect) const {
    const std::map<std::string_view, std::string*> texts{
        {"driver", &defect.driver}, {"binding", &defect.binding},
        {"device", &defect.device}, {"architecture", &defect.architecture},
        {"rule", &defect.rule},     {"reason", &defect.reason}};
    if (texts.contains(key.str())) {
      *texts.at(key.str()) = text_of(key, value);
    } else if (key == "cases" || key == "shapes") {
      (key == "cases" ? defect.cases : defect.shapes) = texts_of(key, value);
    } else if (key == "symptom") {
      for (const std::string& word : texts_of(key, value)) {
        defect.symptoms.push_back(symptom_of(word, value));
      }
    } else if (key == "versions" || key == "compiler") {
      try {
        (key == "versions" ? defect.versions : defect.compiler) = VersionRange(text_of(key, value));
      } catch (const std::invalid_argument& error) {
        refuse(value.source(), error.what());
      }
    } else {
      refuse(key.source(),
             fmt::format("a defect has no \"{}\"; it has driver, binding, versions, compiler, architecture, device, "
                         "cases, shapes, symptom, rule and reason",
                         key.str()));
    }
  }

  Defect read_defect(const toml::table& entry) const {
    Defect defect;
    for (const auto& [key, value] : entry) {
      read_field(key, value, defect);
    }
    if (defect.driver.empty() && defect.binding.empty())
      refuse(entry.source(), "this defect needs a driver or a binding");
    if (defect.cases.empty()) refuse(entry.source(), "this defect needs its cases");
    if (defect.reason.empty()) refuse(entry.source(), "this defect needs a reason");
    defect.reason = support::clean_text(defect.reason);
    return defect;
  }

  std::string file_;
};

std::string quoted_text(const std::string& text) {
  std::ostringstream stream;
  stream << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return stream.str();
}

}  // namespace

std::vector<Defect> read_defects(const std::filesystem::path& file) {
  const Reader reader(file.string());
  try {
    return reader.read(toml::parse(read_text(file)));
  } catch (const toml::parse_error& error) {
    reader.refuse(error.source(), error.description());
  }
}

std::string format_defects(const std::vector<Defect>& defects) {
  std::string text = fmt::format("format = {}\n", format_version);
  for (const Defect& defect : defects) {
    const auto add = [&](std::string_view key, const std::string& value) {
      if (!value.empty()) text += fmt::format("{} = {}\n", key, quoted_text(value));
    };
    text += "\n[[defect]]\n";
    add("driver", defect.driver);
    add("binding", defect.binding);
    add("versions", defect.versions.text());
    add("compiler", defect.compiler.text());
    add("architecture", defect.architecture);
    add("device", defect.device);
    if (!defect.symptoms.empty()) add("symptom", std::string(to_string(defect.symptoms.front())));
    add("reason", defect.reason);
    for (const auto& [key, values] : {std::pair("cases", &defect.cases), {"shapes", &defect.shapes}}) {
      if (values->empty()) continue;
      text += fmt::format("{} = [\n", key);
      for (const std::string& value : *values) {
        text += "  " + quoted_text(value) + ",\n";
      }
      text += "]\n";
    }
  }
  return text;
}

}  // namespace gpuassay::diagnosis
