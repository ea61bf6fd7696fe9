#pragma once

#include <sys/resource.h>

#include <csignal>
#include <cstdint>

namespace thaw::test {

/// While it lives, no file of this process can grow past a size, as on a full disk.
class SizeCap {
public:
    explicit SizeCap(std::uintmax_t bytes) {
        std::signal(SIGXFSZ, SIG_IGN);
        getrlimit(RLIMIT_FSIZE, &m_before);
        const rlimit cap{bytes, m_before.rlim_max};
        setrlimit(RLIMIT_FSIZE, &cap);
    }
    ~SizeCap() { setrlimit(RLIMIT_FSIZE, &m_before); }

private:
    rlimit m_before{};
};

} // namespace thaw::test
