#pragma once

#include "raw/driver.hpp"
#include "vocabulary.hpp"

/// What the driver says must be as expected. Unlike wrong data, a wrong answer has the symptom `error`.
#define ANSWER_IS(actual, ...) ::gpuassay::cases::expect_answer<std::equal_to<>>(#actual, actual, "", __VA_ARGS__)
#define ANSWER_AT_LEAST(actual, least) \
  ::gpuassay::cases::expect_answer<std::greater_equal<>>(#actual, actual, "at least ", least)
#define ANSWER_AT_MOST(actual, most) \
  ::gpuassay::cases::expect_answer<std::less_equal<>>(#actual, actual, "at most ", most)

namespace gpuassay::cases {

template <class Holds>
void expect_answer(const char* question, const auto& actual, const char* bound, const auto& expected) {
  if (Holds()(actual, expected)) return;
  throw std::runtime_error(std::string(question) + " is " + testing::PrintToString(actual) + ", and should be " +
                           bound + testing::PrintToString(expected));
}

using raw::Argument;
using raw::Handle;
using raw::rows_of;

/// Adds to a raw fixture the small job that most cases of an API give the device: the kernel `step_up` on `items`.
template <class Raw>
class Stepping : public Raw {
 public:
  using Raw::Raw;

  static constexpr std::size_t count = 64;
  static constexpr std::size_t bytes = 4 * count;

  /// What the kernel makes of `items` with each of these amounts in turn. Their order matters.
  HostArray stepped(const std::vector<int>& amounts) const {
    HostArray result = items;
    for (std::int32_t& item : result.as<std::int32_t>()) {
      for (const int amount : amounts) {
        item = 3 * item + amount;
      }
    }
    return result;
  }

  HostArray items = this->inputs().integers(int32, {count}, -1000, 1000);
};

}  // namespace gpuassay::cases
