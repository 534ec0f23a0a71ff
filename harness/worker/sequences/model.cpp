#include "sequences/model.hpp"

#include <fmt/core.h>

namespace gpuassay::sequences {

void Model::begin(Chooser chooser, std::string_view rule) {
  choose = std::move(chooser);
  rule_ = rule;
  made_.clear();
  pieces_ = 0;
  variables_ = script_->variables.size();
  blocks_ = script_->blocks.size();
  main_steps_ = script_->blocks[0].steps.size();
}

void Model::rewind() const {
  script_->variables.resize(variables_);
  script_->blocks.resize(blocks_);
  std::vector<Step>& steps = script_->blocks[0].steps;
  steps.erase(steps.begin() + main_steps_, steps.end());
}

std::string Model::next_id(const std::string& kind) {
  const int earlier = made_[kind]++;
  return earlier == 0 ? std::to_string(choose.made().id) : fmt::format("{}_{}", choose.made().id, earlier);
}

Slot Model::variable(const std::string& kind, const std::string& type, std::size_t bytes) {
  script_->variables.push_back({kind + next_id(kind), type, bytes});
  return static_cast<Slot>(script_->variables.size() - 1);
}

Slot Model::text(const std::string& kind, std::string contents) {
  const Slot slot = variable(kind, "const char*");
  script_->variables.back().text = std::move(contents);
  return slot;
}

void Model::emit(Action action, std::string_view rule) {
  script_->blocks[block_].steps.push_back({std::move(action), choose.made().id, rule.empty() ? rule_ : rule});
}

Piece Model::fresh(Word bytes, std::string_view writer, Word period) {
  return {.bytes = bytes, .start = (Word{choose.made().id} * 16 + pieces_++) << 32, .period = period, .writer = writer};
}

Host Model::host(Word bytes, HostUse use, Word alignment) {
  constexpr Word usual_margin = 32;
  const Word most = bytes + 2 * (usual_margin + host_alignment);
  const auto kind =
      static_cast<HostKind>(choose.one_of("host",
                                          {"heap", static_used_ + most <= static_bytes ? "static" : "", "mapped",
                                           "locked", "page_end", use == HostUse::source ? "read_only_host" : ""},
                                          50));
  if (kind == HostKind::in_static) static_used_ += most;
  const Word margin = use == HostUse::target && kind != HostKind::page_end ? usual_margin : 0;
  const bool is_skewed = choose.flag("unaligned", 30, kind != HostKind::page_end && alignment < host_alignment);
  const Word skew = is_skewed ? alignment * choose.number("skew", 1, host_alignment / alignment - 1) : 0;
  const Slot slot = variable("host", "char*");
  const Piece piece = fresh(bytes + 2 * margin, "the host");
  emit(Allocate{slot, piece.bytes, kind, (skew + host_alignment - margin) % host_alignment});
  emit(Paint{slot, piece});
  if (kind == HostKind::read_only) emit(Protect{slot, piece.bytes});
  Host made{Value(slot) + margin, {}, margin, kind};
  made.contents.write(0, piece);
  return made;
}

void Model::reuse(const Host& host, Word bytes) {
  if (host.kind != HostKind::read_only) emit(Paint{host.address, fresh(bytes, "the host")});
}

std::vector<Step> Model::comparisons(const std::string& what, const Value& address,
                                     const Contents::Pieces& pieces) const {
  std::vector<Step> steps;
  for (const auto& [offset, piece] : pieces) {
    steps.push_back({ExpectBytes{what, address + offset, piece}, choose.made().id, rule_});
  }
  return steps;
}

Index Model::add_command(const Commands& after, const std::vector<Use>& uses) {
  const Index command = up_to_.size();
  up_to_.push_back(after);
  up_to_.back().set(command);
  for (const Use& use : uses) {
    (use.writes ? stores[use.store].writers : stores[use.store].readers).set(command);
  }
  return command;
}

Commands Model::conflicts(const std::vector<Use>& uses) const {
  Commands found;
  for (const Use& use : uses) {
    found |= stores[use.store].writers;
    if (use.writes) found |= stores[use.store].readers;
  }
  return found & ~done_;
}

void Model::learn(const Commands& ended) {
  done_ |= ended;
  std::vector<Step>& steps = script_->blocks[block_].steps;
  for (auto next = put_off_.begin(); next != put_off_.end();) {
    if (!done_[next->first]) {
      ++next;
      continue;
    }
    for (Step step : *next->second) {
      step.move = choose.made().id;
      steps.push_back(std::move(step));
    }
    next = put_off_.erase(next);
  }
}

void Model::put_off(Index command, std::vector<Step> steps) {
  put_off_[command] = std::make_shared<const std::vector<Step>>(std::move(steps));
  learn({});
}

std::vector<Step> Model::put_off_for(Index command) const {
  return put_off_.contains(command) ? *put_off_.at(command) : std::vector<Step>();
}

}  // namespace gpuassay::sequences
