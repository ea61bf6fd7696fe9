#include "core/record/run_lock.h"

#include "core/base/coarse_clock.h"
#include "core/record/run_claim.h"
#include "core/record/run_files.h"

#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <set>
#include <thread>

namespace thaw {

namespace {

constexpr std::chrono::seconds kBeat{1};
constexpr double kSilentSeconds = 10; ///< After which a claim counts as dead.

/// What this process knows of locks. It is never destroyed, since a run may be closed at exit.
struct LockBook {
    struct Sighting {
        std::int64_t beats = 0;
        double changed = -Value::kHuge;
    };

    std::mutex mutex;
    std::set<int*> descriptors;                ///< Of the locks that it holds.
    std::set<std::string> tokens;              ///< Of their claims.
    std::map<std::string, Sighting> sightings; ///< Of other machines' claims, by token.
};

LockBook& lockBook() {
    static LockBook* const kBook = [] {
        // A forked child, such as a loader's worker, would share each lock for as long as it lives.
        pthread_atfork([] { lockBook().mutex.lock(); }, [] { lockBook().mutex.unlock(); },
                       [] {
                           for (int* descriptor : lockBook().descriptors) {
                               close(std::exchange(*descriptor, -1));
                           }
                           lockBook().mutex.unlock();
                       });
        return new LockBook;
    }();
    return *kBook;
}

/// These locks belong to the open file and not to the process, so they also keep two sessions in
/// one process apart, and they work over NFS.
bool setFileLock(int descriptor, short type) {
    flock whole{.l_type = type, .l_whence = SEEK_SET};
    return fcntl(descriptor, F_OFD_SETLK, &whole) == 0;
}

struct Liveness {
    bool held = false;
    double doubt = 0; ///< For how many seconds one would have to watch to be sure.
};

Liveness livenessByClaim(int descriptor) {
    constexpr double kLeastWatch = 3; // The clocks may differ.
    const std::optional<RunClaim> claim = RunClaim::in(descriptor);
    if (!claim) {
        return {};
    }
    const std::optional<bool> known = claim->standsOn(descriptor);
    const std::scoped_lock lock(lockBook().mutex);
    if (known) {
        return {*known && (claim->process != getpid() || lockBook().tokens.contains(claim->token))};
    }
    auto& seen = lockBook()
                     .sightings.try_emplace(claim->token, LockBook::Sighting{claim->beats})
                     .first->second;
    if (std::exchange(seen.beats, claim->beats) != claim->beats) {
        seen.changed = coarseSeconds();
    }
    const double unchanged = coarseSeconds() - seen.changed;
    if (unchanged < kSilentSeconds) {
        return {true, unchanged < kLeastWatch ? 0 : kSilentSeconds - unchanged};
    }
    const auto age = static_cast<double>(secondsSince1970() - claim->time);
    return {std::abs(age) < kSilentSeconds,
            std::clamp(kSilentSeconds - age, kLeastWatch, kSilentSeconds)};
}

Liveness livenessOf(const std::filesystem::path& run, bool byLockToo) {
    // Only opening it makes a network mount look at the file again.
    const int descriptor = open(lockFile(run).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0) {
        return {};
    }
    flock whole{.l_type = F_WRLCK, .l_whence = SEEK_SET};
    const bool locked =
        byLockToo && fcntl(descriptor, F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
    const Liveness liveness = locked ? Liveness{true} : livenessByClaim(descriptor);
    close(descriptor);
    return liveness;
}

bool watchLiveness(const std::filesystem::path& run, bool byLockToo) {
    Liveness liveness = livenessOf(run, byLockToo);
    for (const double end = coarseSeconds() + liveness.doubt;
         liveness.doubt > 0 && coarseSeconds() < end; liveness = livenessOf(run, byLockToo)) {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return liveness.held && liveness.doubt == 0;
}

} // namespace

std::filesystem::path lockFile(const std::filesystem::path& run) {
    return run / "lock";
}

struct RunLock::Holder {
    int descriptor = -1; ///< Also in a forked child.
    RunClaim claim;
    std::atomic<bool> lost = false;
    std::condition_variable_any wake;
    std::jthread pulse;

    bool stillOwn() {
        const std::optional<RunClaim> there = RunClaim::in(descriptor);
        lost = lost || (there && there->token != claim.token);
        return !lost;
    }

    /// A step may take minutes, so this has a thread of its own.
    void beat(const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        while (!wake.wait_for(lock, stop, kBeat, [&] { return stop.stop_requested(); }) &&
               stillOwn()) {
            ++claim.beats;
            claim.time = secondsSince1970();
            claim.write(descriptor);
        }
    }

    ~Holder() {
        pulse = {};
        if (!claim.token.empty() && stillOwn()) {
            RunClaim::erase(descriptor);
        }
        setFileLock(descriptor, F_UNLCK);
        const std::scoped_lock lock(lockBook().mutex);
        lockBook().descriptors.erase(&descriptor);
        lockBook().tokens.erase(claim.token);
        close(descriptor);
    }
};

RunLock::RunLock(const std::filesystem::path& run) : m_holder(std::make_unique<Holder>()) {
    int& descriptor = m_holder->descriptor;
    {
        const std::scoped_lock lock(lockBook().mutex);
        descriptor = open(lockFile(run).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
        if (descriptor < 0) {
            throw WriteError(run, errno);
        }
        lockBook().descriptors.insert(&descriptor);
    }
    // Any other failure means a file system without locks.
    if ((!setFileLock(descriptor, F_WRLCK) && (errno == EAGAIN || errno == EACCES)) ||
        watchLiveness(run, false)) {
        throw RunInUse({run.string()}, "this run is in use: another process is writing to it");
    }
    m_holder->claim = RunClaim::own(descriptor);
    {
        const std::scoped_lock lock(lockBook().mutex);
        lockBook().tokens.insert(m_holder->claim.token);
    }
    m_holder->claim.write(descriptor);
    // Signals are for the program's own threads.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    m_holder->pulse = std::jthread(
        [holder = m_holder.get()](const std::stop_token& stop) { holder->beat(stop); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

RunLock::~RunLock() {
    if (m_holder->descriptor < 0) {
        std::ignore = m_holder.release(); // A forked child has neither the lock nor the thread.
    }
}

bool RunLock::lost() const {
    return m_holder->lost;
}

bool RunLock::held(const std::filesystem::path& run) {
    return livenessOf(run, true).held;
}

bool RunLock::heldForCertain(const std::filesystem::path& run) {
    return watchLiveness(run, true);
}

bool RunLock::isOwnFile(const std::filesystem::path& file) {
    try {
        const std::string text = readFile(file, 1024);
        return text.find_first_not_of(" \n") == std::string::npos ||
               text.starts_with("{\"token\":");
    } catch (const Error&) {
        return false;
    }
}

} // namespace thaw
