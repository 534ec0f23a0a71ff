// The generator of PTX, its interpreter and its reducer. Only a card can hold the interpreter to the hardware, so these
// values are worked out from the manual.

#include <gtest/gtest.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>

#include "ptx/program.hpp"

namespace gpuassay::ptx {
namespace {

constexpr int newest = 90;

/// What a thread leaves in %r0.
std::optional<std::uint32_t> result_of(const std::string& body, std::size_t thread = 0) {
  return interpret(parse_body(body + "\nst.global.u32 [%out+0], %r0;")).value_or(Outputs()).at(thread);
}

bool is_defined(const std::string& body) {
  return interpret(parse_body(body)).has_value();
}

TEST(Interpreter, GivesTheManualsResults) {
  const std::vector<std::pair<std::string, std::uint32_t>> rows{
      {"add.sat.s32 %r0, 0x7fffffff, 1;", 0x7fffffff},
      {"sub.sat.s32 %r0, 0x80000000, 1;", 0x80000000},
      {"mul.hi.s32 %r0, 0xffffffff, 2;", 0xffffffff},
      {"mul.hi.u32 %r0, 0xffffffff, 2;", 1},
      {"mul24.hi.s32 %r0, 0xff800000, 4;", 0xfffffe00},
      {"sad.s32 %r0, 0xffffffff, 2, 10;", 13},
      {"shr.s32 %r0, 0x80000000, 70;", 0xffffffff},
      {"shl.b32 %r0, 1, 32;", 0},
      {"shf.l.wrap.b32 %r0, 0x80000000, 1, 33;", 3},
      {"shf.r.clamp.b32 %r0, 5, 6, 33;", 6},
      {"bfe.s32 %r0, 0x80000000, 28, 8;", 0xfffffff8},
      {"bfe.u32 %r0, 0x12345678, 8, 12;", 0x456},
      {"bfi.b32 %r0, 255, 0, 28, 8;", 0xf0000000},
      {"bfind.s32 %r0, 0xfffffff0;", 3},
      {"bfind.shiftamt.u32 %r0, 1;", 31},
      {"fns.b32 %r0, 0xaaaaaaaa, 2, 0xffffffff;", 1},
      {"bmsk.wrap.b32 %r0, 1, 2;", 6},
      {"bmsk.clamp.b32 %r0, 4, 32;", 0xfffffff0},
      {"szext.wrap.s32 %r0, 12, 36;", 0xfffffffc},
      {"lop3.b32 %r0, 240, 204, 170, 26;", 26},
      {"prmt.b32 %r0, 0x83828180, 0x7060504, 0xc841;", 0x00ff0481},
      {"prmt.b32.b4e %r0, 0x3020100, 0x7060504, 1;", 0x06070001},
      {"dp4a.s32.u32 %r0, 0x2ff, 0x3ff, 0x3e8;", 1000 - 255 + 6},
      {"dp2a.hi.u32.s32 %r0, 0x20003, 0xff050000, 0;", 13},
      {"cvt.pack.sat.u8.s32.b32 %r0, 0x12c, 0xffffffff, 7;", 0x7ff00},
      {"cvt.rmi.s32.f32 %r0, 0fBF000000;", 0xffffffff},
      {"cvt.rzi.s8.f32 %r0, 0fC7000000;", 0xffffff80},
      {"mov.b32 %r1, 0xff01;\nvadd4.u32.u32.u32.sat %r0, %r1, %r1, %r1;", 0xff02},
      {"add.cc.u32 %r1, 0xffffffff, 1;\naddc.u32 %r0, 2, 3;", 6},
      {"sub.cc.u64 %d1, 0, 1;\nsubc.cc.u32 %r1, 5, 5;\nsubc.u32 %r0, 0, 0;", 0xffffffff},
      {"mad.hi.cc.u32 %r1, 0xffffffff, 0xffffffff, 2;\naddc.u32 %r0, 0, 0;", 1},
      {"neg.s16 %h0, 0x8000;\ncvt.s32.s16 %r0, %h0;", 0xffff8000}};
  for (const auto& [body, expected] : rows) {
    EXPECT_EQ(result_of(body), expected) << body;
  }
}

TEST(Interpreter, SeesAcrossAWarp) {
  const std::string lane = "mov.u32 %r1, %tid.x;\n";
  EXPECT_EQ(result_of(lane + "shfl.sync.down.b32 %r0, %r1, 3, 0x181f, 0xffffffff;", 36), 39);
  EXPECT_EQ(result_of(lane + "shfl.sync.down.b32 %r0, %r1, 3, 0x181f, 0xffffffff;", 37), 37);
  EXPECT_EQ(result_of(lane + "redux.sync.add.u32 %r0, %r1, 0xffffffff;"), 496);
  EXPECT_EQ(result_of(lane + "setp.lt.u32 %p0, %r1, 4;\nvote.sync.ballot.b32 %r0, !%p0, 0xffffffff;"), 0xfffffff0);
}

TEST(Interpreter, LetsEachThreadTakeItsOwnPath) {
  const std::string sum_below_lane = R"(
    mov.u32 %r1, %laneid;
    mov.b32 %r0, 0;
  L0:
    setp.eq.u32 %p0, %r1, 0;
    @%p0 bra L1;
    sub.u32 %r1, %r1, 1;
    add.u32 %r0, %r0, %r1;
    bra L0;
  L1:)";
  EXPECT_EQ(result_of(sum_below_lane, 0), 0);
  EXPECT_EQ(result_of(sum_below_lane, 5), 10);
  EXPECT_EQ(result_of(sum_below_lane + "\nredux.sync.max.u32 %r0, %r0, 0xffffffff;"), 465);
}

TEST(Interpreter, ExpectsNothingOfWhatTheManualLeavesOpen) {
  for (const char* body : {"div.u32 %r1, 1, 0;\nadd.u32 %r0, %r1, 1;", "rem.s32 %r0, 0xfffffff9, 2;",
                           "mul24.lo.u32 %r0, 0x1000000, 1;", "sub.rn.f32 %r0, 0f7F800000, 0f7F800000;",
                           "add.u16 %h0, 0xffff, 1;\nshr.u16 %h1, %h0, 1;\ncvt.u32.u16 %r0, %h1;"}) {
    EXPECT_EQ(result_of(body), std::nullopt) << body;
  }
}

TEST(Interpreter, RefusesWhatIsUndefined) {
  const std::string some = "mov.u32 %r9, %laneid;\nsetp.lt.u32 %p0, %r9, 4;\n";
  const std::string none = "setp.lt.u32 %p0, 1, 0;\n";
  EXPECT_TRUE(is_defined(some + "@%p0 bra L0;\nL0:"));
  for (const std::string& body : std::vector<std::string>{
           "add.u32 %r0, %r1, 1;", "addc.u32 %r0, 1, 1;", "sub.cc.u32 %r0, 1, 2;\naddc.u32 %r0, 1, 1;",
           "fns.b32 %r0, 1, 32, 1;", "bfe.u32 %r0, 1, 0x100, 1;", "ld.global.u64 %d0, [%in+4];", "L0:\nbra L0;",
           none + "@%p0 bra L0;", none + "@%p0 bra L0;\nmov.b32 %r0, 1;\nL0:\nnot.b32 %r1, %r0;",
           some + "@%p0 ret;\nvote.sync.any.pred %p1, %p0, 0xffffffff;",
           "div.u32 %r0, 1, 0;\nsetp.eq.u32 %p0, %r0, 0;\n@%p0 ret;"}) {
    EXPECT_FALSE(is_defined(body)) << body;
  }
}

TEST(Text, RefusesALineThatItCannotRead) {
  EXPECT_THROW(parse_body("add.u32 %r0, %d1, 1;"), std::logic_error);
  EXPECT_THROW(parse_body("sin.approx.f32 %r0, %r1;"), std::logic_error);
}

TEST(Generator, MakesProgramsThatReadBackAndVary) {
  std::set<std::string> words;
  for (Word number = 0; number < 300; ++number) {
    const Program program = generate(number, newest);
    ASSERT_EQ(parse_body(format_body(program)), program) << number;
    std::istringstream shape(shape_of(program));
    words.insert(std::istream_iterator<std::string>(shape), {});
  }
  EXPECT_EQ(generate(7, newest), generate(7, newest));
  EXPECT_GT(words.size(), computing_words().size() * 3 / 4);
  for (const char* word : {"loop", "branch", "guard", "return", "uniform", "special", "addc.32", "shfl.32"}) {
    EXPECT_TRUE(words.contains(word)) << word;
  }
}

TEST(Generator, KeepsToTheDevicesInstructions) {
  for (Word number = 0; number < 100; ++number) {
    EXPECT_LE(architecture_of(generate(number, 52)), 52);
  }
  EXPECT_TRUE(apply_each("redux.32", 75).empty());
}

TEST(Generator, LeavesOutWhatIsAvoided) {
  const auto count = [](const std::vector<std::string>& avoided) {
    std::size_t programs = 0;
    for (Word number = 0; number < 60; ++number) {
      programs += format_body(generate(number, newest, avoided)).find(" xor.b32") != std::string::npos ? 1 : 0;
    }
    return programs;
  };
  EXPECT_GT(count({"xor.32 past-end"}), 0);
  EXPECT_EQ(count({"xor.32"}), 0);
  EXPECT_EQ(shape_of(parse_body("@%p0 shl.b64 %d0, 1, 64;\nshl.b32 %r0, 1, 31;")), "guard past-end shl.32 shl.64");
}

// The planted bug is an assembler's that forgets the saturation of a sum.
TEST(Reducer, LeavesOnlyWhatABugNeeds) {
  const auto fails = [](const Program& program) {
    EXPECT_TRUE(interpret(program));
    Program miscompiled = program;
    for (Instruction& instruction : miscompiled) {
      if (instruction.form->name == "add.sat.s32") instruction.form = &form_named("add.s32");
    }
    return miscompiled != program && interpret(miscompiled) != interpret(program);
  };
  std::size_t found = 0;
  std::size_t bare = 0;
  for (Word number = 0; found < 10; ++number) {
    Program program = generate(number, newest);
    if (!fails(program)) continue;
    reduce(program, fails);
    EXPECT_TRUE(fails(program));
    ++found;
    bare += shape_of(program) == "add.sat.32" && program.size() <= 5 ? 1 : 0;
  }
  EXPECT_GE(bare, 9);
}

}  // namespace
}  // namespace gpuassay::ptx
