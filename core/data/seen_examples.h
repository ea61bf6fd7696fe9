#pragma once

#include "core/data/field_info.h"

#include <span>

// Examples are known by their content, whatever their file's name and their place in it.

namespace thaw {

struct Field;
struct Selection;

/// The examples that would validate are ones that the weights to start from have trained on.
class SeenByWeights : public Error {
public:
    using Error::Error;
};

/// How data stands to the examples that some weights have seen.
struct Overlap {
    bool judged = false;  ///< Whether all of those are known.
    Index seen = 0;       ///< Of its examples.
    Index passedOver = 0; ///< Those that would have validated otherwise.
    Index spare = 0;      ///< Unseen ones beyond what `validation_split` asks for; may be negative.
};

using Fingerprints = std::vector<std::uint64_t>;

std::uint64_t fingerprintOf(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// Of each example on one side of fields that are drawn together, by what the model gets to see.
/// Gaps must not have been filled yet.
Fingerprints fingerprintsOf(std::vector<Field*> group, Selection Field::* side,
                            const Names& targets);

/// Answers for what weights have seen before, and adds what they will see.
class SeenLedger {
public:
    explicit SeenLedger(const SeenExamples& before);

    bool isWhole() const { return m_whole && !m_before.empty(); }

    /// Whether each has been seen.
    std::vector<bool> find(const Fingerprints& examples) const;

    void add(std::uint64_t example, bool validates) {
        (validates ? m_validating : m_training).push_back(example);
    }

    /// A training example that equals a validation example does not count: it validates already.
    SeenExamples total() &&;

private:
    Fingerprints m_before; ///< Sorted.
    bool m_whole = true;
    Fingerprints m_training;
    Fingerprints m_validating;
};

} // namespace thaw
