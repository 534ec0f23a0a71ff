#pragma once

// The order of streams, and what their copies and launches touch. Only arrays whose ends are known are followed.

#include "hooks/recorder/allocations.hpp"
#include "hooks/recorder/cuda/calls.hpp"

namespace gpuassay::recorder {

/// The handlers of the calls that make arrays, copy, and order streams.
const std::map<CUpti_CallbackId, Handler>& stream_handlers();

/// The array that holds an address, or null. The mutex must be held.
std::shared_ptr<Allocation> find_array(std::uint64_t address);
/// Whether there is any.
bool has_arrays();

/// After a launch whose capture has at least its kernel, number, shape and arguments. One that has no PTX is of a
/// library such as cuDNN, which orders its streams in ways that are not seen, so it is held against no other command.
void note_launch(CUstream stream, const Capture& capture, bool is_recorded, bool has_ptx);
/// Whether the stream is between two events that keep time.
bool is_being_timed(CUstream stream);
/// Commands that are not followed may now write anything, and order anything.
void lose_sight(const char* call);

}  // namespace gpuassay::recorder
