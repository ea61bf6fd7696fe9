#include "tests/fuzz/support.h"

#include <sys/mman.h>
#include <unistd.h>
#include <xxhash.h>

// These take the place of the library's. With every checksum 0, changed bytes get past the
// checks and reach the code behind them.
XXH64_hash_t XXH3_64bits(const void* /*bytes*/, size_t /*size*/) {
    return 0;
}

XXH128_hash_t XXH3_128bits_digest(const XXH3_state_t* /*state*/) {
    return {0, 0};
}

std::filesystem::path thaw::fuzz::fileWith(std::string_view bytes) {
    static const int descriptor = memfd_create("input", 0);
    THAW_ASSERT(ftruncate(descriptor, 0) == 0);
    THAW_ASSERT(pwrite(descriptor, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
    return fmt::format("/proc/self/fd/{}", descriptor);
}
