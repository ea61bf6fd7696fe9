#include "core/base/pages.h"

#include <sys/mman.h>

#include <new>

namespace thaw {

Pages::Pages(Index count) {
    if (count == 0) {
        return;
    }
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(float);
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        throw std::bad_alloc();
    }
    // Large pages spare most page faults and address lookups. It is only advice.
    madvise(block, bytes, MADV_HUGEPAGE);
    m_block = {static_cast<float*>(block), Unmap{count}};
}

void Pages::Unmap::operator()(float* block) const {
    munmap(block, static_cast<std::size_t>(count) * sizeof(float));
}

} // namespace thaw
