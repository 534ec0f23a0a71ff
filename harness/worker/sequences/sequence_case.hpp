#pragma once

#include "fixture/steps.hpp"
#include "raw/driver.hpp"
#include "sequences/dialect.hpp"

namespace gpuassay::sequences {

/// The fixture of a case that is one sequence of calls: a stored one, or else that of its parameter `number`.
class SequenceCase : public raw::RawCase {
 public:
  using RawCase::RawCase;

  /// `given` has the values of the scripts' first variables.
  void run(const Dialect& dialect, std::vector<Word> given, const std::optional<Sequence>& stored);
};

/// The device memory that the sequence of this number may take.
std::size_t need_of(Word number);

/// Makes a dialect again from what it described.
using ReadDialect = std::unique_ptr<Dialect> (*)(const nlohmann::json&);

/// The steps that make a failure smaller, and write its reproducer.
void reduce(const worker::Steps& steps, ReadDialect read_dialect, const std::optional<Sequence>& stored);

}  // namespace gpuassay::sequences
