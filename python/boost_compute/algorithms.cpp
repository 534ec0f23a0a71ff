#include "algorithms.hpp"

// inner_product.hpp calls transform, and does not include it.
#include <boost/compute/algorithm/transform.hpp>

#include <boost/compute/algorithm/accumulate.hpp>
#include <boost/compute/algorithm/adjacent_difference.hpp>
#include <boost/compute/algorithm/all_of.hpp>
#include <boost/compute/algorithm/any_of.hpp>
#include <boost/compute/algorithm/count.hpp>
#include <boost/compute/algorithm/exclusive_scan.hpp>
#include <boost/compute/algorithm/gather.hpp>
#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/inner_product.hpp>
#include <boost/compute/algorithm/iota.hpp>
#include <boost/compute/algorithm/max_element.hpp>
#include <boost/compute/algorithm/min_element.hpp>
#include <boost/compute/algorithm/reverse_copy.hpp>
#include <boost/compute/algorithm/rotate_copy.hpp>
#include <boost/compute/algorithm/scatter.hpp>
#include <boost/compute/algorithm/scatter_if.hpp>
#include <boost/compute/algorithm/sort.hpp>
#include <boost/compute/algorithm/sort_by_key.hpp>
#include <boost/compute/iterator/permutation_iterator.hpp>
#include <boost/compute/iterator/strided_iterator.hpp>
#include <boost/compute/utility/program_cache.hpp>
#include <boost/version.hpp>
#include <limits>

namespace server {
namespace {

namespace compute = boost::compute;

compute::command_queue& queue() {
  static compute::command_queue open;
  return open;
}

template <class T>
compute::buffer_iterator<T> begin(const Range& range) {
  return compute::make_buffer_iterator<T>(*range.memory, range.first);
}

template <class T>
compute::buffer_iterator<T> end(const Range& range) {
  return begin<T>(range) + range.count;
}

template <class Result, class... Operands>
compute::function<Result(Operands...)> function_of(const Function& function) {
  if (!function.built_in.empty()) return {function.built_in};
  const std::string type = compute::type_name<std::common_type_t<Operands...>>();
  const std::string parameters = type + " a" + (sizeof...(Operands) > 1 ? ", " + type + " b" : "");
  const std::string head = std::string(compute::type_name<Result>()) + " given(" + parameters + ")";
  return compute::make_function_from_source<Result(Operands...)>("given",
                                                                 head + " { return " + function.expression + "; }");
}

template <class... Types>
struct TypeList {};
using Everything =
    TypeList<cl_char, cl_uchar, cl_short, cl_ushort, cl_int, cl_uint, cl_long, cl_ulong, cl_float, cl_double>;

template <class T>
constexpr char kind_of = std::is_floating_point_v<T> ? 'f'
                         : std::is_signed_v<T>       ? 'i'
                                                     : 'u';

template <class T>
class AlgorithmsOf : public Algorithms {
 public:
  explicit AlgorithmsOf(const char* dtype, char kind = kind_of<T>) : Algorithms(dtype, kind, sizeof(T)) {}

  void copy_from_host(const void* from, const Range& to) const override {
    compute::copy_n(static_cast<const T*>(from), to.count, begin<T>(to), queue());
  }

  void copy_to_host(const Range& from, void* to) const override {
    compute::copy(begin<T>(from), end<T>(from), static_cast<T*>(to), queue());
  }

  void copy(const Range& from, const Range& to) const override {
    if (from.step > 1) {
      compute::copy_n(compute::make_strided_iterator(begin<T>(from), from.step), from.count, begin<T>(to), queue());
    } else if (to.step > 1) {
      compute::copy(begin<T>(from), end<T>(from), compute::make_strided_iterator(begin<T>(to), to.step), queue());
    } else {
      convert(from, to, Everything());
    }
  }

  void copy(const Range& from, const Range& map, const Range& to) const override {
    const auto permuted = compute::make_permutation_iterator(begin<T>(to), begin<cl_long>(map));
    compute::copy(begin<T>(from), end<T>(from), permuted, queue());
  }

  void fill(const Range& range, Number value) const override {
    compute::fill(begin<T>(range), end<T>(range), typed(value), queue());
  }

  void iota(const Range& range, Number first) const override {
    // It does not compile with a first value that is narrower than an int.
    compute::iota(begin<T>(range), end<T>(range), +typed(first), queue());
  }

  void gather(const Range& map, const Range& from, const Range& to) const override {
    compute::gather(begin<cl_long>(map), end<cl_long>(map), begin<T>(from), begin<T>(to), queue());
  }

  void scatter(const Range& from, const Range& map, const Range& to) const override {
    compute::scatter(begin<T>(from), end<T>(from), begin<cl_long>(map), begin<T>(to), queue());
  }

  void scatter_if(const Range& from, const Range& stencil, const Range& to) const override {
    const auto places = compute::make_counting_iterator<cl_uint>(0);
    compute::scatter_if(begin<T>(from), end<T>(from), places, begin<cl_uchar>(stencil), begin<T>(to), queue());
  }

  void reverse_copy(const Range& from, const Range& to) const override {
    compute::reverse_copy(begin<T>(from), end<T>(from), begin<T>(to), queue());
  }

  void rotate_copy(const Range& from, std::ptrdiff_t middle, const Range& to) const override {
    compute::rotate_copy(begin<T>(from), begin<T>(from) + middle, end<T>(from), begin<T>(to), queue());
  }

  void transform(const Range& a, const Range& to, const Function& function) const override {
    compute::transform(begin<T>(a), end<T>(a), begin<T>(to), function_of<T, T>(function), queue());
  }

  void transform(const Range& a, const Range& b, const Range& to, const Function& function) const override {
    compute::transform(begin<T>(a), end<T>(a), begin<T>(b), begin<T>(to), binary(function), queue());
  }

  void adjacent_difference(const Range& from, const Range& to) const override {
    compute::adjacent_difference(begin<T>(from), end<T>(from), begin<T>(to), queue());
  }

  void inclusive_scan(const Range& from, const Range& to, const Function& function) const override {
    compute::inclusive_scan(begin<T>(from), end<T>(from), begin<T>(to), binary(function), queue());
  }

  void exclusive_scan(const Range& from, const Range& to, Number first, const Function& function) const override {
    compute::exclusive_scan(begin<T>(from), end<T>(from), begin<T>(to), typed(first), binary(function), queue());
  }

  Number reduce(const Range& range) const override {
    T total{};
    compute::reduce(begin<T>(range), end<T>(range), &total, queue());
    return total;
  }

  Number reduce(const Range& range, const Function& function) const override {
    T total{};
    compute::reduce(begin<T>(range), end<T>(range), &total, binary(function), queue());
    return total;
  }

  Number accumulate(const Range& range, Number first, const Function& function) const override {
    return compute::accumulate(begin<T>(range), end<T>(range), typed(first), binary(function), queue());
  }

  Number inner_product(const Range& a, const Range& b) const override {
    const auto add = binary({"", "a + b"});
    const auto multiply = compute::multiplies<T>();
    return compute::inner_product(begin<T>(a), end<T>(a), begin<T>(b), T(), add, multiply, queue());
  }

  std::ptrdiff_t min_element(const Range& range) const override {
    return compute::min_element(begin<T>(range), end<T>(range), queue()) - begin<T>(range);
  }

  std::ptrdiff_t max_element(const Range& range) const override {
    return compute::max_element(begin<T>(range), end<T>(range), queue()) - begin<T>(range);
  }

  Number read(const Range& range, std::ptrdiff_t place) const override {
    return (begin<T>(range) + place).read(queue());
  }

  void sort(const Range& range) const override { compute::sort(begin<T>(range), end<T>(range), queue()); }

  void sort_by_key(const Range& keys, const Range& map) const override {
    compute::sort_by_key(begin<T>(keys), end<T>(keys), begin<cl_long>(map), queue());
  }

 private:
  static compute::function<T(T, T)> binary(const Function& function) { return function_of<T, T, T>(function); }

  T typed(Number value) const {
    const bool fits = value >= std::numeric_limits<T>::lowest() && value <= std::numeric_limits<T>::max();
    if (!fits && kind != 'f') throw Unsupported(dtype + " cannot hold " + std::to_string(value));
    return static_cast<T>(value);
  }

  template <class... Types>
  static void convert(const Range& from, const Range& to, TypeList<Types...> /*types*/) {
    const char kind = to.type->kind == 'b' ? 'u' : to.type->kind;
    const auto copy_as = [&]<class To>(To /*sample*/) {
      if (kind == kind_of<To> && to.type->size == sizeof(To))
        compute::copy(begin<T>(from), end<T>(from), begin<To>(to), queue());
    };
    (copy_as(Types()), ...);
  }
};

compute::function<bool(cl_uchar)> is_true() {
  return function_of<bool, cl_uchar>({"", "a != 0"});
}

}  // namespace

std::ptrdiff_t count_true(const Range& flags) {
  return compute::count_if(begin<cl_uchar>(flags), end<cl_uchar>(flags), is_true(), queue());
}

bool any_of(const Range& flags) {
  return compute::any_of(begin<cl_uchar>(flags), end<cl_uchar>(flags), is_true(), queue());
}

bool all_of(const Range& flags) {
  return compute::all_of(begin<cl_uchar>(flags), end<cl_uchar>(flags), is_true(), queue());
}

const Algorithms& type_named(const std::string& dtype) {
  static const std::vector<std::shared_ptr<Algorithms>> types{
      std::make_shared<AlgorithmsOf<cl_uchar>>("bool", 'b'), std::make_shared<AlgorithmsOf<cl_char>>("int8"),
      std::make_shared<AlgorithmsOf<cl_uchar>>("uint8"),     std::make_shared<AlgorithmsOf<cl_short>>("int16"),
      std::make_shared<AlgorithmsOf<cl_ushort>>("uint16"),   std::make_shared<AlgorithmsOf<cl_int>>("int32"),
      std::make_shared<AlgorithmsOf<cl_uint>>("uint32"),     std::make_shared<AlgorithmsOf<cl_long>>("int64"),
      std::make_shared<AlgorithmsOf<cl_ulong>>("uint64"),    std::make_shared<AlgorithmsOf<cl_float>>("float32"),
      std::make_shared<AlgorithmsOf<cl_double>>("float64")};
  if (dtype == "float64" && !queue().get_device().supports_extension("cl_khr_fp64"))
    throw Unsupported("the device lacks float64");
  for (const auto& type : types) {
    if (type->dtype == dtype) return *type;
  }
  throw Unsupported("Boost.Compute has no arrays of " + dtype);
}

void open_device(std::size_t platform, std::size_t device) {
  const compute::device chosen = compute::system::platforms().at(platform).devices().at(device);
  queue() = compute::command_queue(compute::context(chosen), chosen);
}

void close_device() {
  if (queue().get() == nullptr) return;
  compute::program_cache::get_global_cache(queue().get_context())->clear();
  queue() = compute::command_queue();
}

Range allocate(const Algorithms& type, std::ptrdiff_t count) {
  // OpenCL has no empty buffers.
  const std::size_t bytes = std::max<std::ptrdiff_t>(count, 1) * type.size;
  return {&type, std::make_shared<compute::buffer>(queue().get_context(), bytes), 0, count};
}

void finish() {
  queue().finish();
}

bool is_out_of_memory(const std::exception& error) {
  const auto* from_driver = dynamic_cast<const compute::opencl_error*>(&error);
  const cl_int status = from_driver != nullptr ? from_driver->error_code() : CL_SUCCESS;
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE ||
         dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
}

std::string boost_version() {
  return std::to_string(BOOST_VERSION / 100000) + "." + std::to_string(BOOST_VERSION / 100 % 1000) + "." +
         std::to_string(BOOST_VERSION % 100);
}

}  // namespace server
