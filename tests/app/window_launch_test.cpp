#include "core/engine/train/make_trainer.h"
#include "core/record/run_folder.h"
#include "core/session/session.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

#include <QTest>

#include <csignal>

using namespace thaw;
using namespace thaw::test;

class WindowLaunchTest : public QObject {
    Q_OBJECT

    Scratch m_home;

private slots:
    void aSignalSavesTheRunAndQuits() {
        for (const int signal : {SIGTERM, SIGINT}) {
            const auto runs = m_home / std::to_string(signal);
            const Words words{"QT_QPA_PLATFORM=offscreen",
                              "XDG_CONFIG_HOME=" + m_home.path().string(),
                              "thaw",
                              "--out",
                              runs / "run",
                              "--start"};
            const auto program = startProgram("env", words, m_home.path());
            const auto steps = [&] {
                const std::vector<RunSummary> found = listRuns(runs);
                return found.empty() ? 0 : found.front().stepsDone;
            };
            QTRY_VERIFY_WITH_TIMEOUT(steps() > 2, 120'000);
            kill(static_cast<pid_t>(program->processId()), signal);
            VERIFY_STATUS(finish(*program), 0);
            const std::int64_t last = steps();
            QCOMPARE(Session::resume(makeTrainer, runs / "run")->lastCheckpointStep(), last);
        }
    }
};

QTEST_GUILESS_MAIN(WindowLaunchTest)
#include "window_launch_test.moc"
