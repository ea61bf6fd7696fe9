#include "core/data/voice.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

namespace thaw {

namespace {

using Formants = std::array<double, 3>;

/// The resonances of a low voice, in Hz, for ah, eh, ee, oh and oo.
constexpr std::array<Formants, 5> kVowels{
    {{720, 1150, 2450}, {520, 1800, 2500}, {300, 2250, 2950}, {520, 880, 2400}, {330, 850, 2250}}};

/// A two-pole filter with a gain of 1 at 0 Hz.
struct Resonator {
    double first = 0;
    double second = 0;
    double last = 0;
    double beforeLast = 0;

    void tune(double frequency, double bandwidth) {
        const double radius = std::exp(-std::numbers::pi * bandwidth / kVoiceSampleRate);
        first = 2 * radius * std::cos(2 * std::numbers::pi * frequency / kVoiceSampleRate);
        second = -radius * radius;
    }

    double pass(double sample) {
        const double out = (1 - first - second) * sample + first * last + second * beforeLast;
        beforeLast = std::exchange(last, out);
        return out;
    }
};

/// Pulses from the vocal folds, through resonances that glide from one vowel to another.
void singSyllable(std::span<float> out, double pitch, const Random& random) {
    const Formants& from = kVowels[random.below(0, kVowels.size())];
    const Formants& to = kVowels[random.below(1, kVowels.size())];
    const double startPitch = pitch * std::exp2(0.5 * (random.uniform(2) - 0.5));
    const double endPitch = startPitch * std::exp2(0.4 * (random.uniform(3) - 0.5));
    const double loudness = 0.5 + 0.5 * random.uniform(4);
    const double throat = std::clamp(std::pow(pitch / 110, 0.25), 0.8, 1.25);
    const Random breath = random.derive("breath");

    std::array<Resonator, 3> resonators;
    double phase = 0;
    for (std::size_t i = 0; i < out.size(); ++i) {
        const double share = static_cast<double>(i) / static_cast<double>(out.size());
        constexpr std::size_t kRetuneEvery = 40;
        for (std::size_t k = 0; i % kRetuneEvery == 0 && k < resonators.size(); ++k) {
            resonators[k].tune(throat * std::lerp(from[k], to[k], share * share),
                               90 + 40 * static_cast<double>(k));
        }
        const double step = std::lerp(startPitch, endPitch, share) / kVoiceSampleRate;
        phase += step - std::floor(phase + step);
        // A sawtooth whose edge is rounded over two samples, so that it aliases little.
        const double after = std::max(1 - phase / step, 0.0);
        const double before = std::max(1 - (1 - phase) / step, 0.0);
        double sample = 2 * phase - 1 + after * after - before * before;
        sample += 0.04 * (breath.uniform(i) - 0.5);
        for (Resonator& resonator : resonators) {
            sample = resonator.pass(sample);
        }
        out[i] = static_cast<float>(sample * loudness * std::min(6 * share * (1 - share), 1.0));
    }
}

} // namespace

void synthesizeVoice(std::span<float> clip, double pitch, const Random& random) {
    std::size_t at = random.below(0, std::min<std::size_t>(400, clip.size() / 4 + 1));
    for (std::uint64_t syllable = 1; at < clip.size(); ++syllable) {
        const Random choices = random.derive(syllable);
        const std::size_t length = std::min(1000 + choices.below(10, 1200), clip.size() - at);
        singSyllable(clip.subspan(at, length), pitch, choices);
        at += length + choices.below(11, 400);
    }
    double energy = 1e-12;
    for (const float sample : clip) {
        energy += sample * sample;
    }
    const auto gain =
        static_cast<float>(0.1 / std::sqrt(energy / static_cast<double>(clip.size())));
    for (float& sample : clip) {
        sample *= gain;
    }
}

} // namespace thaw
