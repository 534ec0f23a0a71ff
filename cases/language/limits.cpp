// Names, programs and resources far past the usual, and within what the languages or the device allow.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "language/whole_launches.hpp"

namespace gpuassay::kernel_checks {
namespace {

using launches::Target;
using Launches = WholeCase::Launches;
using uint = std::uint32_t;

constexpr uint usual_items = 64;
constexpr std::size_t long_name = 5000;

/// The pattern for each number below `count`, which is its {0}. {1} is the next.
std::string repeated(std::string_view pattern, uint count) {
  std::string text;
  for (uint number = 0; number < count; ++number) {
    text += fmt::format(fmt::runtime(pattern), number, number + 1);
  }
  return text;
}

/// A kernel whose statements turn `x`, which starts as the work-item's `id`, into its result.
struct Kernel {
  std::string name = "check";
  std::string declarations = {};
  std::string parameters = {};
  std::string statements = {};
  std::function<uint(uint id)> reference;

  launch::Launch launch(const Target& target, uint items = usual_items) const {
    std::vector<uint> out(items);
    std::ranges::generate(out, [&, id = 0U]() mutable { return reference(id++); });
    const std::string source = fmt::format(
        "{}\n__kernel void {}(__global uint* out{}) {{\nconst uint id = get_global_id(0);\nuint x = id;\n{}\nout[id] = "
        "x;\n}}\n",
        declarations, name, parameters, statements);
    return make_launch(target, source, name, out);
  }
};

uint fold(uint start, uint count, const std::function<uint(uint x, uint number)>& step) {
  for (uint number = 0; number < count; ++number) {
    start = step(start, number);
  }
  return start;
}

launch::Launch kernel_name(const Target& target) {
  return Kernel{.name = std::string(long_name, 'k'), .reference = std::identity()}.launch(target);
}

launch::Launch other_names(const Target& target) {
  const std::string tail(long_name, 'n');
  launch::Launch made = Kernel{
      .declarations = fmt::format("#define M{0} 3\ntypedef struct {{ uint m{0}; }} T{0};\n"
                                  "FUNCTION __attribute__((noinline)) uint f{0}(uint x) {{ return x * M{0}; }}",
                                  tail),
      .parameters = fmt::format(", T{0} p{0}", tail),
      .statements = fmt::format("__local uint l{0}[64];\nl{0}[get_local_id(0)] = x + p{0}.m{0};\n"
                                "barrier(CLK_LOCAL_MEM_FENCE);\nx = f{0}(l{0}[get_local_id(0)]);",
                                tail),
      .reference = [](uint id) {
        return (id + 7) * 3;
      }}.launch(target);
  made.arguments.emplace_back(launch::Value{&numbers::uint32, std::string("\7\0\0\0", 4)});
  return made;
}

// With the output they are 127, and well within the 1,024 bytes that every device of the full profile takes.
launch::Launch parameters(const Target& target) {
  const uint triples = target.device.embedded_profile ? 10 : 42;
  const auto add = [](uint x, uint number) { return x * 3 + number + 1; };
  launch::Launch made = Kernel{
      .parameters = repeated(", uchar a{0}, ulong b{0}, ushort c{0}", triples),
      .statements = repeated("x = x * 27 + a{0} * 9 + (uint)b{0} * 3 + c{0};\n", triples),
      .reference = [=](uint id) {
        return fold(id, 3 * triples, add);
      }}.launch(target);
  for (uint number = 0; number < 3 * triples; ++number) {
    launch::Value value{std::array{&numbers::uint8, &numbers::uint64, &numbers::uint16}.at(number % 3), ""};
    launch::append_word(value.bytes, number + 1, value.type->bits / 8);
    made.arguments.emplace_back(value);
  }
  return made;
}

launch::Launch struct_by_value(const Target& target) {
  const uint words = target.device.embedded_profile ? 60 : 250;
  launch::Launch made = Kernel{
      .declarations = fmt::format("typedef struct {{ uint words[{}]; }} Large;", words),
      .parameters = ", Large large",
      .statements = fmt::format("x = large.words[x * 83 % {}] + large.words[{}];", words, words - 1),
      .reference = [=](uint id) {
        return (id * 83 % words + words - 1) * 0x01010101;
      }}.launch(target);
  launch::Value value{&numbers::uint32, ""};
  for (uint number = 0; number < words; ++number) {
    launch::append_word(value.bytes, number * 0x01010101, 4);
  }
  made.arguments.emplace_back(value);
  return made;
}

launch::Launch kernels(const Target& target) {
  return Kernel{.declarations = repeated("__kernel void check{0}(__global uint* out) {{ out[0] = {0}; }}\n", 300),
                .reference = std::identity()}
      .launch(target);
}

launch::Launch options(const Target& target) {
  launch::Launch made =
      Kernel{.statements = "x += NUMBER_0 + NUMBER_999;", .reference = [](uint id) { return id + 1001; }}.launch(
          target);
  made.program.options = repeated("-DNUMBER_{0}={1} ", 1000);
  return made;
}

// An `if` and its braces are a block each.
launch::Launch nesting(const Target& target) {
  static constexpr uint depth = 60;
  return Kernel{
      .statements = repeated("if (id > {0}) {{ x = x * 3 + {0};\n", depth) + repeated("x ^= {0}; }}\n", depth),
      .reference =
          [](uint id) {
            const uint entered = std::min(id, depth);
            const uint inside = fold(id, entered, [](uint x, uint level) { return x * 3 + level; });
            return fold(inside, entered, [](uint x, uint level) { return x ^ (depth - 1 - level); });
          }}
      .launch(target);
}

launch::Launch switch_cases(const Target& target) {
  return Kernel{.statements = "switch (id) {\n" + repeated("case {0}: x = {0}u * {1}u ^ 85; break;\n", 1023) + "}",
                .reference = [](uint id) { return id < 1023 ? id * (id + 1) ^ 85 : id; }}
      .launch(target, 1024);
}

launch::Launch variables(const Target& target) {
  constexpr uint count = 300;
  const auto reference = [](uint id) {
    std::vector<uint> values(count + 1);
    std::iota(values.begin(), values.end(), id);
    for (uint step = 0; step < id % 4 * count; ++step) {
      values[step % count] = values[step % count] * 5 ^ values[step % count + 1];
    }
    return fold(id, count, [&](uint x, uint number) { return x * 3 + values[number]; });
  };
  return Kernel{.statements = repeated("uint v{0} = id + {0};\n", count + 1) + "for (uint k = 0; k < id % 4; ++k) {\n" +
                              repeated("v{0} = v{0} * 5 ^ v{1};\n", count) + "}\n" +
                              repeated("x = x * 3 + v{0};\n", count),
                .reference = reference}
      .launch(target);
}

launch::Launch calls(const Target& target) {
  // PoCL takes minutes over 64.
  constexpr uint depth = 12;
  return Kernel{
      .declarations =
          "FUNCTION uint f0(uint x) { return x; }\n" +
          repeated("FUNCTION __attribute__((noinline)) uint f{1}(uint x) {{ return f{0}(x + 1) * 3 ^ {0}; }}\n", depth),
      .statements = fmt::format("x = f{}(x);", depth),
      .reference = [](uint id) { return fold(id + depth, depth, [](uint x, uint level) { return x * 3 ^ level; }); }}
      .launch(target);
}

launch::Launch constant_table(const Target& target) {
  const uint words = target.device.embedded_profile ? 200 : 15000;
  return Kernel{.declarations = fmt::format("{} uint table[] = {{{}}};",
                                            target.is_cuda() ? "__constant__" : "__constant", repeated("{1}, ", words)),
                .statements = fmt::format("x = table[{} - x * 238 % {}];", words - 1, words),
                .reference = [=](uint id) { return words - id * 238 % words; }}
      .launch(target);
}

// The array is indexed at run time, so that it must be in memory.
Kernel use_private_array(uint words, const std::string& between) {
  return {
      .statements = fmt::format("uint own[{0}];\nfor (uint k = 0; k < {0}; ++k) own[(k + id) % {0}] = k * id;\n{1}\n"
                                "x = own[id * 8 % {0}];",
                                words, between),
      .reference = [=](uint id) { return id * 7 % words * id; }};
}

Launches private_array_and_barrier(const Target& target) {
  Launches sizes;
  for (std::size_t size = std::min(target.device.max_group_size, target.device.max_group_extent[0]); size > 0;
       size /= 2) {
    // A simulator would take a minute.
    if (target.is_simulator() && size > usual_items) continue;
    sizes.push_back({use_private_array(1024, "barrier(CLK_LOCAL_MEM_FENCE);").launch(target, size)});
    sizes.back().launch.local = sizes.back().launch.global;
  }
  return sizes;
}

Launches private_array(const Target& target) {
  Launches sizes;
  for (uint words = 8192; words >= 64; words /= 2) {
    sizes.push_back({use_private_array(words, "").launch(target, 4)});
  }
  return sizes;
}

// A driver may keep a little for itself. CUDA gives more than 48 KiB only as dynamic shared memory.
Launches local_memory(const Target& target) {
  const std::size_t offered = std::min(target.device.local_memory_bytes, target.is_cuda() ? 48 * KiB : SIZE_MAX);
  Launches sizes;
  for (const std::size_t spare : {std::size_t{0}, KiB / 4}) {
    const uint words = (offered - spare) / 4;
    const Kernel kernel{
        .statements = fmt::format("__local uint all[{0}];\nfor (uint k = id; k < {0}; k += {1}) all[k] = k;\n"
                                  "barrier(CLK_LOCAL_MEM_FENCE);\n"
                                  "for (uint k = {1} - 1 - id; k < {0}; k += {1}) x += all[k] == k;",
                                  words, usual_items),
        .reference = [=](uint id) { return id + (words + id) / usual_items; }};
    sizes.push_back({kernel.launch(target)});
    sizes.back().launch.local = {usual_items};
  }
  return sizes;
}

const bool added = [] {
  const std::string names = "An identifier may be of any length (C99, 6.4.2.1).";
  const std::string sizes = "A program within the translation limits is built, and runs rightly (C99, 5.2.4.1).";
  const std::string minimums =
      "A kernel may use what every device must offer (clGetDeviceInfo; CUDA's guide, Compute Capabilities).";
  const std::string resources =
      "A launch within the limits that the driver reports runs rightly, or is refused for want of resources "
      "(clEnqueueNDRangeKernel; cuLaunchKernel).";
  const auto add_one = [](const std::string& name, const std::string& rule, launch::Launch (*make)(const Target&),
                          bool is_quick = true) {
    add({"limit/" + name, rule, [make](const Target& target) { return Launches{{make(target)}}; }, "", is_quick});
  };
  add_one("kernel_name", names, kernel_name);
  add_one("other_names", names, other_names);
  add_one("parameters", minimums, parameters);
  add_one("struct_by_value", minimums, struct_by_value);
  add_one("constant_table", minimums, constant_table);
  add_one("kernels", sizes, kernels);
  add_one("options", sizes, options);
  add_one("nesting", sizes, nesting, false);
  add_one("switch_cases", sizes, switch_cases);
  add_one("variables", sizes, variables, false);
  add_one("calls", sizes, calls, false);
  add({.name = "limit/private_array", .rule = resources, .make = private_array, .takes_first = true});
  add({.name = "limit/private_array_and_barrier",
       .rule = resources,
       .make = private_array_and_barrier,
       .takes_first = true});
  add({.name = "limit/local_memory", .rule = resources, .make = local_memory, .takes_first = true});
  return true;
}();

}  // namespace
}  // namespace gpuassay::kernel_checks
