#include "core/base/machine.h"
#include "core/engine/train/make_trainer.h"
#include "tests/core/session/steered_run.h"
#include "tests/support/errors.h"

#include <QScopeGuard>
#include <QTest>

#include <malloc.h>
#include <sys/resource.h>

using namespace thaw;
using namespace thaw::test;

namespace {

Experiment modelOfWidth(int width) {
    return parseExperiment(fmt::format(R"([data.train]
x = {{ generate = "normal", count = 2, shape = [1000] }}
[model]
layers = [{{ name = "wide", type = "dense", units = {}, input = "x" }}]
[[loss]]
name = "error"
type = "mse"
prediction = "wide"
target = 1
)",
                                       width),
                           "wide.toml");
}

} // namespace

class MemoryTest : public QObject {
    Q_OBJECT

private slots:
    void theLargestModelThatStartsCanBeSavedResumedAndExported() {
        const Scratch scratch;
        // Each command has a process of its own, which no freed block of another's weighs on.
        mallopt(M_MMAP_THRESHOLD, 1 << 17);
        mallopt(M_ARENA_MAX, 1);
        rlimit before{};
        getrlimit(RLIMIT_AS, &before);
        const auto used = static_cast<rlim_t>(numberIn("/proc/self/status", "VmSize:").value_or(0));
        const rlimit cap{(used + 140'000) * 1024, before.rlim_max};
        setrlimit(RLIMIT_AS, &cap);
        const auto restore = qScopeGuard([&] { setrlimit(RLIMIT_AS, &before); });

        const auto run = scratch / "run";
        int width = 10'000;
        while (errorOf([&] {
                   Session::create(makeTrainer, modelOfWidth(width), run, kOneThread)->step();
               }).contains("the model, at a batch size of 2, needs")) {
            width -= 100;
        }
        QVERIFY2(width > 3000 && width < 10'000, qPrintable(QString::number(width)));
        {
            const auto session = Session::resume(makeTrainer, run, {{.threads = 2}});
            QCOMPARE(session->stepsDone(), 1);
            session->step();
            session->step();
            writeCheckpoint(scratch / "c.safetensors", session->sequencer().checkpoint());
            session->close();
        }
        QCOMPARE(exportWeights(makeTrainer, {run, 2}, scratch / "w.safetensors").step, 2);
        QCOMPARE(exportCheckpoint(makeTrainer, {run}, scratch / "c.safetensors").step, 3);
        QCOMPARE(exportExperiment(makeTrainer, {run}, scratch / "e.toml").step, 3);
        QCOMPARE(Session::branch(makeTrainer, run, 2, scratch / "twig")->stepsDone(), 2);
    }

    void controlGroupsOfBothVersionsCount() {
        const Scratch root;
        root.write("proc/self/cgroup", "5:cpu,cpuacct:/job\n4:memory:/slurm/job\n0::/unit\n");
        const auto granted = [&] { return memoryGrantedBy(controlGroups("memory", root.path())); };
        root.write("sys/fs/cgroup/unit/memory.max", "max\n");
        QVERIFY(!granted());
        root.write("sys/fs/cgroup/memory/slurm/job/memory.limit_in_bytes", "9223372036854771712\n");
        root.write("sys/fs/cgroup/memory/slurm/memory.limit_in_bytes", "5000\n");
        root.write("sys/fs/cgroup/memory/slurm/memory.stat", "rss 10\ntotal_rss 1000\n");
        QCOMPARE(granted(), 4000.0);
        root.write("sys/fs/cgroup/unit/memory.max", "3000\n");
        QCOMPARE(granted(), 3000.0);

        root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
        root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
        root.write("sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", "250000\n");
        root.write("sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "100000\n");
        QCOMPARE(coresGrantedBy(controlGroups("cpu", root.path())), 2.5);
    }
};

QTEST_GUILESS_MAIN(MemoryTest)
#include "memory_test.moc"
