#include "worker/channel.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <iostream>

#include "fixture/steps.hpp"
#include "support/errors.hpp"
#include "support/host.hpp"
#include "support/text.hpp"
#include "timing/monitor.hpp"

namespace gpuassay::worker {
namespace {

protocol::DeviceRecord to_record(const DeviceInfo& info) {
  constexpr std::array kinds{protocol::Kind::gpu, protocol::Kind::cpu, protocol::Kind::simulator};
  return {.id = info.id,
          .name = info.name,
          .api = info.api,
          .driver = info.driver_name + " " + info.driver_version,
          .driver_name = info.driver_name,
          .driver_version = info.driver_version,
          .architecture = info.architecture,
          .hardware = info.hardware,
          .kind = kinds.at(static_cast<std::size_t>(info.kind)),
          .memory_bytes = info.memory_bytes,
          .max_allocation_bytes = info.max_allocation_bytes,
          .shares_host_memory = info.shares_host_memory,
          .float64 = info.float64,
          .quirks = info.quirks,
          .free_bytes = timing::Monitor(info).free_bytes(),
          .embedded_profile = info.embedded_profile,
          .builds_kernels = info.builds_kernels,
          .compiler_version = info.compiler_version};
}

// The loader passes over a driver that will not load in silence, so this asks again to learn why.
std::optional<protocol::Problem> find_load_problem(const std::string& library) {
  void* const handle = dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (handle == nullptr) {
    return protocol::Problem{fmt::format("its library will not load: {}", dlerror()),
                             "reinstall that driver, or remove the .icd file if the driver is gone"};
  }
  if (dlsym(handle, "clGetExtensionFunctionAddress") != nullptr) return std::nullopt;
  return protocol::Problem{fmt::format("its library {} is not an OpenCL driver", library),
                           "correct or remove the .icd file"};
}

std::uint64_t chosen_seed() {
  const std::string text = support::variable("GPUASSAY_SEED");
  if (text.empty()) return 0;
  if (const auto seed = support::whole_number(text)) return *seed;
  throw std::runtime_error(fmt::format("GPUASSAY_SEED: \"{}\" is not a whole number from 0 to 2^64 - 1", text));
}

Assignment assign(const protocol::Request& plan) {
  Assignment assignment{std::make_shared<DeviceSession>(plan), {}};
  for (const std::string& name : plan.cases) {
    assignment.instances.push_back(&find_instance(name));
  }
  return assignment;
}

std::vector<Assignment> assign_everything() {
  const std::uint64_t seed = chosen_seed();
  std::vector<Assignment> assignments;
  for (const Device& device : devices()) {
    protocol::Request plan{.device = device.info().id, .seed = seed};
    for (const Instance& instance : catalogue()) {
      const bool applies = instance.info.api.empty() || instance.info.api == device.info().api;
      if (applies && instance.info.tier == protocol::Tier::quick) plan.cases.push_back(instance.info.name);
    }
    assignments.push_back(assign(plan));
  }
  return assignments;
}

}  // namespace

Channel::Channel(int argument_count, const char* const* arguments)
    : supervised_(argument_count > 1 && arguments[argument_count - 1] == protocol::worker_flag) {
  // Drivers start compilers and linkers, which must not hold the pipe open.
  if (supervised_) fcntl(protocol::record_descriptor, F_SETFD, FD_CLOEXEC);
}

std::vector<Assignment> Channel::accept() {
  if (!supervised_) return assign_everything();
  send(protocol::Hello{.binding_version = GPUASSAY_VERSION});
  std::string line;
  std::getline(std::cin, line);
  const protocol::Request request = protocol::decode_request(line);
  replace_axes(request.axes);
  if (request.command == "run") {
    Assignment assignment = assign(request);
    assignment.session->tell = [this](const protocol::Record& record) { send(record); };
    assignment.session->await_turn = [this] { return await_turn(); };
    return {assignment};
  }
  if (request.command == "reduce") {
    reduce(request);
  } else if (request.command == "devices") {
    describe_devices(request);
  } else if (request.command == "list") {
    for (const Instance& instance : catalogue()) {
      send(instance.info);
    }
  } else {
    throw std::runtime_error("there is no command \"" + request.command + "\"");
  }
  return {};
}

bool Channel::await_turn() const {
  send(protocol::Turn{});
  std::string reply;
  return std::getline(std::cin, reply) && reply == protocol::take_turn;
}

void Channel::reduce(const protocol::Request& request) const {
  const auto ask = [this](const protocol::Candidate& candidate) {
    send(candidate);
    std::string reply;
    if (!std::getline(std::cin, reply)) throw std::runtime_error("the supervisor has gone");
    return reply == protocol::answer_words.back() ? protocol::Answer::same : protocol::Answer::other;
  };
  const Instance& instance = find_instance(request.cases.at(0));
  if (instance.info.is_reducible)
    instance.definition->grid.reduce({request, instance, ask, [this](const protocol::Reduction& told) { send(told); }});
}

void Channel::describe_devices(const protocol::Request& request) const {
  const Survey survey = survey_devices(request.api);
  for (const std::string& library : survey.libraries) {
    send(protocol::Library{library});
  }
  for (const Device& device : survey.devices) {
    send(to_record(device.info()));
  }
  const bool suspect = survey.devices.empty() && !request.library.empty();
  if (const auto problem = suspect ? find_load_problem(request.library) : std::nullopt) {
    send(*problem);
    return;
  }
  for (const DeviceProblem& problem : survey.problems) {
    send(protocol::Problem{problem.cause, problem.advice});
  }
}

void Channel::begin(const Instance& instance) const {
  send(protocol::Begin{instance.info.name});
}

void Channel::report(const TrialResult& outcome) {
  if (!supervised_) return;
  std::fflush(nullptr);
  for (const protocol::Record& figure : outcome.figures) {
    send(figure);
  }
  send(outcome.result);
  std::string reply;
  open_ = static_cast<bool>(std::getline(std::cin, reply));
}

void Channel::end() const {
  send(protocol::End{});
}

void Channel::send(const protocol::Record& record) const {
  if (!supervised_) return;
  const std::string line = protocol::encode(record) + "\n";
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t written = write(protocol::record_descriptor, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) throw std::runtime_error("the supervisor's pipe is closed");
    rest.remove_prefix(std::max<ssize_t>(written, 0));
  }
}

int worker_main(int argument_count, char** arguments, int (*run)(Channel&, const std::vector<Assignment>&)) {
  try {
    Channel channel(argument_count, arguments);
    const std::vector<Assignment> assignments = channel.accept();
    if (!channel.is_supervised() && assignments.empty()) {
      std::cerr << "there is no device; `gpuassay doctor` says why\n";
      return support::nothing_checked;
    }
    const int status = assignments.empty() ? EXIT_SUCCESS : run(channel, assignments);
    channel.end();
    // Results travel as records, so to a supervisor any other status means that the exit itself went wrong.
    return channel.is_supervised() ? EXIT_SUCCESS : status;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

}  // namespace gpuassay::worker
