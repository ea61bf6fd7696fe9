#include "ui/window/launch.h"

#include "core/experiment/examples.h"
#include "ui/window/app_menus.h"
#include "ui/window/focus_keeper.h"
#include "ui/window/main_window.h"
#include "ui/window/recent_files.h"

#include <QApplication>
#include <QSocketNotifier>
#include <QTimer>

#include <sys/eventfd.h>

#include <array>
#include <clocale>
#include <csignal>

/// Outside any namespace, as Qt demands.
static void loadWindowResources() { // NOLINT(misc-use-anonymous-namespace)
    Q_INIT_RESOURCE(window);
}

namespace thaw {
namespace {

constexpr const char* kNoDisplay =
    "the window needs a display, and none could be opened; \"thaw train\" works without one";

int terminationBell = -1;

void ringTerminationBell(int /*signal*/) {
    eventfd_write(terminationBell, 1);
}

/// Qt aborts if it cannot reach the display that the environment names.
void exitOnFatal(QtMsgType type, const QMessageLogContext& /*context*/, const QString& text) {
    fmt::print(stderr, "thaw: {}\n", type == QtFatalMsg ? kNoDisplay : text.toStdString());
    if (type == QtFatalMsg) {
        std::_Exit(2);
    }
}

} // namespace

int launch(const LaunchOptions& options) {
    if (std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"},
                            qEnvironmentVariableIsEmpty)) {
        fail({}, "{}", kNoDisplay);
    }
    std::string program = "thaw";
    std::array<char*, 2> arguments{program.data(), nullptr};
    int count = 1;
    const QtMessageHandler usual = qInstallMessageHandler(exitOnFatal);
    QApplication application(count, arguments.data());
    qInstallMessageHandler(usual);
    // Qt has taken the user's locale, and files must not get decimal commas.
    std::setlocale(LC_NUMERIC, "C"); // NOLINT(concurrency-mt-unsafe)
    loadWindowResources();
    QApplication::setOrganizationName("thaw");
    QApplication::setDesktopFileName("thaw");
    QApplication::setWindowIcon(QIcon(":/thaw.svg"));
    applyStoredAppearance();
    keepKeyboardFocus(application);

    // Leaving this scope saves the run, which is all that a termination signal has to bring about.
    Controller controller(chosenRunsFolder(), options.cpu);
    MainWindow window(controller);
    terminationBell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    QSocketNotifier termination(terminationBell, QSocketNotifier::Read);
    QObject::connect(&termination, &QSocketNotifier::activated, &window, [&] {
        termination.setEnabled(false);
        window.saveSettings();
        QApplication::exit();
    });
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
        std::signal(signal, ringTerminationBell);
    }
    QObject::connect(&controller, &Controller::failed, &window, [](auto&, const QString& message) {
        qWarning("thaw: %s", qUtf8Printable(message));
    });

    const OpenOptions opening{.folder = options.out, .start = options.start};
    if (options.open.empty()) {
        controller.opener().openExample(examples().front(), opening);
        QObject::connect(&controller, &Controller::runChanged, &window, &MainWindow::offerLastRun,
                         Qt::SingleShotConnection);
    } else {
        window.open(options.open, opening);
    }
    // The window appears with its run, ready for keys, unless that takes long enough to need a
    // progress bar.
    QTimer patience;
    const auto appear = [&] {
        if (patience.isActive()) {
            patience.stop();
            window.appear();
        }
    };
    QObject::connect(&controller, &Controller::runChanged, &patience, appear);
    QObject::connect(&controller, &Controller::failed, &patience, appear);
    QObject::connect(&patience, &QTimer::timeout, &patience, appear);
    patience.start(std::chrono::milliseconds(1500));
    return QApplication::exec();
}

} // namespace thaw
