#include "kernel_checks/executor.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <numeric>

#include "support/process.hpp"
#include "support/text.hpp"

namespace gpuassay::kernel_checks {
namespace {

/// Takes what the process prints, for as long as it lives.
class Capture {
 public:
  Capture() { redirect(file_); }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { redirect(original_); }

  std::string text() const {
    std::fflush(stdout);
    std::string printed(4 * KiB, '\0');
    printed.resize(std::max<ssize_t>(pread(file_.get(), printed.data(), printed.size(), 0), 0));
    return printed;
  }

 private:
  static void redirect(const support::Descriptor& to) {
    std::fflush(stdout);
    dup2(to.get(), STDOUT_FILENO);
  }

  support::Descriptor original_{dup(STDOUT_FILENO)};
  support::Descriptor file_{memfd_create("printed", MFD_CLOEXEC)};
};

raw::Surface make_surface(raw::Driver& driver, const Image& image) {
  Shape shape{image.extent[2], image.extent[1], image.extent[0], 4};
  if (shape[0] == 1) shape.erase(shape.begin());
  HostArray texels(Dtype::named(std::string(image.channel->name)), shape);
  std::ranges::fill(texels.bytes(), Output::poison);
  return driver.surface(texels, {.channels = 4, .normalized_values = image.is_normalized});
}

std::string describe_miss(const Workload& workload, const Expected& expected, Word actual) {
  const std::string subject = expected.index >= workload.out_words ? "a word past the end of the output"
                              : workload.subject                   ? workload.subject(workload.in, expected.index)
                                                                   : fmt::format("out[{}]", expected.index);
  return subject + " " + expected.describe_miss(actual);
}

Misses compare(const Workload& workload, const std::vector<Word>& out) {
  Misses misses;
  const auto judge = [&](const Expected& expected) {
    const auto words = std::span(out).subspan(expected.index, expected.words);
    const Word actual = std::accumulate(words.begin(), words.end(), Word{0});
    if (expected.admits(actual)) return;
    if (expected.is_promised) {
      misses.wrong.push_back(expected);
      misses.got.push_back(actual);
    }
    std::string& text = expected.is_promised ? misses.message : misses.note;
    if (text.empty()) text = describe_miss(workload, expected, actual);
  };
  std::ranges::for_each(workload.expected, judge);
  for (std::size_t index = workload.out_words; index < out.size(); ++index) {
    judge(exactly(uint64, poison, index));
  }
  if (misses.wrong.size() > 1)
    misses.message += fmt::format("; {} of {} results are wrong", misses.wrong.size(), workload.out_words);
  return misses;
}

}  // namespace

void Misses::add_to(MissTally& tally, const Check& check, const Workload& workload) const {
  if (wrong.empty()) return tally.add_other(message);
  const Comparison comparison(workload.expected.size(), wrong.size(),
                              [&](std::size_t index) { return workload.expected[index].exact; });
  for (std::size_t index = 0; index < wrong.size(); ++index) {
    const Expected& expected = wrong[index];
    const Word actual = got[index];
    const auto describe = [&] {
      if (expected.index >= workload.out_words) return comparison.describe(expected.index, "stray");
      const Type& type = *expected.type;
      const bool is_unwritten = type.bits > 8 && actual == poison;
      // What overflows or underflows is told by what it rounds to.
      const Real rounded = type.is_float() ? type.rounded(expected.exact) : expected.exact;
      const bool is_ordinary = std::isfinite(rounded) && rounded != 0;
      WrongElement element = comparison.describe(expected.index, is_ordinary ? expected.exact : rounded,
                                                 typed(type, actual), is_unwritten);
      if (!check.body.empty()) element.traits["code"] = support::first_line(check.body, MissTally::example_bytes);
      if (workload.add_traits) workload.add_traits(workload.in, expected.index, element);
      return element;
    };
    tally.add(describe, [&] { return describe_miss(workload, expected, actual); });
  }
}

void Misses::keep_only(const std::string& example, const Workload& workload) {
  const auto is_it = [&](const std::string& text) {
    return support::first_line(text, MissTally::example_bytes) == example;
  };
  if (wrong.empty() && is_it(message)) return;
  Misses kept;
  for (std::size_t index = 0; index < wrong.size() && kept.wrong.empty(); ++index) {
    std::string text = describe_miss(workload, wrong[index], got[index]);
    if (is_it(text)) kept = {{wrong[index]}, {got[index]}, std::move(text)};
  }
  *this = std::move(kept);
}

Misses execute(raw::Driver& driver, const raw::Object& program, const Source::Entry& entry, const Check& check,
               const Workload& workload) {
  std::vector<Word> out(workload.out_words + guard_words, poison);
  const auto upload = [&](const std::vector<Word>& words) {
    raw::Object buffer = driver.allocate(words.size() * sizeof(Word));
    driver.write(buffer, 0, std::as_bytes(std::span(words)));
    return raw::Argument::handle(buffer);
  };
  raw::Arguments arguments{upload(workload.in), upload(out)};
  const raw::Surface surface = check.image ? make_surface(driver, *check.image) : raw::Surface();
  if (check.image) arguments.push_back(surface.argument);
  if (entry.choice) arguments.push_back(raw::Argument::value(*entry.choice));

  std::optional<Capture> capture;
  if (workload.printed) capture.emplace();
  driver.launch(program, entry.kernel, workload.global, workload.local, arguments);
  if (capture && capture->text() != workload.printed) {
    const auto quoted = [](const std::string& text) { return support::replaced(text, "\n", "\\n"); };
    return {.message = fmt::format("{} prints \"{}\", expected \"{}\"", check.body, quoted(capture->text()),
                                   quoted(workload.printed.value_or("")))};
  }
  capture.reset();

  driver.read(arguments[1].owner, 0, std::as_writable_bytes(std::span(out)));
  if (check.image) {
    const std::size_t size = check.image->channel->bits / 8;
    std::vector<std::byte> texels(size * check.image->values());
    surface.read(texels);
    for (std::size_t index = 0; index < check.image->values(); ++index) {
      std::memcpy(&out[index], &texels[size * index], size);
    }
  }
  return compare(workload, out);
}

}  // namespace gpuassay::kernel_checks
