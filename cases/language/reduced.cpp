// One small case for each bug that generated programs have found, from kernels/reduced.cl.

#include <algorithm>
#include <cmath>

#include "embedded.hpp"
#include "generator/tree.hpp"
#include "kernel_checks/check.hpp"
#include "kernel_checks/samples.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using std::fmin, std::max, std::min;
using ushort = std::uint16_t;
using uint = std::uint32_t;
using ulong = Word;
using Kernel = void (*)(const ulong* in, ulong* out, std::size_t id);

constexpr std::int64_t items = 1024;
// Each work-item has so many.
constexpr std::size_t in_words = 7;
constexpr std::size_t out_words = 8;

Workload make_workload(Kernel kernel, std::int64_t group_size, Inputs& inputs) {
  Workload workload{.in = {}, .out_words = items * out_words, .global = {items}, .local = {group_size}};
  Sampler sampler({&uint32}, 0, inputs);
  std::generate_n(std::back_inserter(workload.in), items * in_words, [&] { return sampler.next()[0]; });
  std::vector<Word> out(workload.out_words, poison);
  for (std::size_t id = 0; id < items; ++id) {
    kernel(workload.in.data(), out.data(), id);
  }
  workload.expect(uint64, out);
  return workload;
}

bool add_kernel(const std::string& name, Kernel kernel, std::int64_t group_size) {
  const auto checks = [=](const Target& /*target*/) {
    const std::string text = section(cases::embedded("reduced.cl"), name);
    const std::size_t head = text.find("KERNEL(");
    const std::size_t start = text.find('\n', head);
    const std::string statements = text.substr(start, text.rfind('\n') - start);
    return std::vector<Check>{
        {.frame = "const uint id = get_global_id(0);" + support::replaced(statements, "\n  ", "\n"),
         .declarations = text.substr(0, head),
         .workload = std::bind_front(make_workload, kernel, group_size)}};
  };
  add({"language/reduced/" + name, {}, generator::rule, checks});
  return true;
}

// clang-format off
#define FUNCTION
#define barrier(fences)
#define KERNEL(name, group_size) \
  void name(const ulong* in, ulong* out, std::size_t id); \
  const bool added_##name = add_kernel(#name, name, group_size); \
  void name([[maybe_unused]] const ulong* in, ulong* out, std::size_t id)
// clang-format on
#include "language/kernels/reduced.cl"

}  // namespace
}  // namespace gpuassay::kernel_checks
