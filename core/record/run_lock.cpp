#include "core/record/run_lock.h"

#include "core/base/files.h"

#include <fcntl.h>
#include <unistd.h>

namespace thaw {

std::filesystem::path lockFile(const std::filesystem::path& run) {
    return run / "lock";
}

// These locks belong to the open file and not to the process, so they also keep two sessions in
// one process apart, and they work over NFS.

RunLock::RunLock(const std::filesystem::path& run)
    : m_descriptor(open(lockFile(run).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
    if (m_descriptor < 0) {
        throw WriteError(run, errno);
    }
    // Any other failure means a file system without locks, on which a run must still work.
    flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    if (fcntl(m_descriptor, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
        close(m_descriptor);
        throw RunInUse({run.string()}, "this run is in use: another process is writing to it");
    }
}

RunLock::~RunLock() {
    close(m_descriptor);
}

bool RunLock::held(const std::filesystem::path& run) {
    const int descriptor = open(lockFile(run).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return false;
    }
    flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool locked = fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    close(descriptor);
    return locked;
}

} // namespace thaw
