#pragma once

// Driver calls with nothing between: no validation, pooling or workaround. The driver/* cases use these, so that
// their failures can only be the driver's. Of the runtime's backends they share only the loading of CUDA and NVRTC,
// the tracing of calls, the names of statuses and the kernel preludes.

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gpuassay/fixture.hpp"
#include "launch/signature.hpp"
#include "raw/call.hpp"
#include "raw/compiler.hpp"

namespace gpuassay::raw {

/// One parameter's worth of a launch.
struct Argument {
  std::vector<std::byte> bytes = {};
  std::size_t local_bytes = 0;
  Object owner = {};

  template <class T>
  static Argument value(const T& value) {
    return {StructValue::of(value).bytes};
  }
  static Argument handle(const Object& object) { return {StructValue::of(object.get()).bytes, 0, object}; }
};

using Arguments = std::vector<Argument>;

/// Runs a kernel and waits for it. If it is timed, it gives the kernel's seconds by the device's events.
using Prepared = std::function<double(bool is_timed)>;

using launch::Parameter;

/// An image that a kernel writes.
struct Surface {
  Argument argument;
  std::function<void(std::span<std::byte> texels)> read;
};

/// The calls that both APIs have. Each waits for its work, and throws std::runtime_error if the driver fails.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual Object allocate(std::size_t bytes) = 0;
  /// A range of a buffer, as a kernel takes it.
  virtual Object part(const Object& whole, std::size_t offset, std::size_t bytes) = 0;
  virtual void write(const Object& to, std::size_t offset, std::span<const std::byte> data) = 0;
  virtual void read(const Object& from, std::size_t offset, std::span<std::byte> data) = 0;
  virtual void copy(const Object& to, std::size_t to_offset, const Object& from, std::size_t from_offset,
                    std::size_t bytes) = 0;
  virtual void fill(const Object& to, std::size_t offset, std::size_t bytes, std::byte value) = 0;
  /// Builds source in the portable subset.
  virtual Object build(std::string_view source) = 0;
  /// Builds source in the API's own language, with nothing added to it or to the options but the device.
  virtual Object compile(const std::string& source, const std::string& options) = 0;
  virtual Compiler compiler() = 0;
  virtual std::string save(const Object& program) = 0;
  virtual Object load(const std::string& binary) = 0;
  /// Builds SPIR-V or PTX.
  virtual Object assemble(const std::string& code, const std::string& options) = 0;
  /// A kernel's parameters, if the driver tells how many they are. Throws std::logic_error if there is no such kernel.
  virtual std::optional<std::vector<Parameter>> parameters(const Object& program, const std::string& kernel) = 0;
  /// Work-groups or local memory beyond the limits of the device or the kernel are Unsupported. With no `local`, a
  /// launch takes groups of up to 256 along its first axis. Only OpenCL has an `offset`, and `any_group`.
  virtual Prepared prepare_at(const Shape& offset, const Object& program, const std::string& kernel,
                              const Shape& global, const Shape& local, const Arguments& arguments) = 0;
  Prepared prepare(const Object& program, const std::string& kernel, const Shape& global, const Shape& local,
                   const Arguments& arguments) {
    return prepare_at({}, program, kernel, global, local, arguments);
  }
  /// Runs it once, and gives its time.
  double launch(const Object& program, const std::string& kernel, const Shape& global, const Shape& local,
                const Arguments& arguments) {
    return prepare(program, kernel, global, local, arguments)(true);
  }
  /// Page-locked memory of the host's, which the handle points at.
  virtual Object pin(std::size_t bytes) = 0;
  /// The arguments for a GA_TEXTURE_ parameter. With `through_buffer` the texels come from device memory.
  virtual Arguments texture(const HostArray& texels, const TextureOptions& options, bool through_buffer) = 0;
  /// The arguments for a sampler by itself, of which CUDA has none.
  virtual Arguments sampler(const TextureOptions& options) = 0;
  virtual Surface surface(const HostArray& texels, const TextureOptions& options) = 0;
  /// An array of images, along the first axis of the texels.
  virtual Surface image_array(const HostArray& /*texels*/, const TextureOptions& /*options*/, bool /*is_written*/) {
    throw Unsupported("arrays of images are only for OpenCL");
  }
  /// The bytes in use, where the driver can tell.
  virtual std::optional<std::size_t> used_bytes() = 0;
  /// Enqueues a marker, and gives its event.
  virtual Object mark() = 0;
  /// From one marker to a later one, by the device's clock.
  virtual double seconds_between(const Object& first, const Object& second) = 0;
  /// The step of that clock.
  virtual double timer_seconds() = 0;

  /// A work-group beyond the limit that the driver gives for a kernel is tried, and is Unsupported only if it is
  /// refused. NVIDIA's OpenCL and rusticl give one low limit for all kernels, and users' programs go past it.
  bool tries_large_groups = false;
  /// For CUDA's launches from now on, as in a Launch.
  Shape cluster;
  bool is_cooperative = false;

  /// A CUDA module's variable of just this size, or null.
  virtual Object global(const Object& /*program*/, const std::string& /*name*/, std::size_t /*bytes*/) { return {}; }
};

/// What a raw case is about, from the most basic calls on. Each uses those before it.
enum Rank : std::uint8_t {
  transfers = 1,
  launches,
  queues,
  buffers,
  textures,
  images,
  programs,
  extras,  ///< Calls that the runtime does not make.
  bad_arguments,
  misuse,
  kernels,
  health
};

/// The start of a raw case's grid. `rule` says in one sentence what the specification promises, and where.
inline Grid grid(Rank rank, std::string rule, Grid start = {}) {
  start.rank = rank;
  start.layer = rank == health ? Layer::device : rank == kernels ? Layer::compiler : Layer::driver;
  return start.promised(std::move(rule));
}

/// The same for a case that is about one API.
inline Grid on_opencl(Rank rank, std::string rule) {
  return grid(rank, std::move(rule)).only_on("opencl");
}
inline Grid on_cuda(Rank rank, std::string rule) {
  return grid(rank, std::move(rule)).only_on("cuda");
}

/// An axis with the names of a table's rows.
template <class Table>
Axis rows_of(std::string name, const Table& table) {
  Axis axis{std::move(name), {}};
  for (const auto& row : table) {
    axis.choices.emplace_back(row.first);
  }
  return axis;
}

/// The same for a case that asks for more than any specification does, and so can only give a note.
inline Grid wish(Rank rank) {
  return grid(rank, "").asks_more();
}

std::unique_ptr<Driver> make_driver(const Device& device);

/// The work-group that Driver::launch takes for `wanted`, where a kernel allows `most` work-items.
Shape choose_group(const DeviceInfo& device, std::size_t most, const Shape& global, const Shape& wanted);

/// The fixture of a driver/* case.
class RawCase : public Fixture {
 public:
  explicit RawCase(worker::Trial& trial);

  Driver& driver() const { return *driver_; }
  /// Only the embedded profile may lack a compiler or 64-bit integers. Any other device must build what it is given.
  void require_compiler() const {
    require(info().builds_kernels || !info().embedded_profile, "a compiler and 64-bit integers");
  }
  /// A new buffer that holds `host`.
  Object buffer(const HostArray& host) const;
  /// A new buffer of poison.
  Object poisoned(std::size_t bytes) const;
  /// The start of a buffer.
  HostArray contents(const Object& from, const Dtype& type, const Shape& shape) const;
  /// The buffer must start with `expected`.
  void expect_contents(const Object& from, const HostArray& expected) const;

 private:
  std::unique_ptr<Driver> driver_;
};

/// The text of a prelude that the build embedded, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::raw
