#include "bisect/trees.hpp"

#include <fcntl.h>

#include <cmath>

#include "external/working_folder.hpp"
#include "supervisor/conversation.hpp"
#include "support/interruption.hpp"
#include "support/memory_file.hpp"
#include "support/terminal.hpp"
#include "support/text.hpp"

namespace gpuassay::bisect {
namespace {

constexpr std::size_t longest_trouble = 200;

support::Exit run_build(const std::string& command, const std::filesystem::path& top, const support::MemoryFile& log) {
  const external::WorkingFolder here(top);
  const support::Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  support::Process shell({"/bin/sh", "-c", command},
                         {.group = support::Start::Group::own,
                          .descriptors = {nothing.get(), log.descriptor(), log.descriptor()},
                          .environment = {{"PWD", top}}});
  // The shell dies with this process, but its compilers would not.
  const external::CleanupOnDeath killer({"/bin/sh", "-c", "kill -KILL -" + std::to_string(shell.id())});
  return shell.wait(HUGE_VAL, support::is_interrupted).value_or(support::Exit{.signal = SIGINT});
}

}  // namespace

const Tree& Trees::of(const Commit& commit) {
  if (!trees_.contains(commit)) trees_[commit] = make(commit);
  stop_if_interrupted();
  return trees_.at(commit);
}

Tree Trees::make(const Commit& commit) const {
  const support::Progress progress;
  progress.show("building " + repository_.describe(commit));
  Tree tree{{.folder = repository_.check_out(commit)}};
  const support::MemoryFile log = support::MemoryFile::create();
  if (const support::Exit exit = run_build(command_, tree.build.folder, log); !exit.is_success()) {
    tree.trouble = "it does not build: --build " + exit.describe();
    tree.log = supervisor::quote_log(support::clean_text(log.contents()));
    return tree;
  }
  try {
    tree.build = pairing::load_build(options_, tree.build.folder);
  } catch (const std::runtime_error& error) {
    const std::string cause = support::clean_text(error.what());
    tree.trouble = "its cases cannot be listed: " + support::first_line(cause, longest_trouble);
    if (!tree.trouble.ends_with(cause)) tree.log = "\n" + cause;
  }
  return tree;
}

void Trees::keep_only(const std::set<Commit>& commits) {
  std::erase_if(trees_, [&](const auto& entry) {
    const auto& [commit, tree] = entry;
    if (commits.contains(commit)) return false;
    repository_.remove(tree.build.folder);
    return true;
  });
}

void stop_if_interrupted() {
  if (support::is_interrupted())
    throw std::runtime_error("bisect was interrupted; to go on, give it the last good and bad commits above");
}

}  // namespace gpuassay::bisect
