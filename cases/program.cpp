// Programs: building, binaries and the disk cache.

#include "gpuassay/scratch.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {
namespace {

namespace fs = std::filesystem;

const std::string addition(embedded("addition.cl"));

void expect_adds(const Context& context, const Program& program, int amount) {
  const Array item = context.array(HostArray::of(int32, {100}));
  program.kernel("add")(1, item);
  expect_equal(item, HostArray::of(int32, {100.0L + amount}));
}

Context with_cache(const Device& device, const ScratchFolder& folder) {
  return Context(device, {.cache = {.directory = folder.path() / "cache"}});
}

}  // namespace

GPUASSAY_CASE(program, build_error, Grid()) {
  const auto error = expect_error<BuildError>(
      [&] { context().program("\n\nGA_KERNEL void f(int a) { undeclared_name; }"); }, {"undeclared_name"});
  const std::string message = error.what();
  const std::size_t complaint = message.find("error");
  ASSERT_NE(complaint, std::string::npos) << message;
  const std::string line = message.substr(complaint, message.find('\n', complaint) - complaint);
  EXPECT_EQ(message.find(line, complaint + 1), std::string::npos) << "the log is there twice: " << message;
  expect_adds(context(), context().program(addition), 1);
}

GPUASSAY_CASE(program, flags, Grid()) {
  expect_adds(context(), context().program("#warning only a warning\n" + addition, {.flags = {"-DAMOUNT=(1 + 2)"}}), 3);
}

GPUASSAY_CASE(program, quoted_folder, Grid()) {
  const ScratchFolder folder;
  folder.write("my headers/amount.h", "#define AMOUNT 5\n");
  const std::string flag = "-I\"" + (folder.path() / "my headers").string() + "\"";
  expect_adds(context(), context().program("#include \"amount.h\"\n" + addition, {.flags = {flag}}), 5);
}

GPUASSAY_CASE(program, long_kernel_name, Grid()) {
  const std::string name(300, 'k');
  const Program built = context().program("#define add " + name + "\n" + addition);
  const Array item = upload(HostArray::of(int32, {100}));
  context().load_program(built.binary()).kernel(name)(1, item);
  expect_equal(item, HostArray::of(int32, {101}));
}

GPUASSAY_CASE(program, missing_kernel, Grid()) {
  expect_error<ArgumentError>([&] { context().program(addition).kernel("subtract"); }, {"subtract", "it has add"});
}

GPUASSAY_CASE(program, source_as_saved_on_windows, Grid()) {
  std::string source = "\xEF\xBB\xBF";
  for (const char character : addition) {
    source += character == '\n' ? "\r\n" : std::string(1, character);
  }
  expect_adds(context(), context().program(source), 1);
}

GPUASSAY_CASE(program, binary_round_trip, Grid()) {
  const Program loaded = context().load_program(context().program(addition).binary());
  expect_adds(context(), loaded, 1);
  expect_error<ArgumentError>([&] { loaded.kernel("add")(1, 5); }, {"items", "device array"});
}

GPUASSAY_CASE(program, damaged_binary, Grid()) {
  std::vector<std::byte> binary = context().program(addition).binary();
  expect_error<BuildError>([&] { context().load_program(std::span(binary).first(binary.size() / 2)); },
                           {"not an intact"});
  binary[binary.size() / 2] ^= std::byte{1};
  expect_error<BuildError>([&] { context().load_program(binary); }, {"not an intact"});
}

GPUASSAY_CASE(program, cached, Grid()) {
  const ScratchFolder folder;
  EXPECT_FALSE(with_cache(device(), folder).program(addition).from_cache());
  const Context later = with_cache(device(), folder);
  const Program program = later.program(addition);
  expect_adds(later, program, 1);
  expect_error<ArgumentError>([&] { program.kernel("add")(1, 5); }, {"items", "device array"});
  expect_adds(later, later.program(addition, {.flags = {"-DAMOUNT=3"}}), 3);
}

GPUASSAY_CASE(program, damaged_cache, Grid()) {
  const ScratchFolder folder;
  const Context cached = with_cache(device(), folder);
  cached.program(addition);
  const fs::path entry = fs::directory_iterator(folder.path() / "cache")->path();
  const std::uintmax_t whole = fs::file_size(entry);
  fs::resize_file(entry, whole / 2);
  const Program program = cached.program(addition);
  EXPECT_FALSE(program.from_cache());
  EXPECT_GT(fs::file_size(entry), whole / 2);
  expect_adds(cached, program, 1);
}

GPUASSAY_CASE(program, changed_header, Grid()) {
  const ScratchFolder folder;
  const Context cached = with_cache(device(), folder);
  folder.write("my headers/outer.h", "#include \"inner.h\"\n");
  for (const int amount : {4, 5}) {
    folder.write("my headers/inner.h", "#define AMOUNT " + std::to_string(amount) + "\n");
    const BuildOptions options{.include_dirs = {folder.path() / "my headers"}};
    expect_adds(cached, cached.program("#include \"outer.h\"\n" + addition, options), amount);
  }
}

}  // namespace gpuassay::cases
