#pragma once

// A case's parameters and needs, as data that can be read without a device.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "gpuassay/byte_size.hpp"
#include "gpuassay/dtype.hpp"
#include "gpuassay/facts.hpp"

namespace gpuassay {

namespace worker {
struct Steps;
}

/// One value of a parameter: a word or a number.
struct Choice {
  std::string text;

  Choice(const char* word) : text(word) {}
  Choice(std::string word) : text(std::move(word)) {}
  Choice(std::int64_t number) : text(std::to_string(number)) {}
  Choice(int number) : text(std::to_string(number)) {}
  /// With the fewest digits that give it back, as Python writes it: 0.5, 2.0 or 1e-06.
  Choice(double number);
  Choice(float number);
};

/// A parameter and its values. "type" names a dtype. "n" is the size, which the harness may replace with any
/// smaller one above zero: on a simulator, or to shrink a failure.
struct Axis {
  std::string name;
  std::vector<Choice> choices;
};

inline Axis types(std::vector<Choice> names) {
  return {"type", std::move(names)};
}
inline Axis sizes(std::vector<Choice> counts) {
  return {"n", std::move(counts)};
}

/// One value for each axis of a grid.
class Parameters {
 public:
  using Values = std::vector<std::pair<std::string, std::string>>;

  explicit Parameters(Values values = {}) : values_(std::move(values)) {}

  bool has(const std::string& name) const;
  /// Throws std::logic_error if the grid has no such axis.
  const std::string& text(const std::string& name) const;
  std::int64_t number(const std::string& name) const { return std::stoll(text(name)); }
  double real_number(const std::string& name) const { return std::stod(text(name)); }
  Dtype dtype(const std::string& name = "type") const { return Dtype::named(text(name)); }
  std::int64_t size() const { return number("n"); }
  /// The bytes of `n` elements of `type`, or of `n` bytes if there is no type.
  std::size_t array_bytes() const;

  Parameters with(const std::string& name, const std::string& value) const;
  const Values& values() const { return values_; }

 private:
  Values values_;
};

/// The device memory that a case needs, given its parameters.
using Need = std::function<std::size_t(const Parameters&)>;

/// Room for this many arrays of `n` elements of `type`, with guards and scratch.
Need arrays(std::size_t count);

/// The instances of a case, and how they are to be run.
struct Grid {
  /// Adds each combination of these axes to both tiers. A grid given none has one instance.
  Grid& quick(std::vector<Axis> axes);
  /// Adds each combination to the full tier only.
  Grid& full(std::vector<Axis> axes);
  /// The harness holds the case to this much device memory. By default 1 MiB. A fixed amount grows with --size.
  Grid& needs(Need bytes);
  Grid& needs(std::size_t bytes);
  /// Runs with nothing else on the device, and with all the memory that the user allows.
  Grid& takes_whole_device();
  /// Runs in a worker of its own, which must also exit cleanly. What it leaves alive is not a leak.
  Grid& in_own_process();
  /// Applies only to devices of one API.
  Grid& only_on(std::string api_name);
  /// For a raw driver case: patterns for the cases that would fail if it does.
  Grid& explains(std::vector<std::string> patterns);
  /// For a raw driver case: a question that its result settles.
  Grid& controls(Control question) {
    control = question;
    return *this;
  }
  /// For a raw driver case: what a specification promises, and where. A finding quotes it.
  Grid& promised(std::string sentence);
  /// The case asks for more than any specification promises, or than this API's does. A failure is then a note.
  Grid& asks_more(const std::string& api_name = "");
  /// For a benchmark: another library does the work.
  Grid& by_peer(std::string name);

  std::vector<std::vector<Axis>> quick_products;
  std::vector<std::vector<Axis>> full_products;
  Need need = [](const Parameters&) { return MiB; };
  bool whole_device = false;
  bool own_process = false;
  std::string api;
  std::vector<std::string> explained;
  std::string peer;
  Layer layer = Layer::runtime;
  Control control = Control::none;
  int rank = 0;  ///< For a raw driver case: of two that fail, the lower is taken to be the cause.
  std::string rule;
  std::vector<std::string> note_on;
  bool shares_program = false;  ///< For a kernel check: it is built with the others that its worker was given.
  bool is_numbered = false;
  void (*reduce)(const worker::Steps&) = nullptr;  ///< The steps that make its failure smaller.
  bool has_fixed_inputs = false;                   ///< They follow the seed only under --for.
  bool chooses_code = false;                       ///< The runtime takes other kernels for it on each kind of device.
};

}  // namespace gpuassay
