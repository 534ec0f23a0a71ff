#pragma once

// Comparisons of every element. The first that fails ends the case.

#include <functional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "gpuassay/array.hpp"
#include "gpuassay/checks.hpp"
#include "gpuassay/host_array.hpp"

namespace gpuassay {

/// Data was wrong. The message says how many elements differ, and where the first is.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  double largest_error = 0;  ///< Of floats: relative to the expected value, or to 1 if that is less. At most 1.
};

/// Data was wrong in a way that only the device itself explains.
class HardwareFault : public Mismatch {
 public:
  HardwareFault(const std::string& message, std::string shown) : Mismatch(message), evidence(std::move(shown)) {}

  std::string evidence;
};

/// Memory was not given back, where the ledger cannot see it.
class Leak : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// An array for results: poisoned, and fenced with guard bytes that every comparison checks. Those of
/// one that a case gets from `output()` are also checked when it is last used, or when the case ends.
class Output : public Array {
 public:
  /// The guards keep the alignment of a whole allocation, on every known device.
  static constexpr std::size_t guard_bytes = 1024;
  static constexpr std::byte poison{0xA5};

  Output(const Queue& queue, const Layout& layout);

  /// Throws Mismatch if anything was written outside the array.
  void expect_guards() const;

  /// As Array's. They count as looking at the output.
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  void read(std::span<std::byte> host) const { looked_at().read(host); }
  template <class T>
  std::vector<T> get() const {
    return looked_at().get<T>();
  }
  template <class T>
  T item() const {
    return looked_at().item<T>();
  }

 private:
  friend class Fixture;
  const Array& looked_at() const;
  Output(const Buffer& fenced, const Layout& layout);

  Buffer fenced_;
};

/// For each element, the most that it may differ by.
using Bound = std::function<long double(std::int64_t index)>;

/// How far a result may be from the exact value: the largest of these.
struct Tolerance {
  long double ulps = 0;      ///< In units in the last place of the result's type, at the exact value.
  long double relative = 0;  ///< As a share of the exact value's size.
  long double absolute = 0;
};

/// Downloads an array.
HostArray download(const Array& array);

/// The dtype, the shape and every bit must be equal, but for a struct's padding. Any NaN equals any other.
void expect_equal(const HostArray& actual, const HostArray& expected);
void expect_equal(const Array& actual, const HostArray& expected);
void expect_equal(const Output& actual, const HostArray& expected);
void expect_equal(const Buffer& actual, std::span<const std::byte> expected);
void expect_equal(std::span<const std::byte> actual, std::span<const std::byte> expected);

/// Every element must be within its bound of the exact value. An infinity matches only itself or a value that
/// overflows to it, and a NaN only a NaN.
void expect_near(const HostArray& actual, const std::vector<long double>& exact, const Bound& bound);
void expect_near(const Output& actual, const std::vector<long double>& exact, const Bound& bound);
void expect_near(const HostArray& actual, const std::vector<long double>& exact, const Tolerance& tolerance);
void expect_near(const Output& actual, const std::vector<long double>& exact, const Tolerance& tolerance);

/// Throws std::runtime_error unless the text has each of `parts` in it.
void expect_mentions(const std::string& text, const std::vector<std::string>& parts);

/// `action` must throw an `Expected` whose message has each of `parts` in it. Gives that error.
template <class Expected, class Action>
Expected expect_error(Action action, const std::vector<std::string>& parts = {}) {
  checks::note();
  try {
    action();
  } catch (const Expected& error) {
    expect_mentions(error.what(), parts);
    return error;
  }
  throw std::runtime_error("no error was raised" + (parts.empty() ? "" : " to say \"" + parts[0] + "\""));
}

}  // namespace gpuassay
