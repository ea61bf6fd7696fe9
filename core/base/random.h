#pragma once

#include <cstdint>
#include <string_view>

namespace thaw {

/// Counter-based random numbers: each is a pure function of the stream's key and an index, so
/// there is no state to save, and nothing that one consumer can use up for another. Stored runs
/// replay only while these functions keep their results.
class Random {
public:
    explicit constexpr Random(std::uint64_t seed) : m_key(mix(seed)) {}

    /// An unrelated stream for each tag.
    constexpr Random derive(std::uint64_t tag) const { return Random(bits(tag) ^ kDerived); }
    Random derive(std::string_view tag) const;

    constexpr std::uint64_t bits(std::uint64_t index) const {
        return mix(m_key + (index + 1) * kIncrement);
    }

    /// From 0 up to, but without, 1.
    constexpr float uniform(std::uint64_t index) const {
        return static_cast<float>(static_cast<std::int32_t>(bits(index) >> 40)) * 0x1p-24F;
    }

    /// From 0 up to, but without, `bound`.
    constexpr std::uint64_t below(std::uint64_t index, std::uint64_t bound) const {
        return bits(index) % bound;
    }

    /// Standard normal.
    float normal(std::uint64_t index) const;

private:
    static constexpr std::uint64_t kIncrement = 0x9E3779B97F4A7C15;
    static constexpr std::uint64_t kDerived = 0xD1B54A32D192ED03;

    /// The SplitMix64 finaliser.
    static constexpr std::uint64_t mix(std::uint64_t x) {
        x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
        x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
        return x ^ (x >> 31);
    }

    std::uint64_t m_key;
};

} // namespace thaw
