#pragma once

#include "core/base/shape.h"

#include <memory>

namespace thaw {

/// Large pages spare most page faults and address lookups. It is only advice.
void adviseLargePages(void* block, std::size_t bytes);

/// Floats straight from the system. They start as zeros, take memory only once they are written,
/// and give it back at once when they go.
class Pages {
public:
    Pages() = default;
    explicit Pages(Index count);

    float* data() const { return m_block.get(); }
    Index size() const { return m_block ? m_block.get_deleter().count : 0; }

private:
    struct Unmap {
        Index count;
        void operator()(float* block) const;
    };

    std::unique_ptr<float, Unmap> m_block{nullptr, Unmap{0}};
};

} // namespace thaw
