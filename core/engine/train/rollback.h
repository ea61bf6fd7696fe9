#pragma once

#include "core/engine/optim/optimizer.h"

namespace thaw {

/// Copies of what a step changes before it is sure to succeed. Their memory is used again.
class Rollback {
public:
    void start() { m_count = 0; }

    /// Call before changing the variable, or the moments if they are given.
    void save(Variable& variable, Moments* moments = nullptr);

    /// Puts back all that was saved since `start`.
    void undo();

    double bytes() const;

private:
    struct Copy {
        Variable* variable = nullptr;
        Floats values;
        Moments* owner = nullptr;
        Moments moments;
    };

    std::vector<Copy> m_copies;
    std::size_t m_count = 0;
};

} // namespace thaw
