// Code that only moves elements: vector loads and stores, swizzles, shuffles and asynchronous copies.

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "kernel_checks/formula.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

/// For element k of the output, the element of the input that goes there, or `untouched`. `n` is the width, and
/// `low` has the low byte of each element of the input.
using Origin = int (*)(int k, int n, const std::vector<int>& low);
constexpr int untouched = -1;
constexpr int unspecified = -2;

struct Row {
  std::string name;  ///< Rows of one name are one case.
  /// It moves from `p` to `o`. LOAD(i) makes a vector of the elements from p[i] on, and STORE(v) puts one at o[0].
  std::string code;
  Origin origin;
  std::vector<int> widths = {2, 3, 4, 8, 16};
  std::string api = "opencl";
  std::vector<const Type*> types = {};  ///< By default all.
  std::string feature = {};
};

constexpr int elements = 64;
constexpr int copied = 21;
constexpr const char* one_item = "__local ulong shared[64] __attribute__((aligned(128)));\n$BODY";
constexpr const char* whole_group = "__local ulong shared[16 * 21] __attribute__((aligned(128)));\n$BODY";

// A vector of three takes the room of four.
int room(int n) {
  return n == 3 ? 4 : n;
}

int strided(int k, int n, int from, int to) {
  const int vector = k / room(n);
  if (vector % to != 0 || vector / to >= copied) return untouched;
  return k % room(n) >= n ? unspecified : (1 + vector / to * from) * room(n) + k % room(n);
}

// clang-format off
#define FROM(...) []([[maybe_unused]] int k, [[maybe_unused]] int n, [[maybe_unused]] const std::vector<int>& low) -> int { return __VA_ARGS__; }

std::vector<Row> table() {
  constexpr Origin loaded = FROM(k < n ? 1 + n + k : untouched);
  constexpr Origin stored = FROM(k > n && k <= 2 * n ? k - 1 - n : untouched);
  const std::string fill = "for (int i = 0; i < 40; ++i) m[i] = p[i];\n";
  const std::string drain = "vstore$N(LOAD(0), 1, m + 1);\nfor (int i = 0; i < 40; ++i) o[i] = m[i];";
  constexpr Origin drained = FROM(k >= 40 ? untouched : k > n && k <= 2 * n ? k - 1 - n : k);
  const std::string local = "__local $t* m = (__local $t*)shared;\n";
  const std::vector<int> powers{2, 4, 8, 16};
  const std::vector<int> every{1, 2, 3, 4, 8, 16};
  const std::string copies = "__local $T* m = (__local $T*)shared;\nevent_t e = ";
  const std::string wait = "wait_group_events(1, &e);\n";
  return {
      {"vector/vload", "$T v = vload$N(1, p + 1); STORE(v)", loaded},
      {"vector/vload", "$t m[40];\n" + fill + "$T v = vload$N(1, m + 1); STORE(v)", loaded},
      {"vector/vload", local + fill + "$T v = vload$N(1, m + 1); STORE(v)", loaded},
      {"vector/vstore", "vstore$N(LOAD(0), 1, o + 1);", stored},
      {"vector/vstore", "$t m[40];\n" + fill + drain, drained},
      {"vector/vstore", local + fill + drain, drained},
      {"vector/vload_half", "vstore_half$N(vload_half$N(1, (const __global half*)p + 1), 2, (__global half*)o + 1);",
       FROM(k > 2 * n && k <= 3 * n ? k - n : untouched), every, "opencl", {&uint16}},
      {"vector/vloada_half", "vstorea_half$N(vloada_half$N(1, (const __global half*)p), 2, (__global half*)o);",
       FROM(k / room(n) != 2 ? untouched : k % room(n) < n ? k - room(n) : unspecified), {2, 3, 4, 8, 16}, "opencl", {&uint16}},
      {"vector/pointer", "((__global $T*)o)[1] = ((const __global $T*)p)[2];",
       FROM(k / room(n) != 1 ? untouched : k % room(n) < n ? k + room(n) : unspecified)},
      {"vector/swizzle", "$T v = LOAD(0), w; w.lo = v.hi, w.hi = v.lo; STORE(w)", FROM(k < n ? (k + n / 2) % n : untouched), powers},
      {"vector/swizzle", "$T v = LOAD(0), w = ($T)(v.odd, v.even); STORE(w)", FROM(k < n ? 2 * k % n + (2 * k < n ? 1 : 0) : untouched), powers},
      {"vector/swizzle", "$T v = LOAD(0); v.s10 = v.s01; STORE(v)", FROM(k < 2 ? 1 - k : k < n ? k : untouched)},
      {"vector/swizzle", "$T v = LOAD(0); v.zxy = v.xyy; STORE(v)", FROM(k < 2 ? 1 : k == 2 ? 0 : k < n ? k : untouched), {3, 4}},
      {"vector/broadcast", "$T v = ($T)(p[5]); STORE(v)", FROM(k < n ? 5 : untouched)},
      {"vector/shuffle", "$T v = shuffle(LOAD(0), as_$U(LOAD(32))); STORE(v)", FROM(k < n ? low[32 + k] % n : untouched), powers},
      {"vector/shuffle2", "$T v = shuffle2(LOAD(0), LOAD($N), as_$U(LOAD(32))); STORE(v)", FROM(k < n ? low[32 + k] % (2 * n) : untouched), powers},
      {"vector/vec_step", "o[0] = p[vec_step($T)], o[1] = p[sizeof($T) / sizeof($t)];", FROM(k < 2 ? room(n) : untouched)},
      {"async/prefetch", "prefetch((const __global $T*)p, 2); o[0] = p[1];", FROM(k == 0 ? 1 : untouched), every},
      {"async/async_work_group_copy", copies + "async_work_group_copy(m, (const __global $T*)p + 1, 21, 0);\n" + wait +
       "barrier(CLK_LOCAL_MEM_FENCE);\ne = async_work_group_copy((__global $T*)o, m, 21, 0);\n" + wait, FROM(strided(k, n, 1, 1)), every},
      {"async/async_work_group_strided_copy", copies + "async_work_group_strided_copy(m, (const __global $T*)p + 1, 21, 3, 0);\n" + wait +
       "barrier(CLK_LOCAL_MEM_FENCE);\ne = async_work_group_strided_copy((__global $T*)o, m, 21, 2, 0);\n" + wait, FROM(strided(k, n, 3, 2)), every},

      {"vector/make", "$V v = ((const $V*)p)[1];\n(($V*)o)[0] = make_$V(v.y, v.x);", FROM(k < 2 ? 3 - k : untouched), {2}, "cuda"},
      {"vector/make", "$V v = ((const $V*)p)[1];\n(($V*)o)[0] = make_$V(v.z, v.x, v.y);", FROM(k < 3 ? 3 + (k + 2) % 3 : untouched), {3}, "cuda"},
      {"vector/make", "$V v = ((const $V*)p)[1];\n(($V*)o)[0] = make_$V(v.w, v.z, v.y, v.x);", FROM(k < 4 ? 7 - k : untouched), {4}, "cuda"},
      {"vector/cache_hints", "o[0] = __ldg(p + 1), o[1] = __ldca(p + 2), o[2] = __ldcg(p + 3), o[3] = __ldcs(p + 4);\n"
       "__stcg(o + 4, __ldlu(p + 5)), __stcs(o + 5, __ldcv(p + 6)), __stwb(o + 6, p[7]), __stwt(o + 7, p[8]);", FROM(k < 8 ? k + 1 : untouched), {1}, "cuda"},
      {"async/__pipeline_memcpy_async", "$t* m = ($t*)shared;\nconst uint i = threadIdx.x;\nif (i < 21) __pipeline_memcpy_async(m + i, p + 1 + i, sizeof($t));\n"
       "__pipeline_commit(), __pipeline_wait_prior(0), __syncthreads();\nif (i < 21) o[20 - i] = m[20 - i];",
       FROM(strided(k, 1, 1, 1)), {1}, "cuda", {&int32, &float64}, "cuda_pipeline_primitives.h"}};
}
// clang-format on

bool is_of_group(const Row& row) {
  return row.name.starts_with("async/") && row.name != "async/prefetch";
}

std::string write_code(const Row& row, const Target& target, const Type& type, int width) {
  const std::string vector = type == int64 ? "longlong" : type == uint64 ? "ulonglong" : std::string(type.opencl);
  std::string code = "const __global $t* p = (const __global $t*)in;\n__global $t* o = (__global $t*)out;\n" + row.code;
  code = support::replaced(code, "$V", vector + "$N");
  for (const auto& [mark, first] : {std::pair{"LOAD(0)", 0}, {"LOAD(32)", 32}, {"LOAD($N)", width}}) {
    std::vector<std::string> parts(width);
    std::ranges::generate(parts, [place = first]() mutable { return fmt::format("p[{}]", place++); });
    code = support::replaced(code, mark, fmt::format("(($T)({}))", fmt::join(parts, ", ")));
  }
  for (const char name : {'v', 'w'}) {
    std::vector<std::string> parts(width);
    std::ranges::generate(parts,
                          [name, place = 0]() mutable { return fmt::format("o[{0}] = {1}.s{0:x}", place++, name); });
    code = support::replaced(code, fmt::format("STORE({})", name), fmt::format("{};", fmt::join(parts, ", ")));
  }
  return instantiate(code, target, type, width);
}

Workload make_workload(const Row& row, const Type& type, int width, Inputs& inputs) {
  const std::size_t size = type.bits / 8;
  const int count = is_of_group(row) ? elements * room(width) : elements;
  const std::int64_t group = is_of_group(row) ? 32 : 1;
  Workload workload{
      .in = std::vector<Word>(count * size / 8), .out_words = count * size / 8, .global = {group}, .local = {group}};
  // No element is then a NaN or a denormal, whatever its type.
  std::ranges::generate(workload.in, [&] { return (inputs.word() & ~0x4000400040004000) | 0x2000200020002000; });
  const auto* from = reinterpret_cast<const std::uint8_t*>(workload.in.data());
  std::vector<int> low(count);
  std::ranges::generate(low, [&, place = 0]() mutable { return from[size * place++]; });
  std::vector<Word> out(workload.out_words, poison);
  std::vector<bool> is_open(out.size());
  for (int k = 0; k < count; ++k) {
    const int origin = row.origin(k, width, low);
    if (origin >= 0) std::memcpy(reinterpret_cast<std::uint8_t*>(out.data()) + size * k, from + size * origin, size);
    if (origin == unspecified) is_open[size * k / 8] = true;
  }
  workload.expect(uint64, out);
  std::erase_if(workload.expected, [&](const Expected& expected) { return is_open[expected.index]; });
  return workload;
}

std::vector<Check> make_checks(const std::vector<Row>& rows, const std::string& name, const Form& form,
                               const Target& target, const Type& type) {
  std::vector<Check> checks;
  for (const Row& row : rows) {
    for (const int width : row.widths) {
      const bool is_in_form = &form == &vector_form() ? row.widths.size() == 1 || width == 3 || width == 4
                                                      : std::ranges::count(form.widths, width) > 0;
      const bool uses_array = row.code.find(" m[") != std::string::npos;
      // Copies through an array take long to build when they are wide.
      const bool is_too_slow = &form == &wide_form() && uses_array;
      if (row.name != name || !is_in_form || is_too_slow) continue;
      const std::string code = write_code(row, target, type, width);
      // PoCL 7.1 aborts if a wide move shares a kernel with a copy through an array, and the abort would fall on a
      // check by chance. Another frame gives another kernel. language/found/vector_stores_in_switch shows the defect.
      const std::string apart = width == 16 && !uses_array ? "// Wide.\n" : "";
      checks.push_back({.frame = apart + (is_of_group(row) ? whole_group : one_item),
                        .body = code,
                        .features = {target.feature_for(type), row.feature},
                        .workload = [&row, &type, width, code](Inputs& inputs) {
                          Workload workload = make_workload(row, type, width, inputs);
                          workload.subject = [code](Workload::Words /*in*/, std::size_t index) {
                            const std::string moves = code.substr(code.find("out;\n") + 5);
                            return fmt::format("`{}` from byte {} on",
                                               support::shortened(support::replaced(moves, "\n", " "), 200), 8 * index);
                          };
                          return workload;
                        }});
    }
  }
  return checks;
}

const bool added = [] {
  static const std::vector<Row> rows = table();
  for (const Row& row : rows) {
    if (&row != rows.data() && (&row - 1)->name == row.name) continue;
    const std::string rule =
        row.name.substr(row.name.find('/') + 1) + " moves just the elements that it names (" +
        (row.api == "cuda"
             ? "CUDA's guide, C++ Language Extensions)."
             : "OpenCL C, Vector Components, and its built-in functions for vectors and asynchronous copies).");
    for (const Type* type : row.types.empty() ? std::vector(number_types.begin(), number_types.end()) : row.types) {
      for (const Form* form : {&vector_form(), &wide_form(), &thorough_form()}) {
        const bool is_quick = form->is_quick;
        const bool has_wide = row.name.starts_with("vector/") && std::ranges::count(row.widths, 16) > 0;
        const bool is_usual = form == &wide_form() ? type == &int16 || type == &float64
                                                   : type == &uint8 || type == &float32 || !row.types.empty();
        if (form == &wide_form() && (!has_wide || row.api == "cuda")) continue;
        if (row.api == "cuda" ? !is_quick || type == &float16 : is_quick && !is_usual) continue;
        add({"language/" + row.name,
             {{"type", std::string(type->name)}, {"form", form->name}},
             rule,
             [&row, form, type](const Target& target) { return make_checks(rows, row.name, *form, target, *type); },
             row.api,
             is_quick});
      }
    }
  }
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
