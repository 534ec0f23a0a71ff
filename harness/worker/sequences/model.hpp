#pragma once

// What the models of both APIs share: the script so far, the order of commands, and what memory holds.

#include <bitset>
#include <deque>
#include <memory>
#include <utility>

#include "sequences/moves.hpp"
#include "sequences/script.hpp"

namespace gpuassay::sequences {

using Index = std::size_t;

inline const Value null{0, "NULL"};

inline constexpr std::size_t most_commands = 1024;
/// A command is known by the order in which it was enqueued.
using Commands = std::bitset<most_commands>;

/// One allocation on the device. Any two commands that use it are ordered unless both only read, even if their ranges
/// are apart, since the specifications promise no more of an object that queues share.
struct Store {
  Contents contents = {};
  Commands readers = {};
  Commands writers = {};
  Box recent = {};  ///< Where it was last written, which is where a mistake is most likely to be seen.
};

struct Use {
  Index store;
  bool writes;
};

/// A block of the host's memory for one call.
struct Host {
  Value address;
  Contents contents;  ///< With a `margin` on each side.
  Word margin;
  HostKind kind;
};

enum class HostUse : std::uint8_t { source, target, both };

/// A copy is a checkpoint, apart from the script, which only grows.
class Model {
 public:
  explicit Model(Script& script) : script_(&script) {}

  /// What follows belongs to this move, and rests on this rule.
  void begin(Chooser chooser, std::string_view rule);
  /// Takes back all that was written since this model was copied.
  void rewind() const;

  Chooser choose;
  std::deque<Store> stores;

  /// Such as "7" and then "7_1", for what the move makes.
  std::string next_id(const std::string& kind);
  Slot variable(const std::string& kind, const std::string& type, std::size_t bytes = sizeof(void*));
  Slot text(const std::string& kind, std::string contents);
  const std::string& name_of(Slot slot) const { return (*script_)[slot].name; }
  void emit(Action action, std::string_view rule = {});
  void expect(const std::string& what, const Value& actual, Relation relation, const Value& expected) {
    emit(Expect{what, actual, relation, expected});
  }
  /// The steps that `body` emits go into a new block.
  template <class Body>
  Index write_block(Body body, std::optional<Slot> status = {}) {
    const Index outer = std::exchange(block_, script_->blocks.size());
    script_->blocks.push_back({.status = status});
    body();
    return std::exchange(block_, outer);
  }

  /// One of these objects. The words of the move that made it count for this move too. `remedy` is the row that might
  /// make one.
  template <class Type>
  Type& pick(const std::string& label, const std::vector<Type*>& found, std::string_view remedy = {}) {
    need(!found.empty(), remedy);
    std::vector<std::string> ids;
    ids.reserve(found.size());
    for (const Type* one : found) {
      ids.push_back(name_of(one->handle));
    }
    Type& picked = *found[choose.pick(label, ids)];
    if (picked.words) choose.words.insert(picked.words->begin(), picked.words->end());
    return picked;
  }
  /// One that the main thread still has and that `fits`.
  template <class Type, class Fits>
  Type& pick(const std::string& label, std::deque<Type>& all, std::string_view remedy, const Fits& fits) {
    std::vector<Type*> found;
    for (Type& one : all) {
      if (one.references > 0 && fits(one)) found.push_back(&one);
    }
    return pick(label, found, remedy);
  }

  /// Bytes that no other piece has.
  Piece fresh(Word bytes, std::string_view writer, Word period = 0);
  /// Of a kind that the move chooses, and filled. Its address is a multiple of `alignment`.
  Host host(Word bytes, HostUse use, Word alignment = 1);
  /// Overwrites memory that the driver may no longer need.
  void reuse(const Host& host, Word bytes);
  /// Steps that compare memory at an address with these pieces.
  std::vector<Step> comparisons(const std::string& what, const Value& address, const Contents::Pieces& pieces) const;

  /// A command that runs after these, and so after all that they do.
  Index add_command(const Commands& after, const std::vector<Use>& uses = {});
  std::size_t count_commands() const { return up_to_.size(); }
  /// It and all that it runs after.
  const Commands& up_to(Index command) const { return up_to_[command]; }
  /// The commands that one with these uses must run after, and that may not have ended.
  Commands conflicts(const std::vector<Use>& uses) const;
  bool is_done(Index command) const { return done_[command]; }
  const Commands& done() const { return done_; }
  /// The host has seen these commands end. What was put off until then is emitted.
  void learn(const Commands& ended);
  void put_off(Index command, std::vector<Step> steps);
  /// What is put off until this command ends.
  std::vector<Step> put_off_for(Index command) const;

 private:
  Script* script_;
  std::size_t variables_ = 0;
  std::size_t blocks_ = 0;
  std::size_t main_steps_ = 0;

  Index block_ = 0;
  std::string_view rule_;
  std::map<std::string, int> made_;
  Word pieces_ = 0;
  Word static_used_ = 0;

  std::vector<Commands> up_to_;
  Commands done_;
  std::map<Index, std::shared_ptr<const std::vector<Step>>> put_off_;
};

}  // namespace gpuassay::sequences
