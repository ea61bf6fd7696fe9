#pragma once

#include "core/base/random.h"

#include <span>

namespace thaw {

constexpr int kVoiceSampleRate = 8000;

/// Fills `clip` with sung-spoken vowels around `pitch` Hz, at an RMS of 0.1. A higher voice also
/// has a shorter throat, and so other resonances.
void synthesizeVoice(std::span<float> clip, double pitch, const Random& random);

} // namespace thaw
