#include "record/protocol.hpp"

#include "record/fields.hpp"
#include "support/text.hpp"

namespace gpuassay::protocol {
namespace {

using nlohmann::json;
using support::clean_text;

constexpr int max_depth = 8;
constexpr std::array<std::string_view, std::variant_size_v<Record>> record_names{
    "hello",       "device",   "problem", "library",   "case",    "begin",     "result",
    "measurement", "headroom", "end",     "reduction", "reading", "candidate", "turn"};

void clean_strings(json& value) {
  if (value.is_string()) value = clean_text(value.get<std::string>());
  if (value.is_structured()) std::for_each(value.begin(), value.end(), clean_strings);
}

template <class Type>
Type read_fields(const json& object) {
  if (!object.is_object()) throw std::runtime_error("it is not an object");
  Type value;
  record::Fields<Type>::list(value, [&]<class Member>(const char* key, Member& member, record::Form form) {
    const auto field = object.find(key);
    if (field == object.end()) return;
    if constexpr (std::is_enum_v<Member>) {
      const auto known = record::named<Member>(field->is_string() ? field->template get<std::string>() : "");
      // An adapter may bring any kind of device.
      if (!known && (form == record::Form::optional || std::is_same_v<Member, Kind>)) return;
      if (!known) throw std::runtime_error("unknown value " + field->dump());
      member = *known;
    } else if constexpr (requires { member.has_value(); }) {
      field->get_to(member.emplace());
    } else if (form != record::Form::optional ||
               (json(member).is_number() ? field->is_number() : field->type() == json(member).type())) {
      field->get_to(member);
    }
  });
  return value;
}

// A result's misses travel beside its fields, since reports have the fields alone.
std::optional<Record> with_misses(std::optional<Record> record, const json& fields) {
  auto* result = record ? std::get_if<Result>(&*record) : nullptr;
  if (result == nullptr || !fields.contains("misses")) return record;
  std::ranges::transform(fields["misses"], std::back_inserter(result->fault.misses), read_fields<Miss>);
  return record;
}

template <std::size_t index = 0>
std::optional<Record> read_record(const std::string& kind, const json& fields) {
  if constexpr (index == record_names.size()) {
    return std::nullopt;
  } else {
    if (kind == record_names[index]) return read_fields<std::variant_alternative_t<index, Record>>(fields);
    return read_record<index + 1>(kind, fields);
  }
}

template <class Read>
auto read_line(std::string_view line, Read read) {
  try {
    json value = json::parse(support::valid_utf8(line), [](int depth, json::parse_event_t, json&) {
      if (depth > max_depth) throw std::runtime_error("nested too deeply");
      return true;
    });
    clean_strings(value);
    return read(value);
  } catch (const std::exception& error) {
    throw std::runtime_error("malformed line \"" + clean_text(line.substr(0, 80)) +
                             "\": " + support::first_line(clean_text(error.what()), 200));
  }
}

}  // namespace

std::string_view to_string(Status status) {
  return record::word_for(status);
}

std::string_view to_string(Symptom symptom) {
  return record::word_for(symptom);
}

std::string_view to_string(Obstacle obstacle) {
  return record::word_for(obstacle);
}

std::string_view to_string(Tier tier) {
  return record::word_for(tier);
}

std::optional<Status> status_named(std::string_view word) {
  return record::named<Status>(word);
}

std::optional<Symptom> symptom_named(std::string_view word) {
  return record::named<Symptom>(word);
}

std::string encode(const Record& record) {
  json fields = std::visit([](const auto& value) { return record::as_json(value); }, record);
  fields["record"] = record_names.at(record.index());
  if (const auto* result = std::get_if<Result>(&record); result != nullptr && !result->fault.misses.empty())
    std::ranges::transform(result->fault.misses, std::back_inserter(fields["misses"]), record::as_json<Miss>);
  return record::dump(fields);
}

std::string encode(const Request& request) {
  return record::dump(record::as_json(request));
}

std::optional<Record> decode_record(std::string_view line) {
  return read_line(line,
                   [](const json& fields) { return with_misses(read_record(fields.at("record"), fields), fields); });
}

Request decode_request(std::string_view line) {
  return read_line(line, read_fields<Request>);
}

std::optional<CaseInfo> renumbered(const CaseInfo& known, const std::string& name) {
  const std::size_t start = known.name.rfind('/') + 1;
  if (!known.is_numbered || !name.starts_with(std::string_view(known.name).substr(0, start))) return std::nullopt;
  const std::optional<std::uint64_t> number = support::whole_number(name.substr(start));
  if (!number || std::to_string(*number) != name.substr(start)) return std::nullopt;
  CaseInfo info = known;
  info.name = name;
  info.parameters["number"] = name.substr(start);
  info.tier = Tier::quick;
  return info;
}

}  // namespace gpuassay::protocol
