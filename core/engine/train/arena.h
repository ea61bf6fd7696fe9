#pragma once

#include "core/base/error.h"
#include "core/base/pages.h"

namespace thaw {

/// The one block of memory in which a trainer's plans take turns to run.
class Arena {
public:
    /// `place` is what an error about too little memory names.
    explicit Arena(Place place) : m_place(std::move(place)) {}

    /// At least that many floats. The contents are lost if it has to grow.
    float* reserve(Index floats) {
        if (floats > m_pages.size()) {
            grow(floats);
        }
        return m_pages.data();
    }

    /// Gives memory back if it holds far more than that many floats.
    void trim(Index floats);

    Index size() const { return m_pages.size(); }

private:
    void grow(Index floats);

    Place m_place;
    Pages m_pages;
};

} // namespace thaw
