#pragma once

// Each record's fields as JSON names them. The protocol and report.json are both written and read from these lists.

#include <array>
#include <nlohmann/json.hpp>

#include "record/run.hpp"

namespace gpuassay::record {

/// How a field stands in JSON, where its type does not say.
enum class Form : std::uint8_t {
  plain,
  name,      ///< It must be there, and text must not be empty.
  text,      ///< It may have several lines.
  remark,    ///< No comparison rests on it, so a report is read without it if it is not as expected.
  optional,  ///< A remark that is left out if it is empty. In a worker's record too, a bad one is passed over.
  nullable,  ///< Null if it is empty.
};

/// Its `list(value, visit)` calls `visit` with the key, the member and the form of each of the value's fields.
template <class Type>
struct Fields;

// clang-format off
#define GPUASSAY_FIELDS(Type, ...) \
  template <> struct Fields<Type> { static void list(auto& value, auto visit) { __VA_ARGS__; } }
#define AS(form, member) visit(#member, value.member, Form::form)
#define F(member) AS(plain, member)
#define ALL_OF(Type, part) Fields<Type>::list(part, visit)

GPUASSAY_FIELDS(protocol::Request, F(protocol), F(command), F(api), F(library), F(device), F(cases), F(seed), F(tier),
    AS(optional, memory_budget), AS(optional, size), AS(optional, free_bytes),
    AS(optional, varies), AS(optional, load_seconds), AS(optional, is_pooled), AS(optional, axes),
    AS(optional, unoptimised), AS(optional, candidate), AS(optional, focus), AS(optional, avoid),
    AS(optional, turn_seconds));
GPUASSAY_FIELDS(protocol::Hello, F(protocol), F(binding), F(binding_version));
GPUASSAY_FIELDS(protocol::DeviceRecord, AS(name, id), F(name), AS(name, api), F(driver), F(driver_name),
    F(driver_version), F(architecture), F(hardware), AS(remark, kind), AS(remark, memory_bytes),
    AS(remark, max_allocation_bytes), AS(remark, shares_host_memory), AS(remark, float64), AS(remark, quirks),
    AS(optional, free_bytes), AS(remark, embedded_profile), AS(remark, builds_kernels), AS(optional, compiler_version));
GPUASSAY_FIELDS(protocol::Problem, F(cause), F(advice), AS(optional, kind));
GPUASSAY_FIELDS(protocol::Library, F(description), AS(optional, name), AS(optional, version));
GPUASSAY_FIELDS(protocol::CaseInfo, F(name), F(parameters), F(tier), F(needs_bytes), F(exclusive), F(own_process),
    F(api), F(measures), F(explains), AS(optional, rank), AS(optional, peer), AS(optional, rule), AS(optional, note_on),
    AS(optional, shares_program), AS(optional, is_numbered), AS(optional, layer), F(topic), AS(optional, control),
    AS(optional, has_fixed_inputs), AS(optional, chooses_code), AS(optional, is_reducible));
GPUASSAY_FIELDS(protocol::Begin, F(name));
GPUASSAY_FIELDS(protocol::Miss, F(traits), F(least), F(most), F(count), F(example));
GPUASSAY_FIELDS(protocol::Fault, AS(optional, call), AS(optional, driver_status), AS(optional, exception),
    AS(optional, signal), AS(optional, exit_status), AS(optional, obstacle),
    AS(optional, largest_error), AS(optional, hardware), AS(optional, program));
GPUASSAY_FIELDS(protocol::Result, visit(requires { value.device; } ? "case" : "name", value.name, Form::name),
    AS(name, status), AS(remark, symptom), AS(text, message), AS(remark, seconds), F(peak_bytes),
    AS(remark, leaked_bytes), F(digest), ALL_OF(protocol::Fault, value.fault), AS(optional, note),
    AS(optional, shape), AS(optional, driver_calls));
GPUASSAY_FIELDS(protocol::Measurement, AS(name, name), AS(optional, peer), F(clock), AS(remark, bytes), F(seconds),
    F(seconds_low), F(seconds_high), F(bytes_per_second), F(fraction_of_copy), F(samples), F(mode), F(peak_bytes),
    AS(remark, throttled_samples), F(conditions), AS(optional, counts), AS(optional, peak),
    AS(optional, fraction_of_peak), AS(optional, peak_from), AS(optional, axes), AS(optional, choices),
    AS(optional, turns), AS(optional, traffic), AS(optional, method));
GPUASSAY_FIELDS(protocol::Reading, F(time), F(state));
GPUASSAY_FIELDS(protocol::Headroom, F(name), F(reported_bytes), F(usable_bytes), F(limited_by));
GPUASSAY_FIELDS(protocol::Candidate, F(key));
GPUASSAY_FIELDS(protocol::Reduction, F(reproducer), F(data), F(message), F(source), F(evidence), F(shape));
GPUASSAY_FIELDS(protocol::Turn, (void)value, (void)visit);
GPUASSAY_FIELDS(protocol::End, (void)value, (void)visit);

GPUASSAY_FIELDS(Header, F(seed), AS(name, started), F(seconds), F(host), F(version), AS(nullable, commit), F(shard),
    F(libraries), F(bindings), F(complete), F(tier), F(memory_budget), AS(optional, size), AS(optional, selection),
    AS(optional, left_out), AS(optional, repeat_seconds), AS(optional, repeated_cases), AS(optional, new_programs),
    AS(optional, new_sequences), AS(optional, driver_calls), AS(optional, command), AS(optional, notes));
GPUASSAY_FIELDS(Place, AS(name, device), F(binding));
GPUASSAY_FIELDS(Result, ALL_OF(Place, value), ALL_OF(protocol::Result, value), AS(remark, needs_bytes),
    AS(optional, exclusive), AS(nullable, log), AS(optional, layer));
GPUASSAY_FIELDS(Measurement, ALL_OF(Place, value), ALL_OF(protocol::Measurement, value), AS(optional, beside),
    AS(optional, is_users), AS(optional, limits), AS(optional, bound_by), AS(optional, fraction_of_limit),
    AS(optional, reached), AS(optional, reached_by), AS(optional, layer));
GPUASSAY_FIELDS(Headroom, ALL_OF(Place, value), ALL_OF(protocol::Headroom, value));
GPUASSAY_FIELDS(Reading, AS(name, device), ALL_OF(protocol::Reading, value));
GPUASSAY_FIELDS(Finding, AS(text, cause), AS(remark, blame), F(evidence), AS(text, advice), AS(text, rerun), F(cases),
    F(devices), F(bindings), F(results), AS(optional, rule), AS(optional, call), AS(text, source), AS(text, build_log),
    AS(text, traceback), AS(optional, reproducer), AS(optional, is_warning), AS(optional, like), AS(optional, culprit));
GPUASSAY_FIELDS(ListedDefect, ALL_OF(Place, value), F(reason), F(seen), AS(optional, fixed_in));
// clang-format on

#undef GPUASSAY_FIELDS
#undef AS
#undef F
#undef ALL_OF

/// The words for an enumeration's values, in their order.
constexpr auto words_for(protocol::Status /*tag*/) {
  return std::to_array<std::string_view>(
      {"pass", "fail", "crash", "timeout", "flaky", "unsupported", "no-room", "known", "fixed", "not-run"});
}

constexpr auto words_for(protocol::Symptom /*tag*/) {
  return std::to_array<std::string_view>(
      {"none", "wrong-data", "error", "leak", "bad-access", "crash", "crash-at-exit", "hang"});
}

constexpr auto words_for(protocol::Obstacle /*tag*/) {
  return std::to_array<std::string_view>({"none", "no-memory", "no-device", "watchdog", "throttled"});
}

constexpr auto words_for(protocol::Tier /*tag*/) {
  return std::to_array<std::string_view>({"quick", "full"});
}

constexpr auto words_for(protocol::Kind /*tag*/) {
  return std::to_array<std::string_view>({"other", "gpu", "cpu", "simulator"});
}

constexpr auto words_for(Layer /*tag*/) {
  return std::to_array<std::string_view>({"runtime", "binding", "host", "driver", "compiler", "device"});
}

constexpr auto words_for(Control /*tag*/) {
  return std::to_array<std::string_view>(
      {"none", "room", "guards", "memory-cells", "memory-speed", "arithmetic-speed", "link-speed"});
}

constexpr auto words_for(Traffic /*tag*/) {
  return std::to_array<std::string_view>({"none", "read", "write", "copy", "upload", "download"});
}

constexpr auto words_for(Blame /*tag*/) {
  return std::to_array<std::string_view>({"unknown", "driver", "binding", "program", "environment", "hardware"});
}

constexpr auto words_for(Verdict /*tag*/) {
  return std::to_array<std::string_view>({"passed", "failed", "incomplete", "nothing-checked", "only-known"});
}

template <class Enum>
std::string_view word_for(Enum value) {
  return words_for(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> named(std::string_view word) {
  constexpr auto words = words_for(Enum());
  const auto found = std::ranges::find(words, word);
  return found == words.end() ? std::nullopt : std::optional(static_cast<Enum>(found - words.begin()));
}

template <class Type>
nlohmann::json as_json(const Type& value) {
  nlohmann::json object = nlohmann::json::object();
  Fields<Type>::list(value, [&]<class Member>(const char* key, const Member& member, Form form) {
    if (form == Form::optional && member == Member()) return;
    nlohmann::json& field = object[key];
    if constexpr (std::is_enum_v<Member>) {
      field = word_for(member);
    } else if constexpr (requires { member.has_value(); }) {
      if (member) field = *member;
    } else if (form != Form::nullable || member != Member()) {
      field = member;
    }
  });
  return object;
}

inline std::string dump(const nlohmann::json& value, int indent = -1) {
  return value.dump(indent, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace gpuassay::record
