#include "core/base/pages.h"

#include <sys/mman.h>

#include <new>

namespace thaw {

void adviseLargePages(void* block, std::size_t bytes) {
    constexpr std::size_t kLargePage = std::size_t{2} << 20;
    // A small block would often pay for a whole page of which it touches a part.
    if (bytes >= 3 * kLargePage && std::align(kLargePage, kLargePage, block, bytes) != nullptr) {
        madvise(block, bytes / kLargePage * kLargePage, MADV_HUGEPAGE);
    }
}

Pages::Pages(Index count) {
    if (count == 0) {
        return;
    }
    const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(float);
    void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) {
        throw std::bad_alloc();
    }
    adviseLargePages(block, bytes);
    m_block = {static_cast<float*>(block), Unmap{count}};
}

void Pages::Unmap::operator()(float* block) const {
    munmap(block, static_cast<std::size_t>(count) * sizeof(float));
}

} // namespace thaw
