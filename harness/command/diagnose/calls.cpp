// Calls that failed, and arguments that do not fit.

#include <fmt/format.h>

#include "diagnose/host_side.hpp"
#include "recording/cuda_image.hpp"
#include "support/text.hpp"
#include "watch/report.hpp"

namespace gpuassay::diagnose {
namespace {

using launch::Parameter;
using protocol::Symptom;
using record::Blame;

/// A kernel's parameters, if a replay can tell them.
struct Signature {
  Court* court = nullptr;
  std::string kernel = {};
  std::string source = {};
  std::vector<Parameter> parameters = {};

  Signature(Proceedings& proceedings, Key key) {
    const Recorded& recorded = proceedings.recorded;
    if (!recorded.kernels.contains(key) || !recorded.codes.contains(recorded.kernels.at(key).code)) return;
    kernel = recorded.kernels.at(key).name;
    const Code& code = recorded.code_of(recorded.kernels.at(key));
    if (code.program.is_source()) source = code.program.text;
    court = proceedings.court_of(code.device);
    if (court != nullptr) parameters = court->own.replayer->inspect(code.program, kernel).parameters;
  }

  std::string subject(std::size_t index) const {
    const Parameter& parameter = parameters.at(index);
    const bool is_local = parameter.kind == Parameter::Kind::local;
    return fmt::format("argument {} of kernel `{}` is `{}{} {}`", index + 1, kernel, is_local ? "__local " : "",
                       parameter.type, parameter.name);
  }
};

std::string describe(const Argument& argument) {
  constexpr std::array words{"nothing", "", "", "a buffer", "an image", "a sampler"};
  if (argument.kind == Argument::Kind::value) return support::counted(argument.bytes, "byte") + " by value";
  if (argument.kind == Argument::Kind::local) return "a null pointer with a size of " + std::to_string(argument.bytes);
  return words.at(static_cast<std::size_t>(argument.kind));
}

std::optional<replay::Fault> find_wrong_number(const Signature& signature, std::size_t index,
                                               const Argument& argument) {
  const Parameter& parameter = signature.parameters[index];
  const auto type = launch::NumberType::named(replay::resolve_type(signature.source, parameter.type));
  if (!type || parameter.kind != Parameter::Kind::value || argument.kind != Argument::Kind::value) return std::nullopt;
  const std::string remedy =
      fmt::format("pass exactly that type: cl_{} in C{}", type->width == 1 ? type->element->opencl : parameter.type,
                  type->width == 1 ? fmt::format(", or numpy.{} in Python", type->element->name) : "");
  if (type->bytes() != argument.bytes) {
    return replay::Fault{
        fmt::format("{}, of {} bytes, and is given {}", signature.subject(index), type->bytes(), describe(argument)),
        {"the size of an argument must be that of its parameter"},
        remedy};
  }
  if (!type->element->is_float() || type->width != 1 || !is_small_integer(argument.value)) return std::nullopt;
  const launch::Word word = launch::word_at(argument.value, 0, argument.value.size());
  return replay::Fault{fmt::format("{}, and is given the bits of the integer {}", signature.subject(index),
                                   type->element->as_integer(true).text(word)),
                       {"the kernel reads those as " + type->element->text(word)},
                       remedy};
}

std::optional<replay::Fault> find_wrong_kind(const Signature& signature, std::size_t index, const Argument& argument) {
  using Given = Argument::Kind;
  using Wanted = Parameter::Kind;
  if (signature.parameters.empty()) return std::nullopt;
  if (index >= signature.parameters.size()) {
    return replay::Fault{fmt::format("kernel `{}` has {}, and is given an argument {}", signature.kernel,
                                     support::counted(signature.parameters.size(), "parameter"), index + 1),
                         {},
                         "pass one argument for each parameter; their indices start at 0"};
  }
  const std::map<Wanted, std::pair<Given, const char*>> fitting{
      {Wanted::value, {Given::value, "pass the number itself"}},
      {Wanted::buffer,
       {Given::buffer,
        "a pointer takes a buffer on the device: make one with clCreateBuffer (cl.Buffer in "
        "PyOpenCL), and pass that, not a host array or a number"}},
      {Wanted::local, {Given::local, "pass its size in bytes with a null pointer (cl.LocalMemory in PyOpenCL)"}},
      {Wanted::image, {Given::image, "pass an image"}},
      {Wanted::sampler, {Given::sampler, "pass a sampler"}}};
  const Wanted wanted = signature.parameters[index].kind;
  const bool is_null = argument.bytes == sizeof(void*) && argument.value.find_first_not_of('\0') == std::string::npos &&
                       argument.kind <= Given::local;
  if (wanted == Wanted::unknown || fitting.at(wanted).first == argument.kind || (wanted == Wanted::buffer && is_null))
    return find_wrong_number(signature, index, argument);
  return replay::Fault{
      fmt::format("{}, and is given {}", signature.subject(index), describe(argument)), {}, fitting.at(wanted).second};
}

void charge_argument(Proceedings& proceedings, const Signature& signature, replay::Fault fault,
                     const std::string& outcome) {
  if (!proceedings.casebook.charged.insert(signature.kernel).second) return;
  if (!outcome.empty()) fault.evidence.push_back(outcome);
  proceedings.casebook.add(&signature.court->target, "call/clSetKernelArg", Charge::of_program(fault, Symptom::error));
}

std::string describe_outcome(const Recorded& recorded, const Failure& failure) {
  if (!failure.status.empty()) return fmt::format("{} failed with {}", failure.call, failure.status);
  return recorded.has_passed() ? "the driver did not refuse " + failure.call
                               : fmt::format("the program called {}, and {}", failure.call, recorded.describe_ending());
}

// Its format is the driver's own, but most hold the name of their target as text.
std::string describe_binary(const std::string& bytes) {
  constexpr std::size_t most_bytes = 40;
  for (const char* mark : {".target ", "amdgcn-", "spir64-", "x86_64-", "aarch64-", "nvptx"}) {
    const std::size_t start = bytes.find(mark);
    if (start == std::string::npos) continue;
    const std::string text = bytes.substr(start, most_bytes);
    const auto end = std::ranges::find_if(text, [](char letter) { return letter < ' ' || letter > '~'; });
    return fmt::format("the binary has {} bytes, and names \"{}\"", bytes.size(), std::string(text.begin(), end));
  }
  return fmt::format("the binary has {} bytes, and names no target", bytes.size());
}

Charge charge_binary(const Recorded& recorded, const Code& code, const Court* court) {
  const Code* const source = recorded.source_of(code);
  const bool is_its_own = source != nullptr && source->device == code.device;
  Charge charge{{.cause = "the device does not take a binary that the program loads",
                 .blame = is_its_own ? Blame::driver : Blame::program,
                 .evidence = {describe_binary(code.program.text),
                              fmt::format("the device is {}{}, with the driver {}", code.device.name,
                                          court != nullptr ? " (" + court->target.device.architecture + ")" : "",
                                          court != nullptr ? court->target.device.driver : code.device.driver_version),
                              is_its_own ? "this driver gave just those bytes, in the same run"
                                         : "it is from another device or driver, or is damaged"},
                 .advice = "delete the cached binary, and build from source when one is refused; key a cache by the "
                           "device and the driver's version, and keep a checksum"}};
  return charge;
}

Charge charge_cuda_image(const Code& code, const Failure& failure) {
  const int own = failure.device.architecture;
  std::set<std::string> names;
  bool fits = false;
  for (const auto& [is_ptx, architecture] : parts_of(code.program.text)) {
    names.insert(fmt::format("{}sm_{}", is_ptx ? "PTX for " : "", architecture));
    fits |= architecture <= own && (is_ptx || architecture / 10 == own / 10);
  }
  const std::string version = assembler_version(code.program.text);
  Charge charge{
      {.cause = fmt::format("a module has no code for the device: it has {}, and {} is sm_{}",
                            names.empty() ? "no architecture" : fmt::format("{}", fmt::join(names, ", ")),
                            failure.device.name, own),
       .blame = Blame::program,
       .evidence = {fmt::format("the driver is of CUDA {}{}", failure.device.driver_version,
                                version.empty() ? "" : ", and the module is from ptxas " + version)},
       .advice = fmt::format(
           "build it for this card, as with -arch=sm_{}, or install a build of the library that has that", own)}};
  if (failure.status.starts_with("CUDA_ERROR_UNSUPPORTED_PTX")) {
    charge.cause = "a module's PTX is from a newer toolkit than the driver can assemble";
    charge.blame = Blame::environment;
    charge.advice =
        fmt::format("update the driver, or build with -arch=sm_{}, so that no PTX has to be assembled", own);
  } else if (fits || names.empty()) {
    charge.cause =
        fmt::format("the driver does not take a module of {} bytes for sm_{}; it is damaged, or is not valid",
                    code.program.text.size(), own);
    charge.advice = "delete any cached copy, and build it again from its source";
  }
  return charge;
}

// Where the launch that faulted was recorded, it has its finding already.
Charge charge_fault(const Recorded& recorded, const Failure& failure) {
  return {{.cause = fmt::format("a kernel faulted, and a later call gave {}", failure.status),
           .evidence = {fmt::format("the last launch before that was number {} of `{}`; no recorded launch had faulted",
                                    failure.index, recorded.function_of(failure.kernel))},
           .advice = "run this again with --all-launches, which waits for each launch, and so finds the one"},
          Symptom::bad_access};
}

Charge charge_cuda_shortage(const Recorded& recorded) {
  const watch::Totals& totals = recorded.execution.totals();
  Charge charge{{.cause = "the device had no memory for an allocation",
                 .blame = Blame::environment,
                 .advice = "see whether another program holds the device's memory"}};
  if (totals.failures.count == 0) return charge;
  const watch::Failure& last = *(totals.failures.end() - 1);
  const std::uint64_t room =
      last.allowed_bytes > 0 ? last.allowed_bytes : totals.devices.items.at(last.allocation.device).real_bytes;
  charge.cause = "an allocation of " + describe(last);
  charge.evidence.push_back("the device has " + format_bytes(room));
  if (last.live_bytes + last.allocation.bytes < room / 2) return charge;
  charge.blame = Blame::program;
  charge.advice = "release memory that is no longer needed, or use smaller arrays; `gpuassay watch` shows what is held";
  return charge;
}

void charge_failure(Proceedings& proceedings, const Failure& failure) {
  const Recorded& recorded = proceedings.recorded;
  const std::string outcome = describe_outcome(recorded, failure);
  if (failure.kind == Failure::Kind::fault && proceedings.casebook.has_findings()) return;
  const bool is_cuda = failure.call.starts_with("cu");
  const Signature signature(proceedings, is_cuda && failure.mistake.empty() ? 0 : failure.kernel);
  if (failure.kind == Failure::Kind::argument) {
    if (const auto fault = find_wrong_kind(signature, failure.index, failure.argument))
      return charge_argument(proceedings, signature, *fault, outcome);
  }
  if (!signature.kernel.empty() && !proceedings.casebook.charged.insert(signature.kernel).second) return;
  Court* const court = signature.court != nullptr ? signature.court : proceedings.court_of(failure.device);
  const auto code = recorded.codes.find(failure.code);
  const std::string subject =
      failure.call + (signature.kernel.empty() ? "" : " of kernel `" + recorded.function_of(failure.kernel) + "`");
  Charge charge{{.cause = outcome,
                 .advice = "read what the specification says of that status for that call",
                 .call = failure.call,
                 .build_log = failure.log}};
  if (!failure.mistake.empty()) {
    charge.cause = fmt::format("{} {}: {}", subject, failure.status.empty() ? "is invalid" : "fails", failure.mistake);
    charge.blame = failure.is_programs ? Blame::program : Blame::environment;
    charge.advice = failure.remedy;
  } else if (failure.kind == Failure::Kind::fault) {
    charge = charge_fault(recorded, failure);
  } else if (is_cuda && failure.kind == Failure::Kind::memory) {
    charge = charge_cuda_shortage(recorded);
  } else if (is_cuda && code != recorded.codes.end()) {
    charge = charge_cuda_image(code->second, failure);
  } else if (code != recorded.codes.end() && code->second.program.is_binary()) {
    charge = charge_binary(recorded, code->second, court);
  } else if (code != recorded.codes.end() && code->second.program.is_source() && court != nullptr) {
    charge = question_build(*court, code->second.program, failure.log);
    charge.cause = "a program " + charge.cause;
  } else if (failure.status.starts_with("CL_DEVICE_NOT_")) {
    charge.blame = Blame::environment;
    charge.advice =
        "a platform has no device of the kind that the program asks for, or none that is free; "
        "`gpuassay doctor` says why, and OCL_ICD_VENDORS chooses the platforms";
  } else if (failure.status.starts_with("CL_INVALID_")) {
    charge.blame = Blame::program;
    charge.evidence.emplace_back("that status is for a call whose arguments are invalid");
  }
  if (charge.cause != outcome) charge.evidence.push_back(outcome);
  proceedings.casebook.add(court != nullptr ? &court->target : nullptr, "call/" + failure.call, std::move(charge));
}

// A process that dies in a call leaves no failure.
bool charge_death(Proceedings& proceedings) {
  const Recorded& recorded = proceedings.recorded;
  for (const Activity* activity : recorded.board.activities()) {
    const std::string call = call_of(*activity);
    const auto code = recorded.codes.find(activity->code);
    const bool builds = call == "clBuildProgram" || call == "clCompileProgram" || call == "clLinkProgram" ||
                        call.starts_with("clCreateProgram") || call.starts_with("clCreateKernel");
    if (builds && code != recorded.codes.end()) {
      charge_failure(proceedings, {.call = call, .device = code->second.device, .code = code->first});
      return true;
    }
    if ((call.empty() && !activity->is_working) || recorded.settings.empty()) continue;
    // Bytes in the place of a buffer are taken for its handle.
    const Signature signature(proceedings, activity->kernel);
    for (const Setting& setting : recorded.settings) {
      if (setting.kernel != activity->kernel) continue;
      if (const auto fault = find_wrong_kind(signature, setting.index, setting.argument)) {
        charge_argument(proceedings, signature, *fault, "the program " + recorded.describe_ending());
        return true;
      }
    }
  }
  return false;
}

bool has_run(const Recorded& recorded, Key kernel) {
  if (!recorded.kernels.contains(kernel)) return true;
  return std::ranges::any_of(recorded.kernels, [&](const auto& other) {
    return other.second.name == recorded.kernels.at(kernel).name &&
           recorded.board.counter(launches_key(other.first)) > 0;
  });
}

// Programs try things and fall back, and test suites make mistakes on purpose.
bool is_unhandled(const Recorded& recorded, const Failure& failure) {
  const std::uint64_t launches = recorded.board.launches();
  const bool is_last = recorded.board.counter(failure.key) == launches + 1;
  if (failure.kind == Failure::Kind::fault) return true;
  if (!recorded.has_passed()) return is_last;
  if (failure.kind == Failure::Kind::launch) return !has_run(recorded, failure.kernel);
  return launches == 0 && (failure.kind == Failure::Kind::build || failure.kind == Failure::Kind::argument);
}

}  // namespace

Court* Proceedings::court_of(const DeviceName& device) {
  const replay::Target* target = device.name.empty() ? nullptr : find_target(panel, device);
  return target != nullptr ? &courts.try_emplace(target, panel, *target).first->second : nullptr;
}

void judge_scalars(Proceedings& proceedings) {
  const Recorded& recorded = proceedings.recorded;
  std::map<Key, Signature> signatures;
  for (const Setting& setting : recorded.settings) {
    const auto is_refusal = [&](const Failure& one) {
      return one.kernel == setting.kernel && one.index == setting.index && one.argument.bytes == setting.argument.bytes;
    };
    if (setting.argument.kind != Argument::Kind::value || std::ranges::any_of(recorded.failures, is_refusal) ||
        recorded.board.counter(launches_key(setting.kernel)) == 0)
      continue;
    const Signature& signature = signatures.try_emplace(setting.kernel, proceedings, setting.kernel).first->second;
    if (setting.index >= signature.parameters.size()) continue;
    if (const auto fault = find_wrong_number(signature, setting.index, setting.argument))
      charge_argument(proceedings, signature, *fault, "");
  }
}

std::vector<std::string> judge_calls(Proceedings& proceedings) {
  const Recorded& recorded = proceedings.recorded;
  const std::vector<Failure>& failures = recorded.failures;
  std::vector<const Failure*> unhandled;
  std::set<std::string> handled;
  for (const Failure& failure : failures) {
    const auto is_its_refusal = [&](const Failure& other) {
      return !other.status.empty() && other.call == failure.call && other.remedy == failure.remedy;
    };
    if (failure.status.empty() ? std::ranges::none_of(failures, is_its_refusal) : is_unhandled(recorded, failure)) {
      unhandled.push_back(&failure);
    } else if (!failure.status.empty()) {
      handled.insert(describe_outcome(recorded, failure));
    }
  }
  // A test suite goes on after a test that had no memory.
  const auto shortage = std::ranges::find(failures, Failure::Kind::memory, &Failure::kind);
  if (unhandled.empty() && !recorded.has_passed() && shortage != failures.end()) unhandled.push_back(&*shortage);
  // One failure brings others after it, and the first that can be explained is their cause.
  const auto explained = std::ranges::find_if(
      unhandled, [](const Failure* one) { return one->kind != Failure::Kind::other || !one->mistake.empty(); });
  if (explained != unhandled.end()) {
    charge_failure(proceedings, **explained);
  } else if ((recorded.has_passed() || !charge_death(proceedings)) && !unhandled.empty() &&
             !proceedings.casebook.has_findings()) {
    charge_failure(proceedings, *unhandled.front());
  }
  return {handled.begin(), handled.end()};
}

}  // namespace gpuassay::diagnose
