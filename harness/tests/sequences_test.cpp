// The model behind generated sequences of calls. No driver is loaded.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <optional>

#include "opencl_calls/dialect.hpp"
#include "opencl_calls/rows.hpp"
#include "sequences/printer.hpp"
#include "sequences/reducer.hpp"

namespace gpuassay::opencl_calls {
namespace {

const Setting large{3 * GiB};

std::unique_ptr<Dialect> able_device() {
  Target target{.version = "3.0",
                .is_full_profile = true,
                .builds_kernels = true,
                .links = true,
                .has_out_of_order_queues = true,
                .has_svm = true,
                .has_fine_svm = true,
                .parts = 4,
                .base_alignment = 128,
                .max_allocation_bytes = 4 * GiB,
                .max_group_size = 256};
  for (const ImageType& type : image_types()) {
    for (const ImageFormat& format : image_formats()) {
      target.images.insert(fmt::format("{} {}", type.name, format.name));
    }
  }
  return make_dialect(target);
}

std::set<std::string> functions_of(const Script& script) {
  std::set<std::string> names;
  for (const Block& block : script.blocks) {
    for (const Step& step : block.steps) {
      if (const auto* call = std::get_if<Call>(&step.action)) names.insert(call->function);
    }
  }
  return names;
}

TEST(Contents, AgreeWithAnArrayOfBytes) {
  constexpr Word size = 200;
  Dice dice(1);
  Contents contents;
  std::vector<std::optional<std::uint8_t>> bytes(size);
  for (int change = 0; change < 3000; ++change) {
    const Box box{dice.below(60), 1 + dice.below(9), 1 + dice.below(3), 1 + dice.below(2), 10, 35};
    const Piece piece{.start = dice.below(1000), .period = dice.below(4)};
    const Box from = box.packed_at(140);
    const Word kind = dice.below(3);
    if (kind == 0) contents.fill(box, piece);
    if (kind == 1) contents.copy(from, contents, box, "copy", 3);
    if (kind == 2) contents.forget(box.offset, box.width);
    for (Word index = 0; index < box.width * box.rows * box.slices; ++index) {
      std::optional<std::uint8_t>& byte = bytes[box.row(index / box.width) + index % box.width];
      if (kind == 0) byte = piece[index % box.width];
      if (kind == 1) bytes[from.offset + index] = byte ? std::optional<std::uint8_t>(*byte + 3) : std::nullopt;
      if (kind == 2 && index < box.width) byte.reset();
    }
    const Word start = dice.below(size);
    std::vector<std::optional<std::uint8_t>> read(size - start);
    for (const auto& [offset, part] : contents.read(start, read.size())) {
      for (Word index = 0; index < part.bytes; ++index) {
        read.at(offset + index) = part[index];
      }
    }
    ASSERT_TRUE(std::equal(read.begin(), read.end(), bytes.begin() + start)) << "after change " << change;
  }
}

TEST(Sequences, TheTextOfTheirMovesGivesTheSameCalls) {
  const auto device = able_device();
  for (Word number = 0; number < 60; ++number) {
    const Lowered drawn = device->generate(number, large);
    const Lowered again = device->lower(parse_sequence(format_sequence(drawn.sequence)), large);
    ASSERT_EQ(format_sequence(again.sequence), format_sequence(drawn.sequence));
    ASSERT_EQ(list_calls(again.script), list_calls(drawn.script));
  }
}

TEST(Sequences, MakeEveryCallThatTheExecutorHas) {
  std::set<std::string> made;
  for (Word number = 0; number < 500; ++number) {
    made.merge(functions_of(able_device()->generate(number, large).script));
  }
  std::set<std::string> known;
  for (const auto& [name, function] : api().functions) {
    known.insert(name);
  }
  EXPECT_EQ(made, known);
}

TEST(Sequences, KeepToWhatADeviceHas) {
  const auto least = make_dialect({.version = "1.2", .base_alignment = 128, .max_allocation_bytes = MiB});
  for (Word number = 0; number < 100; ++number) {
    for (const std::string& name : functions_of(least->generate(number, {}).script)) {
      for (const char* lacked : {"SVM", "Image", "Sampler", "Program", "Kernel", "WithProperties", "SubDevices"}) {
        EXPECT_EQ(name.find(lacked), std::string::npos) << name;
      }
    }
  }
}

TEST(Sequences, AnAvoidedMoveIsLeftOutAndItsNeighboursAreNot) {
  const Sequence moves = parse_sequence(
      "1 clCreateContext\n2 clCreateCommandQueue\n3 clCreateBuffer\n4 clCreateSubBuffer\n"
      "5 clEnqueueFillBuffer\n6 clEnqueueFillBuffer memory=buffer4\n7 clEnqueueReadBuffer memory=buffer4\n");
  Setting setting;
  setting.avoided = {split_words("clEnqueueFillBuffer clCreateSubBuffer")};
  Sequence expected = moves;
  expected.moves.erase(expected.moves.begin() + 5);
  EXPECT_EQ(format_sequence(able_device()->lower(moves, setting).sequence), format_sequence(expected));
}

TEST(Sequences, ACommandWaitsForItsRivalOnAnotherQueueAndReadersDoNotWaitForEachOther) {
  const std::string calls = list_calls(
      able_device()
          ->lower(parse_sequence("1 clCreateContext\n2 clCreateCommandQueue\n3 clCreateCommandQueue\n4 clCreateBuffer\n"
                                 "5 clEnqueueReadBuffer event\n6 clEnqueueReadBuffer queue=queue3\n"
                                 "7 clEnqueueWriteBuffer queue=queue3\n"),
                  large)
          .script);
  EXPECT_NE(
      calls.find("host6 + 32, 0, NULL, NULL);\nclFlush(queue2);\n"
                 "clEnqueueWriteBuffer(queue3, buffer4, CL_FALSE, 0, 1024, host7, 1, (cl_event[]){event5}, NULL)"),
      std::string::npos)
      << calls;
}

TEST(Sequences, NothingWaitsOrIsReleasedWhileAUserEventIsUnset) {
  const std::string start = "1 clCreateContext\n2 clCreateCommandQueue\n3 clCreateBuffer\n4 clCreateUserEvent\n";
  const Sequence moves = parse_sequence(start + "5 clFinish\n6 clFlush\n7 release\n8 clEnqueueReadBuffer blocking\n");
  EXPECT_EQ(format_sequence(able_device()->lower(moves, large).sequence), start + "8 clEnqueueReadBuffer\n");
}

TEST(Sequences, TheReducerLeavesOnlyWhatAFailureNeeds) {
  const auto device = able_device();
  const auto fails = [&](const Sequence& moves) {
    return functions_of(device->lower(moves, large).script).contains("clEnqueueFillImage");
  };
  Word number = 0;
  while (!fails(device->generate(number, large).sequence)) {
    ++number;
  }
  Sequence sequence = device->generate(number, large).sequence;
  reduce(
      sequence, [&](const Sequence& moves) { return device->lower(moves, large).sequence; }, fails);
  EXPECT_EQ(device->lower(sequence, large).shape,
            split_words("clCreateContext clCreateCommandQueue clCreateImage clEnqueueFillImage"));
  EXPECT_EQ(sequence.moves.size(), 4);
}

TEST(Sequences, TheirProgramsAreValidC) {
  for (Word number = 0; number < 24; ++number) {
    const Frame frame{embedded("frame.c.in"), "a \"name\" */\\", {"a remark\nof two lines \\"}};
    const std::string text = write_program(able_device()->generate(number, large).script, frame);
    // NOLINTNEXTLINE(bugprone-command-processor): the command is fixed.
    FILE* const compiler = popen(HOST_COMPILER " -x c -fsyntax-only -Werror -", "w");
    std::fputs(text.c_str(), compiler);
    ASSERT_EQ(pclose(compiler), 0) << number;
  }
}

}  // namespace
}  // namespace gpuassay::opencl_calls
