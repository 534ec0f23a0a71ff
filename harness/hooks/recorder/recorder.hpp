#pragma once

// What the recorders of both APIs share. They are the parts of the hooks that serve `diagnose` and `record`.

#include <mutex>

#include "recording/board.hpp"

namespace gpuassay::recorder {

using namespace recording;

/// Opens the board that the environment names. If this is false, nothing else here may be called.
bool connect();
bool is_connected();
const Board& board();
Activity& activity();

/// For all that a recorder knows of the process. It is never held across a call of the driver's, which may call back.
std::mutex& mutex();

/// One object of each type that is never destroyed, since programs make calls while they exit.
template <class Type>
Type& the() {
  static auto& one = *new Type;
  return one;
}

template <class... Numbers>
Key key_from(Key seed, Numbers... numbers) {
  const std::array words{static_cast<std::uint64_t>(numbers)...};
  return key_of({reinterpret_cast<const char*>(words.data()), sizeof(words)}, seed);
}

/// Counts a launch of this shape, and says whether it is one to record.
bool is_wanted(Key kernel, Key shape);
/// Gives the capture's regions their places in a new block. Throws std::runtime_error, which says why there is no room.
Block make_room(Capture& capture, bool has_priority = true);
/// Counts something that was not recorded.
void omit(Key kernel, const std::string& reason);
void note(Failure failure);

}  // namespace gpuassay::recorder
