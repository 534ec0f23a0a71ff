#include "protocol/records.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "protocol/records_json.hpp"
#include "protocol/text.hpp"

namespace gpuassay::protocol {
namespace {

using nlohmann::json;

constexpr int max_depth = 8;

constexpr std::array<std::string_view, status_count> status_names{
    "pass", "fail", "crash", "timeout", "flaky", "unsupported", "no-room", "known", "fixed", "not-run"};
constexpr std::array<std::string_view, 8> symptom_names{"none",       "wrong-data", "error",         "leak",
                                                        "bad-access", "crash",      "crash-at-exit", "hang"};
constexpr std::array<std::string_view, 2> tier_names{"quick", "full"};
constexpr std::array<std::string_view, std::variant_size_v<Record>> record_names{
    "hello", "device", "problem", "library", "case", "begin", "result", "measurement", "headroom", "end"};

template <class Enum, std::size_t count>
Enum named(const json& value, const std::array<std::string_view, count>& names) {
  const auto found = std::find(names.begin(), names.end(), value.get<std::string>());
  if (found == names.end()) throw std::runtime_error("unknown value " + value.dump());
  return static_cast<Enum>(found - names.begin());
}

void clean_strings(json& value) {
  if (value.is_string()) value = clean_text(value.get<std::string>());
  if (!value.is_structured()) return;
  for (json& item : value) {
    clean_strings(item);
  }
}

json parse(std::string_view line) {
  json value = json::parse(valid_utf8(line), [](int depth, json::parse_event_t, json&) {
    if (depth > max_depth) throw std::runtime_error("nested too deeply");
    return true;
  });
  clean_strings(value);
  return value;
}

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

std::string_view to_string(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

std::string_view to_string(Symptom symptom) {
  return symptom_names.at(static_cast<std::size_t>(symptom));
}

std::string_view to_string(Tier tier) {
  return tier_names.at(static_cast<std::size_t>(tier));
}

#define GPUASSAY_ENUM_BY_NAME(Enum, names)                           \
  void to_json(json& to, Enum value) {                               \
    to = to_string(value);                                           \
  }                                                                  \
  void from_json(const json& from, std::type_identity_t<Enum>& to) { \
    to = named<Enum>(from, names);                                   \
  }

GPUASSAY_ENUM_BY_NAME(Status, status_names)
GPUASSAY_ENUM_BY_NAME(Symptom, symptom_names)
GPUASSAY_ENUM_BY_NAME(Tier, tier_names)

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Request, protocol, command, api, library, device, cases, seed, tier)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Hello, protocol, binding, binding_version)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeviceRecord, id, name, api, driver, driver_name, driver_version,
                                                architecture, hardware, kind, memory_bytes, max_allocation_bytes,
                                                shares_host_memory, float64, quirks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Problem, cause, advice)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Library, description)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CaseInfo, name, parameters, tier, needs_bytes, exclusive, own_process,
                                                api, measures, explains)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Begin, name)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Result, name, status, symptom, message, seconds, peak_bytes,
                                                leaked_bytes, digest)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Measurement, name, peer, clock, bytes, seconds, seconds_low,
                                                seconds_high, bytes_per_second, fraction_of_copy, samples, mode,
                                                peak_bytes, throttled_samples, conditions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Headroom, name, reported_bytes, usable_bytes, limited_by)

void to_json(json& to, const End& /*end*/) {
  to = json::object();
}

void from_json(const json& /*from*/, End& /*end*/) {}

namespace {

template <std::size_t index = 0>
std::optional<Record> read_record(const std::string& kind, const json& fields) {
  if constexpr (index == record_names.size()) {
    return std::nullopt;
  } else {
    if (kind == record_names[index]) return fields.get<std::variant_alternative_t<index, Record>>();
    return read_record<index + 1>(kind, fields);
  }
}

template <class Read>
auto read_line(std::string_view line, Read read) {
  try {
    return read(parse(line));
  } catch (const std::exception& error) {
    throw std::runtime_error("malformed line \"" + clean_text(line.substr(0, 80)) +
                             "\": " + first_line(clean_text(error.what()), 200));
  }
}

}  // namespace

std::string encode(const Record& record) {
  json fields = std::visit([](const auto& value) { return json(value); }, record);
  fields["record"] = record_names.at(record.index());
  return dump(fields);
}

std::string encode(const Request& request) {
  json fields = request;
  if (request.memory_budget) fields["memory_budget"] = *request.memory_budget;
  if (request.size) fields["size"] = *request.size;
  return dump(fields);
}

std::optional<Record> decode_record(std::string_view line) {
  return read_line(line, [](const json& fields) { return read_record(fields.at("record"), fields); });
}

Request decode_request(std::string_view line) {
  return read_line(line, [](const json& fields) {
    auto request = fields.get<Request>();
    if (fields.contains("memory_budget")) request.memory_budget = fields["memory_budget"].get<std::size_t>();
    if (fields.contains("size")) request.size = fields["size"].get<std::int64_t>();
    return request;
  });
}

json as_json(const DeviceRecord& device) {
  return device;
}

json as_json(const Measurement& measurement) {
  return measurement;
}

json as_json(const Headroom& headroom) {
  return headroom;
}

}  // namespace gpuassay::protocol
