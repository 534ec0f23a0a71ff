#include "generator/generator.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstring>
#include <set>

#include "generator/builder.hpp"
#include "generator/features.hpp"
#include "generator/formats.hpp"
#include "generator/interpreter.hpp"
#include "generator/printer.hpp"
#include "generator/reducer.hpp"
#include "gpuassay/scratch.hpp"
#include "kernel_checks/program.hpp"
#include "record/features.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::Check;
using launches::Target;

Target plain_target(const char* api) {
  Target target;
  target.device.api = api;
  target.device.max_group_size = 256;
  target.device.max_group_extent = {256, 256, 64};
  target.features = {raw::ieee_floats};
  return target;
}

Target rich_target(const char* api) {
  Target target = plain_target(api);
  target.device.local_memory_bytes = 48 * KiB;
  target.features.insert("images");
  if (target.is_cuda()) {
    target.features.insert({"cuda_fp16.h", "sm_70", "sm_80", "NVRTC 12.0"});
  } else {
    target.features.insert({"cl_khr_fp16", "cl_khr_fp64", "cl_khr_int64_extended_atomics", "__opencl_c_subgroups",
                            "__opencl_c_work_group_collective_functions"});
  }
  return target;
}

std::string source_of(const Program& program, const Target& target) {
  const Check check = make_check(program, target);
  return check.declarations + check.parameters + check.frame;
}

TEST(Generator, GivesEachNumberTheSameProgramEverywhere) {
  const Target target = rich_target("opencl");
  std::string all;
  for (std::uint64_t number = 0; number < 40; ++number) {
    const Program program = generate(number, target);
    all += source_of(program, target) + std::to_string(program.symbols[Program::in].data.back());
  }
  EXPECT_EQ(Inputs(0, all).word(), 233506790707636112U)
      << "the programs that reports name by their numbers have changed";
}

// Repairs would take most of the time, and add nothing.
TEST(Generator, UsesEveryFeatureOperationAndKindOfNode) {
  Words words;
  std::set<Kind> kinds;
  for (std::uint64_t number = 0; number < 1500; ++number) {
    const Target target = rich_target(number % 3 == 0 ? "opencl" : "cuda");
    Dice dice(number);
    const Program program = Builder(number, target, dice).build();
    words.merge(all_words_of(program));
    Usage(program).for_each_node([&](const Node& node) { kinds.insert(node.kind); });
  }
  for (const std::string_view feature : protocol::program_features) {
    EXPECT_TRUE(words.contains(std::string(feature))) << feature;
  }
  for (const Operation& row : operations()) {
    EXPECT_TRUE(words.contains(std::string(row.name))) << row.name;
  }
  for (const char* word : {"image1d-array", "image2d-array", "printf-a", "printf-p"}) {
    EXPECT_TRUE(words.contains(word)) << word;
  }
  EXPECT_EQ(kinds.size(), index_of(Kind::barrier) + 1);
}

TEST(Generator, AllowsEverySpellingOfAHexadecimalFloatAndNoOtherNumber) {
  const auto allows = [](const std::string& format, Integer eighths, const std::string& text) {
    return launch::Launch{.printed = format_field(format, eighths), .is_print_free = true}.may_print(text);
  };
  for (const char* right : {"+0x1.8000p+0 ", "+0x3.0000p-1 ", "+0x6.0000p-2 ", "+0xc.0000p-3 "}) {
    EXPECT_TRUE(allows("-+13.4a", 12, right)) << right;
  }
  for (const char* wrong : {"+0x1.8000p+1 ", "+0x1.8001p+0 ", " +0x1.8000p+0", "+0X1.8000P+0 ", "+0x0.c000p+1 "}) {
    EXPECT_FALSE(allows("-+13.4a", 12, wrong)) << wrong;
  }
  for (Integer eighths = -32768; eighths < 32768; eighths += 128 - 1) {
    std::array<char, 32> text{};
    std::snprintf(text.data(), text.size(), "% 20.4A", static_cast<double>(eighths) / 8);
    EXPECT_TRUE(allows(" 20.4A", eighths, text.data())) << text.data();
  }
}

TEST(Generator, AsksForTheFeatureOfEveryTypeThatItsTextHas) {
  const Target target = rich_target("cuda");
  int with_halves = 0;
  for (std::uint64_t number = 32; number < 30'000; number += number % 32 == 31 ? 481 : 1) {
    Dice dice(number);
    const Program program = Builder(number, target, dice).build();
    if (source_of(program, target).find("__half") == std::string::npos) continue;
    EXPECT_EQ(std::ranges::count(needs_of(program, target), "cuda_fp16.h"), 1) << number;
    ++with_halves;
  }
  EXPECT_GT(with_halves, 100);
}

TEST(Generator, LeavesOutWhatIsToBeAvoidedAndKeepsOtherPrograms) {
  const Target target = rich_target("opencl");
  Target wary = target;
  wary.avoided = {"loop narrow", "unoptimised"};
  int changed = 0;
  for (std::uint64_t number = 50; number < 66; ++number) {
    if (size_of(number) == Size::large) continue;
    const auto is_avoided = [](const Words& words) {
      return words.contains("unoptimised") || (words.contains("loop") && words.contains("narrow"));
    };
    const Program usual = generate(number, target);
    const Program other = generate(number, wary);
    EXPECT_FALSE(is_avoided(all_words_of(other))) << number;
    EXPECT_EQ(source_of(usual, target) != source_of(other, target), is_avoided(all_words_of(usual))) << number;
    changed += is_avoided(all_words_of(usual)) ? 1 : 0;
  }
  EXPECT_GT(changed, 2);
}

/// Two groups of two work-items, with a symbol of each sort.
class Interpreter : public testing::Test {
 protected:
  enum Name : std::uint8_t { in, out, shared, bins, variable, array, pointer, real };

  Interpreter() {
    const std::vector<Word> zeros(4);
    program_.grid = {.local = {2, 1, 1}, .groups = {2, 1, 1}};
    program_.symbols = {
        {.space = Space::global, .extent = 4, .is_parameter = true, .is_read_only = true, .data = zeros},
        {.space = Space::global, .extent = 4, .is_parameter = true},
        {.space = Space::local, .extent = 2},
        {.space = Space::global, .extent = 4, .is_parameter = true, .data = zeros},
        {},
        {.extent = 4},
        {.type = {&uint16}, .extent = 1, .is_pointer = true},
        {.type = {&float32}}};
  }

  Program with(Nodes statements) const {
    Program program = program_;
    program.functions[0].body = block(std::move(statements));
    return program;
  }
  bool is_defined(Nodes statements) const { return interpret(with(std::move(statements))).has_value(); }
  Node at(Name name, Node index) const { return program_.element(name, {std::move(index)}); }
  Node output(Node value) const { return assign(at(out, id), std::move(value)); }
  Node atomic(Word row) const { return {Kind::atomic, row, {at(bins, zero), id}}; }

  Program program_;
  const Node id = query(Query::id);
  const Node own = query(Query::own);
  const Node zero = constant(0);
  const Node large = constant(100'000);
};

TEST_F(Interpreter, RefusesRaces) {
  const Node write = assign(at(shared, own), id);
  const Node read = output(at(shared, zero));
  EXPECT_TRUE(is_defined({write, barrier(), read, barrier(), write}));
  EXPECT_FALSE(is_defined({write, read}));
  EXPECT_FALSE(is_defined({write, barrier(), read, write}));
  const Node write_global = assign(at(bins, id), id);
  const auto read_other = [&](Word bit) { return output(at(bins, operation("xor", {id, constant(bit)}))); };
  const Node global_barrier{Kind::barrier, 1};
  EXPECT_TRUE(is_defined({write_global, global_barrier, read_other(1)}));
  EXPECT_FALSE(is_defined({write_global, barrier(), read_other(1)}));
  EXPECT_FALSE(is_defined({write_global, global_barrier, read_other(2)}));
}

TEST_F(Interpreter, RefusesWhatDependsOnTheOrderOfWorkItems) {
  EXPECT_TRUE(is_defined({atomic(0), atomic(1)}));
  EXPECT_FALSE(is_defined({atomic(0), atomic(3)}));
  EXPECT_FALSE(is_defined({atomic(atomics().size() - 1)}));
  EXPECT_FALSE(is_defined({{Kind::fetch, 0, {at(out, id), at(bins, zero), id}}}));
  EXPECT_TRUE(is_defined({{Kind::fetch, 0, {at(out, id), at(bins, id), id}}}));
  EXPECT_FALSE(is_defined({{Kind::print}}));
  EXPECT_TRUE(is_defined({when(operation("equal", {id, zero}), {{Kind::print}})}));
}

TEST_F(Interpreter, RefusesWhatIsUndefinedInOneWorkItem) {
  EXPECT_TRUE(is_defined({output(large)}));
  EXPECT_FALSE(is_defined({output(at(shared, own))}));
  EXPECT_FALSE(is_defined({output(program_.element(variable))}));
  EXPECT_FALSE(is_defined({when(own, {barrier()})}));
  EXPECT_FALSE(is_defined({when(zero, {{Kind::leave}})}));
  EXPECT_FALSE(is_defined({when(zero, {{Kind::jump}})}));
  EXPECT_FALSE(is_defined({{Kind::loop, 0, {zero, large, constant(1), block({})}, {}, variable}}));
  EXPECT_FALSE(is_defined({assign(at(array, constant(4)), zero)}));
  EXPECT_FALSE(is_defined({{Kind::point, 0, {{Kind::address, 0, {zero}, {}, array}}, {}, pointer}}));
  EXPECT_FALSE(is_defined({output(operation("divide", {large, id}))}));
  EXPECT_FALSE(is_defined({output(operation("shift_left", {id, large}))}));
  EXPECT_FALSE(is_defined({output(operation("product", {large, large}, {&int32}))}));
  EXPECT_FALSE(is_defined({output(operation("product", {constant(4097), constant(4097)}, {&float32}))}));
}

TEST_F(Interpreter, ShowsWhatIsToBeRepaired) {
  Program program = with({assign(at(array, operation("add", {id, large})), id), assign(at(bins, zero), id),
                          output(operation("product", {large, operation("divide", {large, id})}, {&int32}))});
  ASSERT_TRUE(repair(program));
  EXPECT_TRUE(interpret(program));
  const Words words = all_words_of(program);
  EXPECT_TRUE(words.contains("array") && words.contains("product") && words.contains("divide"));
  EXPECT_EQ(program.functions[0].body.children.size(), 2) << "only the race is to be taken out";
}

TEST(Reducer, LeavesOnlyWhatTheFailureNeeds) {
  const Target target = rich_target("opencl");
  for (const std::string needed : {"rotate", "divide", "barrier"}) {
    const auto has_it = [&](const Program& program) { return all_words_of(program).contains(needed); };
    int reduced = 0;
    for (std::uint64_t number = 0; reduced < 3; ++number) {
      if (size_of(number) != Size::small) continue;
      Program program = generate(number, target);
      if (!has_it(program) || program.functions.size() > 1) continue;
      reduce(program, has_it);
      EXPECT_LE(count_statements(program), 1) << source_of(program, target);
      EXPECT_EQ(program.grid.items(), 1) << number;
      EXPECT_EQ(shape_of(program), needed) << source_of(program, target);
      ++reduced;
    }
  }
}

struct alignas(16) Block {
  std::array<char, 16> bytes;
};

void compare_with_host(void* library, std::size_t index, const Program& program, const launch::Launch& made) {
  using Sizes = std::array<unsigned, 3>;
  using Launcher = const char* (*)(void*, void**, const Sizes*, const Sizes*);
  std::vector<std::vector<Block>> blocks;
  const auto hold = [&](const launch::Bytes& bytes) {
    return std::memcpy(blocks.emplace_back(bytes.size() / sizeof(Block) + 1).data(), bytes.data(), bytes.size());
  };
  std::vector<void*> buffers;
  buffers.reserve(made.memories.size());
  for (const launch::Memory& memory : made.memories) {
    buffers.push_back(hold(memory.data.empty() ? launch::Bytes(memory.bytes(), launch::poison_byte) : memory.data));
  }
  std::vector<void*> arguments;
  for (const launch::Argument& argument : made.arguments) {
    const auto* value = std::get_if<launch::Value>(&argument);
    const auto* reference = std::get_if<launch::Reference>(&argument);
    arguments.push_back(value != nullptr ? hold(value->bytes) : static_cast<void*>(&buffers[reference->memory]));
  }
  Sizes groups{};
  Sizes local{};
  std::ranges::copy(program.grid.groups, groups.begin());
  std::ranges::copy(program.grid.local, local.begin());
  const char* printed = reinterpret_cast<Launcher>(dlsym(library, "launch"))(
      dlsym(library, fmt::format("entry_{}", index).c_str()), arguments.data(), &groups, &local);
  EXPECT_EQ(printed, made.printed.value_or("")) << "program " << program.number;
  for (std::size_t place = 0; place < buffers.size(); ++place) {
    const launch::Bytes& result = made.memories[place].result;
    EXPECT_EQ(std::memcmp(buffers[place], result.data(), result.size()), 0)
        << made.memories[place].name << " of program " << program.number;
  }
}

// GPUASSAY_FIRST_PROGRAM chooses others.
TEST(Oracle, AgreesWithTheHostsCompiler) {
  const std::optional<std::uint64_t> first = support::whole_number(support::variable("GPUASSAY_FIRST_PROGRAM"));
  const std::size_t count = first ? 125 : 30;
  const Target target = plain_target("cuda");
  std::vector<Program> programs;
  std::vector<Check> checks;
  std::vector<const Check*> all;
  checks.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    const Program& program = programs.emplace_back(generate(first.value_or(0) + index, target));
    all.push_back(&checks.emplace_back(make_check(program, target)));
  }
  kernel_checks::Source source = write_source(all, target);
  for (std::size_t index = 0; index < count; ++index) {
    source.program.text +=
        fmt::format("extern \"C\" void entry_{}() {{ call({}); }}\n", index, source.entries[index].kernel);
  }
  const ScratchFolder folder;
  const std::string stem = (folder.path() / "programs").string();
  support::write_file(stem + ".cpp", source.program.text);
  const std::string command = fmt::format(
      "{} -std=c++20 -w -shared -fPIC -fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all -include {} "
      "{}.cpp -o {}.so",
      support::shell_quoted(HOST_COMPILER), support::shell_quoted(HOST_SHIM), support::shell_quoted(stem),
      support::shell_quoted(stem));
  ASSERT_EQ(std::system(command.c_str()), 0);  // NOLINT(bugprone-command-processor): it is all quoted.
  const std::unique_ptr<void, int (*)(void*)> library(dlopen((stem + ".so").c_str(), RTLD_NOW), dlclose);
  ASSERT_NE(library, nullptr) << dlerror();
  for (std::size_t index = 0; index < count; ++index) {
    compare_with_host(library.get(), index, programs[index], make_launch(programs[index], target));
  }
}

}  // namespace
}  // namespace gpuassay::generator
