#include "supervisor/discovery.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <future>

#include "gpuassay/apis.hpp"
#include "supervisor/conversation.hpp"
#include "supervisor/surroundings.hpp"
#include "support/host.hpp"
#include "support/installation.hpp"
#include "support/text.hpp"

namespace gpuassay::supervisor {
namespace {

namespace fs = std::filesystem;
using support::variable;

struct Probe {
  Search search;
  std::string api;
  Environment environment = {};
  std::vector<protocol::DeviceRecord> devices = {};
  std::vector<std::string> libraries = {};
};

std::string default_vendors() {
  const std::string chosen = variable("OPENCL_VENDOR_PATH");
  return chosen.empty() ? "/etc/OpenCL/vendors" : chosen;
}

// OCL_ICD_VENDORS may name a folder, or for ocl-icd also one .icd file or a library.
std::vector<fs::path> icd_files(const fs::path& vendors) {
  std::error_code error;
  if (vendors.extension() == ".icd" && !fs::is_directory(vendors, error)) {
    const fs::path registered = default_vendors() / vendors;
    return {!vendors.has_parent_path() && fs::exists(registered, error) ? registered : vendors};
  }
  std::vector<fs::path> files;
  for (fs::directory_iterator file(vendors, error), end; !error && file != end; file.increment(error)) {
    if (file->path().extension() == ".icd") files.push_back(file->path());
  }
  std::sort(files.begin(), files.end());
  return files;
}

std::string library_in(const fs::path& icd_file) {
  std::array<char, 4096> line{};
  std::error_code error;
  if (fs::is_regular_file(icd_file, error)) std::ifstream(icd_file).getline(line.data(), line.size());
  // Workers run in another folder.
  const fs::path library = line.data();
  return library.has_parent_path() ? fs::absolute(library, error) : library;
}

// Every loader takes a folder. Where none can be made, ocl-icd takes the file itself.
std::string isolate(const fs::path& icd_file, const fs::path& parent, std::size_t number) {
  if (parent.empty()) return icd_file;
  const fs::path folder = parent / std::to_string(number);
  std::error_code error;
  fs::create_directory(folder, error);
  std::ofstream copy(folder / icd_file.filename());
  copy << library_in(icd_file) << '\n' << std::flush;
  return copy ? folder.string() + "/" : icd_file.string();
}

// One probe for each driver that is registered with the API's loader, or else one for the whole API.
void plan_probes(const Api& api, const std::string& vendors, const fs::path& folder, std::vector<Probe>& probes) {
  const std::vector<fs::path> files = api.has_icd_loader ? icd_files(vendors) : std::vector<fs::path>();
  const std::string name = api.name;
  for (const fs::path& file : files) {
    probes.push_back(
        {{support::clean_text(name + ":" + file.filename().string()), support::clean_text(file.string()),
          library_in(file)},
         name,
         {{"OCL_ICD_VENDORS", isolate(file, folder, probes.size())}, {"OCL_ICD_FILENAMES", std::nullopt}}});
  }
  if (files.empty()) {
    probes.push_back({{name, api.title, ""}, name});
  } else if (!variable("OCL_ICD_FILENAMES").empty() && !folder.empty()) {
    // Khronos's loader reads this beside the folder, and `folder` has no .icd file of its own.
    probes.push_back({{name, "OCL_ICD_FILENAMES", ""}, name, {{"OCL_ICD_VENDORS", folder.string() + "/"}}});
  }
}

void run_probe(Probe& probe, double timeout_seconds) {
  Conversation worker({support::cases_worker()}, in_scratch_folder(probe.environment),
                      {.command = "devices", .api = probe.api, .library = probe.search.library}, timeout_seconds);
  while (const auto record = worker.next()) {
    if (const auto* device = std::get_if<protocol::DeviceRecord>(&*record)) probe.devices.push_back(*device);
    if (const auto* problem = std::get_if<protocol::Problem>(&*record)) probe.search.problems.push_back(*problem);
    if (const auto* library = std::get_if<protocol::Library>(&*record)) probe.libraries.push_back(library->description);
  }
  // A driver that lists its devices and then crashes at exit will show that in their cases.
  if (worker.ending() == Conversation::Ending::normal || !probe.devices.empty()) return;
  if (worker.ending() == Conversation::Ending::interrupted) return;
  if (!worker.has_greeted()) {
    throw std::runtime_error(fmt::format("gpuassay's own worker {} {}{}", support::cases_worker(), worker.fault(),
                                         quote_log(worker.take_log())));
  }
  const std::string cause = "the worker that listed its devices " + worker.fault() + quote_log(worker.take_log());
  probe.search.problems.push_back({cause, "reinstall, update or unregister that driver"});
  probe.search.failure = worker.failure("driver/list_devices", cause);
}

// A driver may be registered twice, and some loaders add their own folder to the one they are given. Such a
// device is reached through the first probe that brings the fewest others with it.
const Probe& best_probe_for(const protocol::DeviceRecord& device, const std::vector<Probe>& probes) {
  const auto rank = [&](const Probe& probe) {
    const bool found =
        std::any_of(probe.devices.begin(), probe.devices.end(), [&](const protocol::DeviceRecord& other) {
          return other.id == device.id && other.name == device.name && other.driver == device.driver &&
                 other.hardware == device.hardware;
        });
    return std::pair(!found, probe.devices.size());
  };
  return *std::min_element(probes.begin(), probes.end(),
                           [&](const Probe& left, const Probe& right) { return rank(left) < rank(right); });
}

std::string unused_id(const std::string& id, const std::vector<Target>& targets) {
  const auto is_taken = [&](const std::string& candidate) {
    return std::any_of(targets.begin(), targets.end(),
                       [&](const Target& target) { return target.device.id == candidate; });
  };
  std::string candidate = id;
  for (int index = 0; is_taken(candidate); ++index) {
    candidate = id.substr(0, id.rfind(':') + 1) + std::to_string(index);
  }
  return candidate;
}

Target make_target(const Probe& probe, const protocol::DeviceRecord& device, const std::vector<Target>& earlier) {
  Target target{device, device.id, probe.environment};
  target.device.id = unused_id(device.id, earlier);
  if (device.driver_name == "oclgrind") {
    target.environment["OCLGRIND_DATA_RACES"] = "1";
    target.environment["OCLGRIND_LOG"] = std::nullopt;
  }
  return target;
}

}  // namespace

Inventory::Inventory(double timeout_seconds, const std::vector<fs::path>& more_drivers)
    : vendors(variable("OCL_ICD_VENDORS")) {
  if (vendors.empty()) vendors = default_vendors();
  fs::path folder;
  try {
    folder = folder_.emplace().path();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): `isolate` can do without a folder.
  }
  std::vector<Probe> probes;
  for (const Api& api : apis_as_listed) {
    plan_probes(api, vendors, folder, probes);
  }
  for (const fs::path& file : more_drivers) {
    plan_probes(opencl_api, file, folder, probes);
  }
  std::vector<std::future<void>> running;
  running.reserve(probes.size());
  for (Probe& probe : probes) {
    running.push_back(std::async(std::launch::async, run_probe, std::ref(probe), timeout_seconds));
  }
  for (std::future<void>& probe : running) {
    probe.get();
  }
  for (Probe& probe : probes) {
    for (const protocol::DeviceRecord& device : probe.devices) {
      if (&best_probe_for(device, probes) == &probe) targets.push_back(make_target(probe, device, targets));
    }
    libraries.insert(probe.libraries.begin(), probe.libraries.end());
    searches.push_back(probe.search);
  }
}

void Inventory::bring(const protocol::DeviceRecord& device) {
  if (unused_id(device.id, targets) == device.id) targets.push_back({device, device.id, {}, true});
}

}  // namespace gpuassay::supervisor
