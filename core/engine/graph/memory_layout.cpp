#include "core/engine/graph/memory_layout.h"

#include <algorithm>

namespace thaw {

namespace {

/// The free stretches of a block of memory that grows as needed.
class FreeSpace {
public:
    /// The tightest fit, which keeps large gaps for large buffers.
    Index take(Index size) {
        auto best = m_gaps.end();
        for (auto gap = m_gaps.begin(); gap != m_gaps.end(); ++gap) {
            if (gap->size >= size && (best == m_gaps.end() || gap->size < best->size)) {
                best = gap;
            }
        }
        if (best == m_gaps.end()) {
            Index offset = m_end;
            if (!m_gaps.empty() && m_gaps.back().offset + m_gaps.back().size == m_end) {
                offset = m_gaps.back().offset;
                m_gaps.pop_back();
            }
            m_end = offset + size;
            return offset;
        }
        const Index offset = best->offset;
        *best = {offset + size, best->size - size};
        if (best->size == 0) {
            m_gaps.erase(best);
        }
        return offset;
    }

    void giveBack(Index offset, Index size) {
        auto next = std::ranges::lower_bound(m_gaps, offset, {}, &Gap::offset);
        if (next != m_gaps.end() && offset + size == next->offset) {
            size += next->size;
            next = m_gaps.erase(next);
        }
        if (next != m_gaps.begin() && (next - 1)->offset + (next - 1)->size == offset) {
            (next - 1)->size += size;
        } else {
            m_gaps.insert(next, {offset, size});
        }
    }

    Index end() const { return m_end; }

private:
    struct Gap {
        Index offset;
        Index size;
    };

    std::vector<Gap> m_gaps; ///< In order of offset, and never adjacent.
    Index m_end = 0;
};

Index inLines(Index size) {
    constexpr Index kAbsurd = Index{1} << 42; // Fails the memory check, and cannot overflow.
    return roundUp(std::min(size, kAbsurd), kLineFloats);
}

} // namespace

Index layOut(std::vector<Lifetime>& buffers, int operations) {
    // The buffers that end at each operation, as linked lists.
    std::vector<int> firstEnding(static_cast<std::size_t>(operations) + 1, -1);
    std::vector<int> nextEnding(buffers.size());
    std::vector<bool> takenOver(buffers.size());
    FreeSpace space;
    int freedUpTo = 0;
    for (int index = 0; index < std::ssize(buffers); ++index) {
        Lifetime& buffer = buffers[index];
        for (; freedUpTo < buffer.first; ++freedUpTo) {
            for (int ended = firstEnding[freedUpTo]; ended >= 0; ended = nextEnding[ended]) {
                if (!takenOver[ended]) {
                    space.giveBack(buffers[ended].offset, inLines(buffers[ended].size));
                }
            }
        }
        const int old = buffer.overwrites;
        if (old >= 0 && buffers[old].last == buffer.first && buffers[old].size == buffer.size) {
            buffer.offset = buffers[old].offset;
            takenOver[old] = true;
        } else {
            buffer.offset = space.take(inLines(buffer.size));
        }
        nextEnding[index] = firstEnding[buffer.last];
        firstEnding[buffer.last] = index;
    }
    return space.end();
}

} // namespace thaw
