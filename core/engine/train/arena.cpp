#include "core/engine/train/arena.h"

#include "core/base/memory.h"

namespace thaw {

void Arena::grow(Index floats) {
    m_pages = {};
    requireMemory(static_cast<double>(floats) * sizeof(float), m_place,
                  "one pass over the model at this batch size");
    m_pages = Pages(floats);
}

void Arena::trim(Index floats) {
    constexpr Index kSlack = Index{1} << 20;
    if (m_pages.size() > floats + floats / 2 + kSlack) {
        m_pages = {};
    }
}

} // namespace thaw
