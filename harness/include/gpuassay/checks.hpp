#pragma once

// How the harness learns that a case has checked something.

namespace gpuassay::checks {

/// Counts a check of the running case. Any thread may.
void note() noexcept;

/// Says that a line of the program has a FAIL() or ADD_FAILURE(), which leaves no trace while all is well.
bool note_failure_site(const char* file, int line);

/// Notes `Here` as the program starts.
template <class Here>
inline const bool is_noted = note_failure_site(Here::file(), Here::line());

}  // namespace gpuassay::checks
