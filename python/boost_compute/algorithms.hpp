#pragma once

// Boost.Compute's algorithms, for an element type that is known only at run time.

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace boost::compute {
class buffer;
}

namespace server {

/// The answer is an error of the kind `unsupported`.
struct Unsupported : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// It holds any value of any dtype.
using Number = long double;
using Memory = std::shared_ptr<boost::compute::buffer>;

class Algorithms;

/// `count` elements from `first` on. Only where it is said may `step` be more than 1.
struct Range {
  const Algorithms* type;
  Memory memory;
  std::ptrdiff_t first;
  std::ptrdiff_t count;
  std::ptrdiff_t step = 1;

  Range part(std::ptrdiff_t start, std::ptrdiff_t length) const { return {type, memory, first + start, length}; }
};

/// A function of `a` and `b`: the name of one that OpenCL C has, or else an expression.
struct Function {
  std::string built_in;
  std::string expression = {};
};

/// The ranges have this type, but for a `map`, which has int64. Each method calls the algorithm of its name.
class Algorithms {
 public:
  Algorithms(std::string dtype, char kind, std::ptrdiff_t size) : dtype(std::move(dtype)), kind(kind), size(size) {}
  virtual ~Algorithms() = default;

  const std::string dtype;
  const char kind;  ///< NumPy's letter.
  const std::ptrdiff_t size;

  virtual void copy_from_host(const void* from, const Range& to) const = 0;
  virtual void copy_to_host(const Range& from, void* to) const = 0;
  /// One of the two may have steps. If neither has, `to` may be of any type.
  virtual void copy(const Range& from, const Range& to) const = 0;
  /// Through a permutation_iterator.
  virtual void copy(const Range& from, const Range& map, const Range& to) const = 0;
  virtual void fill(const Range& range, Number value) const = 0;
  virtual void iota(const Range& range, Number first) const = 0;
  virtual void gather(const Range& map, const Range& from, const Range& to) const = 0;
  virtual void scatter(const Range& from, const Range& map, const Range& to) const = 0;
  /// The stencil has bools, and each element keeps its place.
  virtual void scatter_if(const Range& from, const Range& stencil, const Range& to) const = 0;
  virtual void reverse_copy(const Range& from, const Range& to) const = 0;
  virtual void rotate_copy(const Range& from, std::ptrdiff_t middle, const Range& to) const = 0;

  virtual void transform(const Range& a, const Range& to, const Function& function) const = 0;
  virtual void transform(const Range& a, const Range& b, const Range& to, const Function& function) const = 0;
  virtual void adjacent_difference(const Range& from, const Range& to) const = 0;
  virtual void inclusive_scan(const Range& from, const Range& to, const Function& function) const = 0;
  virtual void exclusive_scan(const Range& from, const Range& to, Number first, const Function& function) const = 0;

  /// By compute::plus, which has code of its own. The range must not be empty.
  virtual Number reduce(const Range& range) const = 0;
  virtual Number reduce(const Range& range, const Function& function) const = 0;
  virtual Number accumulate(const Range& range, Number first, const Function& function) const = 0;
  virtual Number inner_product(const Range& a, const Range& b) const = 0;
  virtual std::ptrdiff_t min_element(const Range& range) const = 0;
  virtual std::ptrdiff_t max_element(const Range& range) const = 0;
  /// Through the iterator's `read`.
  virtual Number read(const Range& range, std::ptrdiff_t place) const = 0;

  virtual void sort(const Range& range) const = 0;
  virtual void sort_by_key(const Range& keys, const Range& map) const = 0;
};

/// Of a range of bools.
std::ptrdiff_t count_true(const Range& flags);
bool any_of(const Range& flags);
bool all_of(const Range& flags);

/// Throws Unsupported if OpenCL has no such type. Bools are bytes.
const Algorithms& type_named(const std::string& dtype);

void open_device(std::size_t platform, std::size_t device);
/// Some drivers crash if they are called while static objects are destroyed, so this releases all before that.
void close_device();
Range allocate(const Algorithms& type, std::ptrdiff_t count);
void finish();
bool is_out_of_memory(const std::exception& error);
std::string boost_version();

}  // namespace server
