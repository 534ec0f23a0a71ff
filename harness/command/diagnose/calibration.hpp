#pragma once

#include "diagnose/inquiry.hpp"

namespace gpuassay::diagnose {

/// Gives a recorded launch the tolerances within which any sound driver gives its results, and drops what it expects of
/// memory for which there are none. Gives the reason if it dropped anything.
std::string calibrate(Court& court, Subject& subject);

}  // namespace gpuassay::diagnose
