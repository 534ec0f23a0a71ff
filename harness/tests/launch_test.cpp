#include <gmock/gmock.h>

#include "gpuassay/scratch.hpp"
#include "launch/file.hpp"
#include "launch/outputs.hpp"
#include "support/files.hpp"

namespace gpuassay::launch {
namespace {

using testing::ElementsAre;

Bytes bytes_of(const Type& type, const std::vector<Word>& words) {
  Bytes bytes;
  for (const Word word : words) {
    append_word(bytes, word, type.bits / 8);
  }
  return bytes;
}

Launch make_launch() {
  // A NaN with a payload, a negative zero, a denormal, an infinity, and a number that has no short decimals.
  const Bytes floats = bytes_of(float32, {0x7fc00001, 0x80000000, 1, 0xff800000, 0x3eaaaaab});
  Expected sum = exactly(uint16, 0xfffe, 1);
  sum.words = 2;
  return {.program = {Language::opencl, "a \"b\"\n\\ c", "-D'x' \"y\""},
          .kernel = "k",
          .global = {4, 2},
          .local = {2, 1},
          .offset = {0, 5},
          .memories = {{"a \"b\"", &float32, 5, floats, {}, floats, {.ulps = 1}},
                       {"large", &uint64, 100, bytes_of(uint64, std::vector<Word>(100, ~Word{0})), {}, "", {}, {sum}},
                       {"picture", &uint8, 4, "", Image{{2, 1}, 2, true, true}}},
          .arguments = {Value{&uint64, bytes_of(uint64, {~Word{0}})}, Local{8}, Reference{0, 4, 8}, Reference{1},
                        Reference{2}, Sampler{Sampler::Address::mirror, true, true}},
          .printed = "\x1b\n"};
}

TEST(LaunchFile, GivesBackWhatWasWritten) {
  const ScratchFolder folder;
  const std::filesystem::path first = folder.path() / "first.toml";
  const std::filesystem::path second = folder.path() / "second.toml";
  for (const char* source : {"a \"b\"\n\\ c", "'''", "ends in a quote'", "a\r\nb", "\xff", "\nb"}) {
    Launch written = make_launch();
    written.program.text = source;
    write_launch(first, written);
    const Launch read = read_launch(first);
    EXPECT_EQ(read.program.text, source);
    EXPECT_EQ(read.program.options, written.program.options);
    EXPECT_EQ(read.printed, written.printed);
    EXPECT_EQ(read.memories[0].result, written.memories[0].result);
    EXPECT_EQ(read.memories[1].data, written.memories[1].data);
    write_launch(second, read);
    EXPECT_EQ(support::read_file(second), support::read_file(first));
  }
}

TEST(Misses, AreOfElementsSumsGuardsAndPrintedText) {
  const Launch launch = make_launch();
  Outputs outputs = Outputs::unpack(launch, Bytes(launch.bytes(), poison_byte) + "\x1b\n");
  const auto put = [&](std::size_t memory, const Bytes& bytes) {
    outputs.memories[memory].replace(guard_bytes, bytes.size(), bytes);
  };
  put(0, bytes_of(float32, {0x7fc00002, 0x80000000, 2, 0xff800000, 0x3eaaaaac}));
  put(1, launch.memories[1].data);
  EXPECT_TRUE(find_misses(launch, outputs).empty());

  put(0, bytes_of(float32, {0x7f800000, 0x80000000, 2, 0xff7fffff, 0x3eaaaaad}));
  put(1, bytes_of(uint64, {0, 0}));
  outputs.memories[1].back() = 0;
  outputs.printed = "";
  const Misses misses = find_misses(launch, Outputs::unpack(launch, outputs.pack()));
  const auto at = [](std::size_t memory, std::size_t promise) {
    return testing::FieldsAre(memory, promise, testing::_);
  };
  EXPECT_THAT(misses.wrong, ElementsAre(at(0, 0), at(0, 3), at(0, 4), at(1, 0)));
  EXPECT_THAT(misses.strays, ElementsAre(testing::FieldsAre(1, false, 1)));
  EXPECT_EQ(misses.printed, "");
}

}  // namespace
}  // namespace gpuassay::launch
