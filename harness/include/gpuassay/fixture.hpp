#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "gpuassay/expect.hpp"
#include "gpuassay/gpuassay.hpp"
#include "gpuassay/grid.hpp"
#include "gpuassay/inputs.hpp"

namespace gpuassay {

namespace worker {
struct Trial;
}

/// What the body of a case or benchmark has at hand. The harness has checked that its declared memory is
/// there, holds it to that, and looks for leaks afterwards. An Unsupported error makes it `unsupported`.
class Fixture {
 public:
  explicit Fixture(worker::Trial& trial) : trial_(trial) {}
  Fixture(const Fixture&) = delete;
  Fixture& operator=(const Fixture&) = delete;
  virtual ~Fixture() = default;

  virtual void body() = 0;

  const Device& device() const;
  const DeviceInfo& info() const { return device().info(); }
  /// A context on the device, with an empty ledger and no disk cache. It is made on first use.
  const Context& context() const;
  Inputs& inputs() const;

  const Parameters& parameters() const;
  const std::string& text(const std::string& axis) const { return parameters().text(axis); }
  std::int64_t number(const std::string& axis) const { return parameters().number(axis); }
  double real_number(const std::string& axis) const { return parameters().real_number(axis); }
  std::int64_t size() const { return parameters().size(); }
  Dtype dtype(const std::string& axis = "type") const { return parameters().dtype(axis); }
  /// A size that the device can get through: `count` itself, except on a simulator.
  std::int64_t scaled(std::int64_t count) const;

  Array upload(const HostView& host) const { return context().array(host); }
  /// A poisoned and fenced array. If it is neither compared nor read, the case fails.
  Output output(const Dtype& type, const Shape& shape, Order order = Order::c) const;
  /// A kernel of `source`, which is built only once for all of a worker's cases.
  Kernel kernel(std::string_view source, const std::string& name) const;

  /// Says that the case means to check or measure nothing, or that it checks in a way that the harness cannot see, as
  /// by throwing. Otherwise such a case fails.
  void forgo_checks() const;
  /// Says that the case means not to compare this output. Its guards are still checked.
  void forgo_comparison(const Array& output) const;

  /// Ends the case as `unsupported` unless the device `has` a feature.
  void require(bool has, std::string_view feature) const;
  /// The most memory that a case may probe: within the budget, and harmless to a host that the device shares.
  std::size_t probe_limit() const;
  /// Reports how much memory could really be used of what was tried, beside what the device says that it has.
  void report_headroom(std::size_t reported_bytes, std::size_t tried_bytes, std::size_t usable_bytes) const;

 protected:
  worker::Trial& trial() const { return trial_; }

 private:
  worker::Trial& trial_;
};

/// Adds a definition to the program's catalogue, when a static one is made.
struct Registration {
  using Factory = std::unique_ptr<Fixture> (*)(worker::Trial&);
  struct Place {
    const char* file;
    int line;
  };

  Registration(const char* group, const char* name, Grid grid, Factory factory, bool is_benchmark, Place place);
};

}  // namespace gpuassay

#define GPUASSAY_JOIN(left, right) GPUASSAY_JOIN_EXPANDED(left, right)
#define GPUASSAY_JOIN_EXPANDED(left, right) left##right

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments name classes.
#define GPUASSAY_DEFINE(Class, Base, is_benchmark, group, name, ...)                                                \
  namespace {                                                                                                       \
  struct Class final : Base {                                                                                       \
    using Parent = Base;                                                                                            \
    using Parent::Parent;                                                                                           \
    void body() override;                                                                                           \
  };                                                                                                                \
  const ::gpuassay::Registration GPUASSAY_JOIN(Class, _registration)(#group, #name, __VA_ARGS__,                    \
                                                                     [](::gpuassay::worker::Trial& trial) {         \
                                                                       return std::unique_ptr<::gpuassay::Fixture>( \
                                                                           new Class(trial));                       \
                                                                     },                                             \
                                                                     is_benchmark, {__FILE__, __LINE__});           \
  }                                                                                                                 \
  void Class::body()
// NOLINTEND(bugprone-macro-parentheses)
