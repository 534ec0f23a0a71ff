#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "launch/includes.hpp"
#include "launch/read_memory.hpp"
#include "support/errors.hpp"
#include "support/patterns.hpp"
#include "support/text.hpp"
#include "support/toml_text.hpp"

namespace gpuassay::launch {
namespace {

constexpr std::size_t most_memories = 1024;
constexpr std::size_t most_local_bytes = GiB;

Program read_program(const Entry& root) {
  Program program{.options = root["options"].text_or_none()};
  if (root["language"]) program.language = static_cast<Language>(root["language"].choice(language_names));
  const Entry source = root["source"];
  if (source.is_table()) {
    source.allow({"file"});
    if (size_of_file(source["file"]) > largest_program)
      source["file"].refuse("is over the limit of " + format_bytes(largest_program));
    program.text = contents_of_file(source["file"]);
  } else if (source && !program.is_text()) {
    source.refuse("is binary, so give it as { file = \"NAME\" }");
  } else {
    program.text = source.text();
  }
  if (program.text.empty()) source.refuse("is empty");
  if (!program.is_text()) return program;
  if (program.text.find('\0') != std::string::npos) source.refuse("is UTF-16 or not text at all; save it as UTF-8");
  if (program.text.starts_with("\xEF\xBB\xBF")) program.text.erase(0, 3);
  if (!program.is_source()) return program;
  try {
    const std::filesystem::path beside = source.is_table() ? source["file"].path().parent_path() : root.folder();
    program.text = with_includes(program.text, {beside, root.folder()}, largest_file);
  } catch (const std::length_error&) {
    source.refuse("is over the limit of " + format_bytes(largest_file) + ", with its headers");
  }
  return program;
}

void read_grid(const Entry& root, Launch& launch) {
  launch.global = read_extent(root["global"], 1);
  const bool is_opencl = launch.program.api() == "opencl";
  const bool is_any = is_opencl && root["local"].is_text() && root["local"].text() == "any";
  if (root["local"]) launch.local = is_any ? any_group : read_extent(root["local"], 1);
  if (root["offset"]) launch.offset = read_extent(root["offset"], 0);
  for (const auto& [key, extent] : {std::pair("local", is_any ? Extent() : launch.local), {"offset", launch.offset}}) {
    if (!extent.empty() && extent.size() != launch.global.size())
      root[key].refuse("must have as many numbers as global");
  }
  if (root["cluster"]) launch.cluster = read_extent(root["cluster"], 1);
  launch.is_cooperative = root["cooperative"].flag();
  for (const char* key : {"cluster", "cooperative"}) {
    if (root[key] && launch.program.api() != "cuda") root[key].refuse("is only for CUDA");
  }
  if (root["offset"] && !is_opencl) root["offset"].refuse("is only for OpenCL");
  for (const char* bound : {"reqd_work_group_size", "__launch_bounds__", ".reqntid", ".maxntid"}) {
    if (!root["local"] && launch.program.is_text() && launch.program.text.find(bound) != std::string::npos)
      root["local"].refuse(fmt::format("is missing, and the source has {}", bound));
  }
  // Later versions of OpenCL C may have a smaller group at the end.
  if (is_any || (is_opencl && support::matches("*-cl-std=CL[23]*", launch.program.options))) return;
  for (std::size_t axis = 0; axis < launch.local.size(); ++axis) {
    if (launch.global[axis] % launch.local[axis] != 0)
      root["local"].refuse("must divide global, which counts work-items");
  }
}

Reference read_reference(const Entry& entry, const Launch& launch) {
  const bool is_image = static_cast<bool>(entry["image"]);
  is_image ? entry.allow({"image"}) : entry.allow({"buffer", "offset", "bytes", "at"});
  const Entry name = entry[is_image ? "image" : "buffer"];
  const auto memory = std::ranges::find(launch.memories, name.text(), &Memory::name);
  if (memory == launch.memories.end() || memory->image.has_value() != is_image)
    name.refuse(fmt::format("needs a table [{}s.{}]", is_image ? "image" : "buffer", name.text()));
  Reference reference{static_cast<std::size_t>(memory - launch.memories.begin())};
  if (entry["offset"]) reference.offset = entry["offset"].whole(0, memory->bytes() - 1);
  if (entry["bytes"]) reference.bytes = entry["bytes"].whole(1, memory->bytes() - reference.offset);
  return reference;
}

Pointers read_pointers(const Entry& holder, std::size_t bytes, const Launch& launch) {
  Pointers pointers;
  for (const Entry& pointer : holder["pointers"].items()) {
    if (launch.program.api() != "cuda") pointer.refuse("is only for CUDA");
    if (bytes < sizeof(Word) || pointer["image"]) pointer.refuse("must be a buffer, in 8 bytes or more");
    pointers[pointer["at"].whole(0, bytes - sizeof(Word))] = read_reference(pointer, launch);
  }
  return pointers;
}

Sampler read_sampler(const Entry& entry, const Launch& launch) {
  constexpr auto filters = std::to_array<std::string_view>({"nearest", "linear"});
  entry.allow({"address", "filter", "normalized"});
  Sampler sampler{.is_linear = entry["filter"] && entry["filter"].choice(filters) == 1,
                  .is_normalized = entry["normalized"].flag()};
  if (entry["address"]) sampler.address = static_cast<Sampler::Address>(entry["address"].choice(address_names));
  if (sampler.address >= Sampler::Address::wrap && !sampler.is_normalized)
    entry["address"].refuse("needs normalized = true");
  const auto* before = launch.arguments.empty() ? nullptr : std::get_if<Reference>(&launch.arguments.back());
  if (launch.program.api() != "opencl" && (before == nullptr || !launch.memories[before->memory].image))
    entry.refuse("must follow its image, since CUDA makes one texture of the two");
  return sampler;
}

Argument read_argument(const Entry& entry, const Launch& launch) {
  std::vector<std::string> keys = entry.is_table() ? entry.keys() : std::vector<std::string>();
  if (!keys.empty() && (entry["buffer"] || entry["image"])) return read_reference(entry, launch);
  std::erase(keys, "pointers");
  const std::string key = keys.size() == 1 ? keys[0] : "";
  if (key == "sampler") return read_sampler(entry[key], launch);
  if (key == "local" && launch.program.language == Language::portable)
    entry.refuse("is local memory, which the two APIs pass in different ways; declare it in the kernel");
  if (key == "local") return Local{entry[key].whole(1, most_local_bytes)};
  Value value{type_named(key), ""};
  if (value.type == nullptr) {
    entry.refuse(R"(must be like { int32 = 7 }, { float32 = [1, 2] }, { buffer = "NAME" }, { image = "NAME" }, )"
                 R"({ sampler = {} } or { local = BYTES })");
  }
  for (const Entry& item : entry[key].items()) {
    append_word(value.bytes, item.word(*value.type), value.type->bits / 8);
  }
  if (value.bytes.empty()) entry.refuse("is empty");
  value.pointers = read_pointers(entry, value.bytes.size(), launch);
  return value;
}

// In the order of their lines, so that a launch that is written and read again has the same outputs.
void read_memories(const Entry& root, Depth depth, Launch& launch) {
  std::multimap<std::size_t, std::pair<std::string_view, std::string>> by_line;
  for (const std::string_view kind : {"buffers", "images"}) {
    for (const std::string& name : root[kind].keys()) {
      by_line.emplace(root[kind][name].line(), std::pair(kind, name));
    }
  }
  for (const auto& [line, place] : by_line) {
    const auto& [kind, name] = place;
    const Entry entry = root[kind][name];
    if (launch.memories.size() == most_memories) entry.refuse(fmt::format("is one more than {}", most_memories));
    if (std::ranges::count(launch.memories, name, &Memory::name) > 0)
      entry.refuse("is the name of both a buffer and an image");
    const std::size_t room = most_memory - std::min(launch.bytes(), most_memory);
    launch.memories.push_back(read_memory(name, entry, kind == "images", room, depth));
  }
  for (Memory& memory : launch.memories) {
    if (memory.image && memory.image->is_array && launch.program.api() != "opencl")
      root["images"][memory.name]["array"].refuse("is only for OpenCL");
    if (memory.image) continue;
    const Entry entry = root["buffers"][memory.name];
    memory.pointers = read_pointers(entry, memory.bytes(), launch);
    memory.is_global = entry["global"].flag();
    if (memory.is_global && launch.program.api() != "cuda") entry["global"].refuse("is only for CUDA");
  }
}

// What no argument reaches would keep its data, and a launch that expects nothing would always pass.
void require_checks(const Entry& root, Launch& launch) {
  std::set<std::size_t> passed;
  for (const Reference* reference : launch.references()) {
    passed.insert(reference->memory);
  }
  bool checks = launch.printed.has_value();
  for (std::size_t place = 0; place < launch.memories.size(); ++place) {
    const Memory& memory = launch.memories[place];
    const Entry entry = root[memory.image ? "images" : "buffers"][memory.name];
    if (!passed.contains(place) && !memory.is_global) entry.refuse("is in none of the arguments");
    checks |= entry["expect"] || !memory.allowed.empty();
  }
  if (!checks && !root["unchecked"].flag())
    root.refuse("checks nothing; give a buffer its expect, or say unchecked = true if it only has to run");
}

Launch read_document(const Entry& root, Depth depth) {
  if (root["format"] && root["format"].whole(1, INT32_MAX) > file_format)
    root["format"].refuse(fmt::format("is newer than {}, which this gpuassay reads", file_format));
  root.allow({"format", "language", "source", "options", "kernel", "global", "local", "offset", "arguments", "buffers",
              "images", "prints", "prints_like", "needs", "rule", "unchecked", "cluster", "cooperative"});
  Launch launch{.program = read_program(root), .kernel = root["kernel"].text(), .rule = root["rule"].text_or_none()};
  read_grid(root, launch);
  read_memories(root, depth, launch);
  for (const Entry& entry : root["arguments"].items()) {
    launch.arguments.push_back(read_argument(entry, launch));
  }
  for (const Entry& entry : root["needs"].items()) {
    launch.features.push_back(entry.text());
  }
  if (root["prints"] && root["prints_like"]) root["prints_like"].refuse("cannot stand beside prints");
  launch.is_print_free = static_cast<bool>(root["prints_like"]);
  if (const Entry text = root[launch.is_print_free ? "prints_like" : "prints"]) launch.printed = text.text();
  require_checks(root, launch);
  return launch;
}

}  // namespace

Launch read_launch(const std::filesystem::path& file, Depth depth) {
  const std::string text = support::read_toml_text(file, largest_file);
  try {
    const toml::table document = toml::parse(text);
    return read_document({file, document}, depth);
  } catch (const toml::parse_error& error) {
    throw support::UsageError(support::printable_name(
        fmt::format("{}:{}: {}", file.string(), error.source().begin.line, error.description())));
  }
}

}  // namespace gpuassay::launch
