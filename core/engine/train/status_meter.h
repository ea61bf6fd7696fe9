#pragma once

#include "core/engine/train/diagnosis.h"
#include "core/engine/train/stepper.h"

namespace thaw {

/// The diagnosis's findings, and those about rates.
std::vector<Finding> findingsOf(const StepParts& parts, const Stepper& stepper,
                                const Diagnosis& diagnosis);

/// Takes a trainer's Status. It keeps a copy of the weights to measure their movement, made only
/// once it is first asked.
class StatusMeter {
public:
    Status read(StepParts& parts, Stepper& stepper, bool movement);

    /// For when weights have been replaced, which is no movement.
    void forget() { m_seen.clear(); }

private:
    struct Seen {
        Floats values;
        std::uint64_t version = 0;
        float moved = 0;
        float length = 0;
    };

    void measure(StepParts& parts);

    std::vector<Seen> m_seen; ///< By variable.
    std::int64_t m_step = 0;
};

} // namespace thaw
