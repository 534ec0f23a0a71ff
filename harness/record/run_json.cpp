// report.json, which docs/report.schema.json describes.

#include <fmt/core.h>

#include "record/fields.hpp"
#include "record/json_value.hpp"
#include "support/calendar.hpp"
#include "support/text.hpp"

namespace gpuassay::record {
namespace {

using nlohmann::json;

constexpr int schema_version = 1;

template <class Type>
json as_list(const std::vector<Type>& values) {
  json list = json::array();
  std::ranges::transform(values, std::back_inserter(list), as_json<Type>);
  return list;
}

template <class Type>
void read(const JsonValue& from, Type& to, Form form = Form::plain);

template <class Type>
void read_strictly(const JsonValue& from, Type& to, Form form) {
  if (form == Form::name) from.required();
  if (!from) return;
  if constexpr (std::is_same_v<Type, std::string>) {
    to = form == Form::name ? from.name() : form == Form::text ? from.text() : from.spelled();
  } else if constexpr (std::is_same_v<Type, std::vector<double>>) {
    to = from.positive_amounts();
  } else if constexpr (std::is_same_v<Type, bool>) {
    to = from.flag(to);
  } else if constexpr (std::is_integral_v<Type>) {
    to = static_cast<Type>(from.bytes());
  } else if constexpr (std::is_floating_point_v<Type>) {
    to = from.amount();
  } else if constexpr (std::is_enum_v<Type>) {
    const std::optional<Type> known = named<Type>(from.text());
    if (!known) from.refuse(fmt::format("a word such as \"{}\"", word_for(Type())));
    to = *known;
  } else if constexpr (requires { to.has_value(); }) {
    read(from, to.emplace());
  } else if constexpr (std::is_same_v<Type, std::map<std::string, double>>) {
    for (const std::string& key : from.keys()) {
      to[support::printable_name(key)] = from[key].number();
    }
  } else if constexpr (requires { to[""].size(); }) {
    for (const std::string& key : from.keys()) {
      to[support::printable_name(key)] = from[key].spelled();
    }
  } else if constexpr (requires { to.emplace_back(); }) {
    // One text may stand for a list of one.
    const bool is_lone = std::is_same_v<Type, std::vector<std::string>> && !from.is_list();
    for (const JsonValue& item : is_lone ? std::vector{from} : from.items()) {
      if (item || !std::is_same_v<Type, std::vector<std::string>>) read(item.required(), to.emplace_back());
    }
  } else {
    Fields<Type>::list(to, [&](const char* key, auto& member, Form own) { read(from[key], member, own); });
  }
}

template <class Type>
void read(const JsonValue& from, Type& to, Form form) {
  try {
    read_strictly(from, to, form);
  } catch (const BadInput&) {
    if (form != Form::remark && form != Form::optional) throw;
    to = Type();
  }
}

}  // namespace

std::string_view to_string(Blame blame) {
  return word_for(blame);
}

std::string format_json(const Run& run) {
  json header = as_json<Header>(run);
  header["seed"] = support::whole_number(run.seed).value_or(0);
  const json document{{"schema", schema_version},          {"run", header},
                      {"devices", as_list(run.devices)},   {"results", as_list(run.results)},
                      {"findings", as_list(run.findings)}, {"measurements", as_list(run.measurements)},
                      {"headroom", as_list(run.headroom)}, {"wrong_results", as_list(run.wrong_results)},
                      {"readings", as_list(run.readings)}, {"verdict", word_for(verdict_of(run))},
                      {"caveats", caveats_of(run)}};
  return dump(document, 1) + "\n";
}

std::string format_json(const Result& result) {
  return dump(as_json(result)) + "\n";
}

std::string format_json(const std::vector<protocol::DeviceRecord>& devices) {
  return dump(as_list(devices), 2) + "\n";
}

Run read_json(const JsonValue& document) {
  const double schema = document["schema"].amount();
  if (schema < 1 || schema > schema_version) {
    throw BadInput(fmt::format("has schema {}, and this gpuassay reads schema {}; a later release may read it", schema,
                               schema_version));
  }
  Run run;
  read<Header>(document["run"], run);
  const std::optional<std::time_t> started = support::parse_time(run.started);
  if (!started) document["run"]["started"].refuse("a time such as 2026-03-01T02:00:00Z");
  run.started = support::format_time(*started);
  read(document["devices"], run.devices, Form::name);
  read(document["results"], run.results, Form::name);
  read(document["measurements"], run.measurements);
  read(document["headroom"], run.headroom, Form::remark);
  read(document["findings"], run.findings);
  read(document["wrong_results"], run.wrong_results, Form::remark);
  for (const JsonValue& finding : document["findings"].items()) {
    finding["cause"].required();
  }
  return run;
}

}  // namespace gpuassay::record
