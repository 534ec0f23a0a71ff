#include <dlfcn.h>
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <set>

#include "generator/operations.hpp"
#include "generator/reducer.hpp"
#include "gpuassay/scratch.hpp"
#include "kernel_checks/program.hpp"
#include "support/files.hpp"
#include "support/host.hpp"
#include "support/text.hpp"

namespace gpuassay::generator {
namespace {

using kernel_checks::Check;
using kernel_checks::Target;

Target target_for(const char* api) {
  Target target;
  target.device.api = api;
  return target;
}

TEST(Generator, GivesEachNumberTheSameProgramEverywhere) {
  std::string all;
  for (std::uint64_t number = 0; number < 100; ++number) {
    const Program program = generate(number);
    const Check check = make_check(program, target_for("opencl"));
    all += check.declarations + check.frame + std::to_string(program.in.back());
  }
  EXPECT_EQ(Inputs(0, all).word(), 17088742635728221138U)
      << "the programs that reports name by their numbers have changed";
}

TEST(Generator, UsesEveryOperationAndKindOfNode) {
  std::set<Word> used;
  std::set<Kind> kinds;
  for (std::uint64_t number = 0; number < 200; ++number) {
    const Program program = generate(number);
    walk(program.body, [&](const Node& node) {
      kinds.insert(node.kind);
      if (node.kind == Kind::operation) used.insert(node.value);
    });
  }
  EXPECT_EQ(used.size(), operations().size());
  EXPECT_EQ(kinds.size(), index_of(Kind::barrier) + 1);
}

TEST(Interpreter, RefusesWhatIsUndefined) {
  const auto is_defined = [](std::vector<Node> statements) {
    Program program{.body = {Kind::block, 0, std::move(statements)}, .group_size = 2, .items = 2};
    program.types.fill(&kernel_checks::uint32);
    program.in.resize(2 * in_words);
    return interpret(program).has_value();
  };
  const Node id{Kind::query, index_of(Query::kept_id)};
  const Node zero{Kind::constant};
  const Node large{Kind::constant, 1000};
  const Node nothing{Kind::block};
  const Node barrier{Kind::barrier};
  const Node write{Kind::assign, index_of(Name::m), {id, id}};
  const auto output = [](Node value) { return Node{Kind::output, 0, {std::move(value)}}; };
  const Node read = output({Kind::variable, index_of(Name::m), {zero}});
  EXPECT_TRUE(is_defined({write, barrier, read, barrier, write}));
  EXPECT_FALSE(is_defined({write, read}));
  EXPECT_FALSE(is_defined({write, barrier, read, write}));
  EXPECT_FALSE(is_defined({read}));
  EXPECT_FALSE(is_defined({{Kind::branch, 0, {id, {Kind::block, 0, {barrier}}, nothing}}}));
  EXPECT_FALSE(is_defined({{Kind::branch, 0, {zero, {Kind::block, 0, {{Kind::leave}}}, nothing}}}));
  EXPECT_FALSE(is_defined({{Kind::loop, 0, {large, nothing}}}));
  EXPECT_FALSE(is_defined({output({Kind::variable, index_of(Name::p), {large}})}));
  EXPECT_FALSE(is_defined({output({Kind::operation, find_operation("divide"), {large, id}})}));
  EXPECT_FALSE(is_defined({output({Kind::operation, find_operation("shift_left"), {id, large}})}));
}

TEST(Reducer, LeavesOnlyWhatTheFailureNeeds) {
  const auto rotates = [](const Program& program) {
    return make_check(program, {}).frame.find(") % ") != std::string::npos &&
           shape_of(program).find("rotate") != std::string::npos;
  };
  int reduced = 0;
  for (std::uint64_t number = 0; number < 100; number += 2) {
    Program program = generate(number);
    if (!rotates(program)) continue;
    reduce(program, rotates);
    EXPECT_EQ(shape_of(program), "rotate") << number;
    EXPECT_EQ(program.body.children.size(), 1) << number;
    ++reduced;
  }
  EXPECT_GT(reduced, 2);
}

void compare_with_host(std::uint64_t first, std::uint64_t count) {
  const Target target = target_for("cuda");
  std::vector<Program> programs;
  std::vector<Check> checks;
  std::vector<const Check*> all;
  checks.reserve(count);
  for (std::uint64_t number = first; number < first + count; ++number) {
    all.push_back(&checks.emplace_back(make_check(programs.emplace_back(generate(number)), target)));
  }
  const kernel_checks::Source source = write_source(all, target);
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
  const auto launch =
      reinterpret_cast<void (*)(void*, const Word*, Word*, unsigned, unsigned)>(dlsym(library.get(), "launch"));
  for (std::size_t index = 0; index < count; ++index) {
    const Program& program = programs[index];
    const std::size_t size = std::max<std::size_t>(program.group_size, 1);
    std::vector<Word> out(program.items * out_words, kernel_checks::poison);
    launch(dlsym(library.get(), source.entries[index].kernel.c_str()), program.in.data(), out.data(),
           program.items / size, size);
    EXPECT_TRUE(out == interpret(program)) << "program " << program.number << ":\n" << checks[index].frame;
  }
}

// GPUASSAY_FIRST_PROGRAM chooses others.
TEST(Interpreter, AgreesWithTheHostsCompiler) {
  const std::optional<std::uint64_t> first = support::whole_number(support::variable("GPUASSAY_FIRST_PROGRAM"));
  compare_with_host(first.value_or(0), first ? 250 : 40);
}

}  // namespace
}  // namespace gpuassay::generator
