#include "core/engine/train/make_trainer.h"
#include "core/record/run_claim.h"
#include "core/record/run_files.h"
#include "core/session/driver.h"
#include "core/session/request_files.h"
#include "core/session/run_view.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdarg>
#include <thread>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

enum class Locks { Work, Fail, Unshared };
std::atomic<Locks> locks = Locks::Work;

/// A child process that lives until this ends, or it is killed.
class Child {
public:
    explicit Child(const std::function<void()>& work) {
        std::array<int, 2> ready{};
        QVERIFY(pipe(ready.data()) == 0 && pipe(m_alive.data()) == 0);
        char byte = 0;
        if ((m_id = fork()) == 0) {
            close(m_alive[1]);
            work();
            _exit(write(ready[1], &byte, 1) + read(m_alive[0], &byte, 1) > 0 ? 0 : 1);
        }
        close(ready[1]);
        QCOMPARE(read(ready[0], &byte, 1), 1);
        close(ready[0]);
    }

    ~Child() {
        close(m_alive[0]);
        close(m_alive[1]);
        kill();
    }

    void kill() {
        if (const pid_t id = std::exchange(m_id, 0); id > 0) {
            ::kill(id, SIGKILL);
            waitpid(id, nullptr, 0);
        }
    }

private:
    pid_t m_id = 0;
    std::array<int, 2> m_alive{};
};

/// Writes what a trainer on another machine would, whose clock is `behind` by some seconds.
void claimFromAfar(const fs::path& run, const std::string& token, std::int64_t beats,
                   std::int64_t behind) {
    const int descriptor = open(lockFile(run).c_str(), O_WRONLY | O_CREAT, 0666);
    RunClaim{token, beats, secondsSince1970() - behind, "elsewhere", 1}.write(descriptor);
    close(descriptor);
}

} // namespace

/// Stands in for the C library's, in all of this program.
extern "C" int fcntl(int descriptor, int command, ...) { // NOLINT
    va_list rest;
    va_start(rest, command);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if (locks == Locks::Work || (command != F_OFD_SETLK && command != F_OFD_GETLK)) {
        return static_cast<int>(syscall(SYS_fcntl, descriptor, command, argument));
    }
    static_cast<flock*>(argument)->l_type = F_UNLCK;
    errno = ENOLCK;
    return locks == Locks::Fail ? -1 : 0;
}

class LiveRunTest : public QObject {
    Q_OBJECT

private slots:
    void cleanup() { locks = Locks::Work; }

    void aRunIsSteeredAndGuardedWithoutLocks() {
        for (const Locks kind : {Locks::Fail, Locks::Unshared}) {
            locks = kind;
            const Scratch scratch;
            const fs::path run = scratch / "run";
            const auto session = Session::create(makeTrainer, steeredExperiment(), run, kOneThread);
            Driver driver(*session, false);
            QVERIFY(RunView(makeTrainer, run).report().state.writtenElsewhere);
            VERIFY_CONTAINS(errorOf([&] { Session::resume(makeTrainer, run); }), "is in use");
            SentRequest sent(run, Request::of(Command("freeze", "A")));
            QVERIFY(!sent.poll());
            driver.attend();
            QCOMPARE(sent.poll().value().error, "");
            QCOMPARE(journalOfRun(run).back(), "0: Froze A");
            QVERIFY(!RunLock::held(crashedCopy(*session, scratch / "copy")));
            session->close();
            VERIFY_CONTAINS(errorOf([&] { SentRequest(run, {}); }), "nobody is training");
        }
    }

    void aKilledHolderOnThisMachineIsKnownAtOnce() {
        locks = Locks::Fail;
        const Scratch scratch;
        std::optional<RunLock> lock;
        Child trainer([&] { lock.emplace(scratch.path()); });
        QVERIFY(RunLock::held(scratch.path()));
        trainer.kill();
        QVERIFY(!RunLock::held(scratch.path()));
    }

    void forkedWorkersKeepNoRunLocked() {
        const Scratch scratch;
        std::optional<RunLock> lock(scratch.path());
        const Child worker([] {});
        const Child leaving([&] { lock.reset(); });
        QVERIFY(RunLock::held(scratch.path()));
        lock.reset();
        QVERIFY(!RunLock::held(scratch.path()));

        std::optional<Child> orphan;
        Child trainer([&] {
            lock.emplace(scratch.path());
            orphan.emplace([] {});
        });
        trainer.kill();
        QVERIFY(!RunLock::held(scratch.path()));
    }

    void anotherMachineIsKnownByItsPulseWhateverItsClock() {
        const Scratch scratch;
        claimFromAfar(scratch.path(), "punctual", 0, 0);
        QVERIFY(RunLock::held(scratch.path()));
        claimFromAfar(scratch.path(), "late", 0, 3600);
        QVERIFY(!RunLock::held(scratch.path()));
        {
            const std::jthread pulse([&](const std::stop_token& stop) {
                for (std::int64_t beats = 0; !stop.stop_requested(); ++beats) {
                    claimFromAfar(scratch.path(), "late", beats, 3600);
                    std::this_thread::sleep_for(std::chrono::milliseconds(100));
                }
            });
            VERIFY_CONTAINS(errorOf([&] { RunLock{scratch.path()}; }), "is in use");
            QVERIFY(RunLock::held(scratch.path()));
        }
        claimFromAfar(scratch.path(), "dead", 0, 60);
        QCOMPARE(errorOf([&] { RunLock{scratch.path()}; }), "no error");
    }

    void aHolderBeatsAndStopsWritingOnceItIsReplaced() {
        const Scratch scratch;
        const fs::path run = scratch / "run";
        const auto session = Session::create(makeTrainer, steeredExperiment(), run, kOneThread);
        const auto soon = [](const auto& holds) {
            for (int i = 0; i < 600 && !holds(); ++i) {
                std::this_thread::sleep_for(std::chrono::milliseconds(50));
            }
            return holds();
        };
        QVERIFY(soon([&] { return !bytesOf(lockFile(run)).contains("\"beats\":0,"); }));
        claimFromAfar(run, "successor", 0, 0);
        QVERIFY(soon([&] { return errorOf([&] { session->flush(); }).contains("busy"); }));
    }
};

QTEST_APPLESS_MAIN(LiveRunTest)
#include "live_run_test.moc"
