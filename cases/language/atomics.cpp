// Every atomic: alone on a cell of its own, and with all work-items on one cell.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "kernel_checks/formula.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

using support::replaced;

/// It gives the cell's old value x, and leaves `next` there. y and z are its operands.
struct Operation {
  const char* opencl;  ///< After atomic_ or atom_. Each name is empty where there is no such function.
  const char* c11;     ///< Between atomic_ and _explicit.
  const char* cuda;
  const char* operands;
  const char* next;
  Integer (*reference)(Integer x, Integer y, Integer z);
  const char* opposite = nullptr;  ///< It would soon stop changing the cell, so this one takes turns with it.
};

// clang-format off
#define R(...) []([[maybe_unused]] Integer x, [[maybe_unused]] Integer y, [[maybe_unused]] Integer z) -> Integer { return __VA_ARGS__; }
constexpr auto operations = std::to_array<Operation>({
    {"add", "fetch_add", "atomicAdd", ", y", "($W)x + ($W)y", R(x + y)},
    {"sub", "fetch_sub", "atomicSub", ", y", "($W)x - ($W)y", R(x - y)},
    {"xchg", "exchange", "atomicExch", ", y", "y", R(y)},
    {"inc", "", "", "", "($W)x + 1", R(x + 1)},
    {"dec", "", "", "", "($W)x - 1", R(x - 1)},
    {"", "", "atomicInc", ", y", "x >= y ? 0 : x + 1", R(x >= y ? 0 : x + 1)},
    {"", "", "atomicDec", ", y", "x == 0 || x > y ? y : x - 1", R(x == 0 || x > y ? y : x - 1)},
    {"cmpxchg", "compare_exchange_strong", "atomicCAS", ", z, y", "x == z ? y : x", R(x == z ? y : x)},
    {"", "compare_exchange_weak", "", ", z, y", "x == z ? y : x", R(x == z ? y : x)},
    {"min", "fetch_min", "atomicMin", ", y", "x < y ? x : y", R(std::min(x, y)), "max"},
    {"max", "fetch_max", "atomicMax", ", y", "x < y ? y : x", R(std::max(x, y)), "min"},
    {"and", "fetch_and", "atomicAnd", ", y", "x & y", R(x & y), "or"},
    {"or", "fetch_or", "atomicOr", ", y", "x | y", R(x | y), "and"},
    {"xor", "fetch_xor", "atomicXor", ", y", "x ^ y", R(x ^ y)},
    {"", "load", "", "", "x", R(x)},
    {"", "store", "", ", y", "y", R(y)}});
// clang-format on

enum class Family : std::uint8_t { atomic, atom, c11, cuda, cuda_block, cuda_system };

struct Atomic {
  const Operation* operation;
  Family family;
  const Type* type;
  bool is_local;

  std::string name() const {
    const std::string own = family == Family::c11    ? operation->c11
                            : family >= Family::cuda ? operation->cuda
                                                     : operation->opencl;
    constexpr std::array patterns{"atomic_{}", "atom_{}", "atomic_{}_explicit", "{}", "{}_block", "{}_system"};
    return own.empty() ? "" : fmt::format(fmt::runtime(patterns.at(static_cast<std::size_t>(family))), own);
  }

  bool exists() const {
    const std::string_view own = operation->cuda;
    if (name().empty() || (family == Family::cuda_block && !is_local) || (family == Family::cuda_system && is_local))
      return false;
    if (type->is_float())
      return own == "atomicAdd" ? family >= Family::cuda
                                : own == "atomicExch" && type->bits == 32 && family != Family::atom;
    if (family < Family::cuda) return family != Family::atomic || type->bits == 32;
    if (own == "atomicInc" || own == "atomicDec") return *type == uint32;
    return type->bits == 32 || (type->is_signed ? own == "atomicMin" || own == "atomicMax" : own != "atomicSub");
  }

  /// A statement that applies it to *p, and leaves the old value in r.
  std::string call() const {
    if (family != Family::c11) return fmt::format("r = {}(p{});", name(), operation->operands);
    const std::string start = fmt::format("{}((volatile $A atomic_$t*)p", name());
    const std::string end = fmt::format(", memory_order_relaxed, memory_scope_{})", is_local ? "work_group" : "device");
    const std::string_view own = operation->c11;
    if (own.starts_with("compare"))
      return "do r = z; while (!" + start + ", &r, y, memory_order_relaxed" + end + " && r == z);";
    return (own == "store" ? "r = *p, " : "r = ") + start + operation->operands + end + ";";
  }

  std::string instantiated(const std::string& code, const Target& target) const {
    const char* space = target.is_cuda() ? "" : is_local ? "__local" : "__global";
    const std::string cell = replaced(code, "$P", target.is_cuda() ? "$t*" : "volatile $A $t*");
    return instantiate(replaced(replaced(cell, "$A", space), "$W", type->is_float() ? "$t" : "$U"), target, *type);
  }

  Check with_features(Check check) const {
    const bool is_extended =
        operation->opposite != nullptr || operation->opencl == std::string("xor") || family == Family::c11;
    if (family == Family::c11) {
      check.features.emplace_back(is_local ? raw::opencl_c_2 : "__opencl_c_atomic_scope_device");
      if (type->bits == 64) check.features.emplace_back("cl_khr_int64_base_atomics");
    }
    if (family == Family::atom || (family == Family::c11 && type->bits == 64)) {
      check.features.push_back(fmt::format("cl_khr_{}_{}_atomics",
                                           type->bits == 64 ? "int64"
                                           : is_local       ? "local_int32"
                                                            : "global_int32",
                                           is_extended ? "extended" : "base"));
    }
    if (family > Family::cuda || (family == Family::cuda && *type == float64)) check.features.emplace_back("sm_60");
    return check;
  }
};

Check check_alone(const Atomic& atomic, const Target& target) {
  const Type& type = *atomic.type;
  const std::string code = fmt::format("$P p = ($P){}; *p = x; {} stored = *p;",
                                       atomic.is_local ? "(cells + get_local_id(0))" : "(out + 1)", atomic.call());
  const auto reference = [atomic, &type](Workload::Words in) -> std::vector<Expected> {
    Word next =
        static_cast<Word>(atomic.operation->reference(type.integer(in[0]), type.integer(in[1]), type.integer(in[2])));
    if (type.is_float()) {
      const Real sum =
          rounded_to_odd([](Real x, Real y, Real /*z*/) { return x + y; }, type.value(in[0]), type.value(in[1]));
      const auto is_plain = [&](Real value) { return std::isnormal(value) && !type.is_denormal(value); };
      if (!is_plain(type.value(in[0])) || !is_plain(type.value(in[1])) || !is_plain(sum)) return {};
      if (atomic.operation == operations.data()) next = type.word(sum);
    }
    return {exactly(type, in[0]), exactly(type, next, 1)};
  };
  Check check = make_check({{{"x", &type}, {"y", &type}, {"z", &type}},
                            {{"r", &type}, {"stored", &type}},
                            atomic.instantiated(code, target),
                            reference},
                           scalar_form(), target);
  if (atomic.is_local) check.frame = "__local ulong cells[256];\n$BODY";
  return atomic.with_features(check);
}

// If the operations happened one after another, the changes that their old values imply add up to the cell's change.
Check check_contended(const Atomic& atomic, const Target& target) {
  const auto step = [](const Atomic& one) {
    return fmt::format("{{ {} x = r, z = {}; }}", one.call(), one.operation->next);
  };
  std::string steps = step(atomic);
  if (const char* opposite = atomic.operation->opposite) {
    Atomic other = atomic;
    other.operation = &*std::ranges::find(operations, std::string_view(opposite), &Operation::opencl);
    steps = fmt::format("if (k % 2 == 0) {}\n  else {}", steps, step(other));
  }
  const std::string body = fmt::format(
      "$P p = ($P){};\n$t x, z = 0, r;\nfor (uint k = 0; k < rounds; ++k) {{\n"
      "  const $t y = ($t)((get_global_id(0) + 4099 * k) * 0x9E3779B97F4A7C15UL >> {});\n  {}\n"
      "  union {{ $t value; $U bits; }} before = {{x}}, after = {{z}};\n  change += (ulong)before.bits - "
      "after.bits;\n}}",
      atomic.is_local ? "&cell" : "out", atomic.type->is_float() ? 61 : 64 - atomic.type->bits, steps);
  const std::string start = "const uint rounds = (uint)in[0];\nulong change = 0;\n";
  const std::string middle =
      atomic.is_local
          ? "__local ulong cell;\nif (get_local_id(0) == 0) cell = 0;\nbarrier(CLK_LOCAL_MEM_FENCE);\n{\n$BODY\n}\n"
            "barrier(CLK_LOCAL_MEM_FENCE);\nif (get_local_id(0) == 0) change += cell;\n"
          : "{\n$BODY\n}\n";
  const auto workload = [name = atomic.name(), is_small = target.is_simulator()](Inputs& /*inputs*/) {
    const std::size_t items = is_small ? 32 : 4096;
    Expected total = exactly(uint64, poison);
    total.words = items + 1;
    return Workload{
        .in = {is_small ? 4U : 64U},
        .out_words = total.words,
        .expected = {total},
        .global = {static_cast<std::int64_t>(items)},
        .subject = [name](Workload::Words /*in*/, std::size_t /*index*/) {
          return name +
                 " loses updates or gives wrong old values under contention: the cell plus all that was taken from it";
        }};
  };
  return atomic.with_features({.frame = start + middle + "out[1 + get_global_id(0)] = change;",
                               .body = atomic.instantiated(body, target),
                               .workload = workload});
}

// The quick tier has each function alone in each memory, and under contention in one.
void add_atomic(const Atomic& atomic) {
  const Type& type = *atomic.type;
  const bool is_cuda = atomic.family >= Family::cuda;
  const bool is_usual = type == (atomic.family == Family::atom ? int64 : atomic.family > Family::cuda ? uint32 : int32);
  const bool is_ordering = std::string_view(atomic.operation->opencl).starts_with('m');
  const bool is_quick = is_usual || atomic.family == Family::cuda ||
                        (atomic.family == Family::atomic && (is_ordering || type.is_float())) ||
                        (atomic.family == Family::atom && is_ordering && type == uint64);
  for (const bool is_contended : {false, true}) {
    if (is_contended && atomic.operation->c11 == std::string("store")) continue;
    add({"language/atomic/" + atomic.name(),
         {{"memory", atomic.is_local ? "local" : "global"},
          {"type", std::string(type.name)},
          {"use", is_contended ? "contended" : "alone"}},
         atomic.name() + " reads, changes and writes its cell in one indivisible step, and gives the old value (Atomic "
                         "Functions, in OpenCL C and in CUDA's guide).",
         [atomic, is_contended](const Target& target) {
           return std::vector{(is_contended ? check_contended : check_alone)(atomic, target)};
         },
         is_cuda ? "cuda" : "opencl",
         is_quick &&
             (!is_contended || is_cuda || (is_usual && (!atomic.is_local || atomic.family == Family::atomic)))});
  }
}

void add_flag() {
  add({"language/atomic/atomic_flag",
       {},
       "A flag is clear after atomic_flag_clear, and set after atomic_flag_test_and_set (OpenCL C, Atomic Functions).",
       [](const Target& target) {
         const std::string how =
             "_explicit((volatile __global atomic_flag*)out, memory_order_relaxed, memory_scope_work_group)";
         const std::string code = fmt::format(
             "atomic_flag_clear{0}; if (x & 1) atomic_flag_test_and_set{0}; r = atomic_flag_test_and_set{0};", how);
         Check check = make_check({{{"x", &int32}},
                                   {{"r", &int32}},
                                   code,
                                   [](Workload::Words in) { return std::vector{exactly(int32, in[0] & 1)}; }},
                                  scalar_form(), target);
         check.features.emplace_back(raw::opencl_c_2);
         return std::vector{check};
       },
       "opencl"});
}

const bool added = [] {
  for (const Operation& operation : operations) {
    for (const Family family :
         {Family::atomic, Family::atom, Family::c11, Family::cuda, Family::cuda_block, Family::cuda_system}) {
      for (const Type* type : {&int32, &uint32, &int64, &uint64, &float32, &float64}) {
        for (const bool is_local : {false, true}) {
          if (const Atomic atomic{&operation, family, type, is_local}; atomic.exists()) add_atomic(atomic);
        }
      }
    }
  }
  add_flag();
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
