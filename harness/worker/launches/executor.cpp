#include "launches/executor.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <map>
#include <tuple>

#include "support/memory_file.hpp"
#include "support/process.hpp"

namespace gpuassay::launches {
namespace {

using launch::guard_bytes;
using launch::Memory;

/// Takes what the process prints, for as long as it lives.
class Capture {
 public:
  Capture() { redirect(file_.descriptor()); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { redirect(original_.get()); }

  std::string text() const {
    std::fflush(stdout);
    return file_.contents();
  }

 private:
  static void redirect(int to) {
    std::fflush(stdout);
    dup2(to, STDOUT_FILENO);
  }

  support::Descriptor original_{dup(STDOUT_FILENO)};
  support::MemoryFile file_ = support::MemoryFile::create();
};

TextureOptions options_of(const launch::Sampler& sampler, const launch::Image& image = {}) {
  constexpr std::array addresses{Address::clamp, Address::border, Address::wrap, Address::mirror};
  return {.channels = image.channels,
          .normalized_values = image.is_normalized,
          .normalized_coordinates = sampler.is_normalized,
          .filter = sampler.is_linear ? Filter::linear : Filter::nearest,
          .address = addresses.at(static_cast<std::size_t>(sampler.address))};
}

/// A launch's memories on the device.
class Memories {
 public:
  Memories(raw::Driver& driver, const DeviceInfo& device, const raw::Object& program, const launch::Launch& launch)
      : driver_(driver), device_(device), launch_(launch) {
    for (const Memory& memory : launch.memories) {
      launch::Bytes& host = outputs_.memories.emplace_back(memory.bytes() + 2 * guard_bytes, launch::poison_byte);
      host.replace(guard_bytes, memory.data.size(), memory.data);
      if (memory.image) continue;
      const std::size_t place = outputs_.memories.size() - 1;
      const std::size_t bytes = front_ + memory.bytes() + guard_;
      if (bytes > device.max_allocation_bytes)
        throw Unsupported(fmt::format("{} cannot allocate the {} of {}", device.id, format_bytes(bytes), memory.name));
      buffers_[place] = driver.allocate(bytes);
      driver.write(buffers_[place], front_ - guard_, on_host(place, guard_));
      if (!memory.is_global) continue;
      // An assembler drops a variable that nothing uses.
      if (raw::Object variable = driver.global(program, memory.name, memory.bytes()))
        globals_[place] = std::move(variable);
    }
    for (const auto& [place, buffer] : buffers_) {
      link(place);
    }
  }

  raw::Argument argument(std::size_t position) {
    const auto& reference = std::get<launch::Reference>(launch_.arguments[position]);
    const std::optional<launch::Image>& shape = launch_.memories.at(reference.memory).image;
    return shape ? image(reference.memory, *shape, launch_.sampler_after(position)) : buffer(reference);
  }

  raw::Argument buffer(const launch::Reference& reference) {
    const auto& [place, offset, bytes] = reference;
    const Memory& memory = launch_.memories.at(place);
    const std::size_t length = bytes > 0 ? bytes : memory.bytes() - offset;
    if (front_ == 0 && length == memory.bytes()) return raw::Argument::handle(buffers_.at(place));
    if (device_.api != "cuda" && offset % device_.slice_alignment != 0)
      throw Unsupported(fmt::format("on {} a part of a buffer must start at a multiple of {} bytes", device_.id,
                                    device_.slice_alignment));
    // To use two sub-buffers of the same bytes is undefined.
    raw::Object& part = parts_[{place, offset, length}];
    if (!part) part = driver_.part(buffers_.at(place), front_ + offset, length);
    return raw::Argument::handle(part);
  }

  /// Gives the buffers that a run may have changed their first contents again.
  void restore() {
    for (const auto& [place, buffer] : buffers_) {
      const Memory& memory = launch_.memories[place];
      if (!memory.result.empty() && memory.result == memory.data) continue;
      driver_.write(buffer, front_, on_host(place, 0));
      link(place);
    }
  }

  launch::Outputs download() && {
    for (const auto& [place, buffer] : buffers_) {
      if (globals_.contains(place)) {
        driver_.read(globals_.at(place), 0, on_host(place, 0));
      } else {
        driver_.read(buffer, front_ - guard_, on_host(place, guard_));
      }
      for (const auto& [at, reference] : launch_.memories[place].pointers) {
        std::ranges::fill(on_host(place, 0).subspan(at, sizeof(launch::Word)), std::byte());
      }
    }
    for (const auto& [place, surface] : surfaces_) {
      surface.read(on_host(place, 0));
    }
    return std::move(outputs_);
  }

 private:
  // Puts in a buffer's pointers, and copies it to the variable that it stands for.
  void link(std::size_t place) {
    const Memory& memory = launch_.memories[place];
    for (const auto& [at, reference] : memory.pointers) {
      driver_.write(buffers_.at(place), front_ + at, buffer(reference).bytes);
    }
    if (globals_.contains(place)) driver_.copy(globals_.at(place), 0, buffers_.at(place), front_, memory.bytes());
  }

  // The contents, and so much of each guard.
  std::span<std::byte> on_host(std::size_t place, std::size_t guard) {
    return as_writable_bytes(std::span(outputs_.memories[place]))
        .subspan(guard_bytes - guard, launch_.memories[place].bytes() + 2 * guard);
  }

  raw::Argument image(std::size_t place, const launch::Image& image, const launch::Sampler& sampler) {
    if (surfaces_.contains(place)) return surfaces_.at(place).argument;
    if (device_.max_texture_2d == 0) throw Unsupported(device_.id + " lacks images");
    Shape shape(image.extent.rbegin(), image.extent.rend());
    if (image.channels > 1) shape.push_back(image.channels);
    HostArray texels(Dtype::named(std::string(launch_.memories[place].type->name)), shape);
    std::ranges::copy(on_host(place, 0), texels.bytes().begin());
    const TextureOptions options = options_of(image.is_written ? launch::Sampler{} : sampler, image);
    if (!image.is_written && !image.is_array) return driver_.texture(texels, options, false).front();
    const raw::Surface made =
        image.is_array ? driver_.image_array(texels, options, image.is_written) : driver_.surface(texels, options);
    if (image.is_written) surfaces_.emplace(place, made);
    return made.argument;
  }

  raw::Driver& driver_;
  const DeviceInfo& device_;
  const launch::Launch& launch_;
  std::size_t guard_ = device_.kind == DeviceKind::simulator ? 0 : guard_bytes;
  /// Where a buffer's contents start in its allocation.
  std::size_t front_ = guard_ == 0 ? 0 : std::max(guard_, device_.slice_alignment);
  launch::Outputs outputs_;
  std::map<std::size_t, raw::Object> buffers_;
  std::map<std::size_t, raw::Object> globals_;
  std::map<std::size_t, raw::Surface> surfaces_;
  std::map<std::tuple<std::size_t, std::size_t, std::size_t>, raw::Object> parts_;
};

raw::Arguments make_arguments(raw::Driver& driver, const launch::Launch& launch, Memories& memories, bool is_cuda) {
  raw::Arguments arguments;
  raw::Arguments shared;
  for (std::size_t position = 0; position < launch.arguments.size(); ++position) {
    const launch::Argument& argument = launch.arguments[position];
    if (const auto* value = std::get_if<launch::Value>(&argument)) {
      const auto bytes = as_bytes(std::span(value->bytes));
      arguments.push_back({{bytes.begin(), bytes.end()}});
      for (const auto& [place, reference] : value->pointers) {
        std::ranges::copy(memories.buffer(reference).bytes, &arguments.back().bytes.at(place));
      }
    } else if (const auto* local = std::get_if<launch::Local>(&argument)) {
      (is_cuda ? shared : arguments).push_back({.local_bytes = local->bytes});
    } else if (const auto* sampler = std::get_if<launch::Sampler>(&argument)) {
      std::ranges::move(driver.sampler(options_of(*sampler)), std::back_inserter(arguments));
    } else {
      arguments.push_back(memories.argument(position));
    }
  }
  // CUDA reads no more arguments than the kernel has parameters.
  std::ranges::move(shared, std::back_inserter(arguments));
  return arguments;
}

}  // namespace

raw::Object build(raw::Driver& driver, const launch::Program& program) {
  if (program.is_source()) return driver.compile(program.text, program.options);
  return program.is_binary() ? driver.load(program.text) : driver.assemble(program.text, program.options);
}

launch::Outputs execute(raw::Driver& driver, const DeviceInfo& device, const raw::Object& program,
                        const launch::Launch& launch, const Repeater& repeat) {
  Memories memories(driver, device, program, launch);
  const raw::Arguments arguments = make_arguments(driver, launch, memories, device.api == "cuda");
  std::optional<Capture> capture;
  if (launch.printed) capture.emplace();
  driver.cluster = launch.cluster;
  driver.is_cooperative = launch.is_cooperative;
  const raw::Prepared run =
      driver.prepare_at(launch.offset, program, launch.kernel, launch.global, launch.local, arguments);
  run(false);
  const std::string printed = capture ? capture->text() : "";
  if (repeat) {
    repeat([&] {
      memories.restore();
      const auto start = support::Clock::now();
      const double seconds = run(device.device_timer);
      return device.device_timer ? seconds : support::seconds_since(start);
    });
  }
  capture.reset();
  launch::Outputs outputs = std::move(memories).download();
  outputs.printed = printed;
  return outputs;
}

}  // namespace gpuassay::launches
