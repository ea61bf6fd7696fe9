#include "core/run/run_folder.h"
#include "core/run/session.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/scratch.h"

#include <QProcess>

#include <csignal>

using namespace thaw;
using namespace thaw::test;

class WindowLaunchTest : public QObject {
    Q_OBJECT

    void launch(QProcess& program, const QStringList& arguments, bool display = true) const {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
            environment.remove(name);
        }
        if (display) {
            environment.insert("QT_QPA_PLATFORM", "offscreen");
        }
        for (const char* name : {"XDG_DATA_HOME", "XDG_CONFIG_HOME"}) {
            environment.insert(name, (m_home / name).c_str());
        }
        program.setProcessEnvironment(environment);
        program.start((buildFolder() / "thaw").c_str(), arguments);
    }

    Scratch m_home;

private slots:
    void aSignalSavesTheRunAndQuits() {
        for (const int signal : {SIGTERM, SIGINT}) {
            const auto runs = m_home / std::to_string(signal);
            QProcess program;
            launch(program, {"--out", (runs / "run").c_str(), "--start"});
            const auto steps = [&] {
                const std::vector<RunSummary> found = listRuns(runs);
                return found.empty() ? 0 : found.front().stepsDone;
            };
            QTRY_VERIFY_WITH_TIMEOUT(steps() > 2, 120'000);
            kill(static_cast<pid_t>(program.processId()), signal);
            QVERIFY(program.waitForFinished(120'000));
            QCOMPARE(program.exitStatus(), QProcess::NormalExit);
            QCOMPARE(program.exitCode(), 0);
            const std::int64_t last = steps();
            QCOMPARE(Session::resume(runs / "run")->lastCheckpointStep(), last);
        }
    }

    void saysSoIfThereIsNoDisplay() {
        QProcess program;
        launch(program, {}, false);
        QVERIFY(program.waitForFinished(120'000));
        QCOMPARE(program.exitCode(), 2);
        VERIFY_CONTAINS(program.readAllStandardError(), "needs a display");
    }
};

QTEST_GUILESS_MAIN(WindowLaunchTest)
#include "window_launch_test.moc"
