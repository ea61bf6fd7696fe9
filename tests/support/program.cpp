#include "tests/support/program.h"

#include "tests/support/paths.h"

#include <QFile>

namespace thaw::test {

std::filesystem::path thawProgram() {
    return buildFolder() / "thaw";
}

std::unique_ptr<QProcess> startProgram(const std::filesystem::path& program, const Words& words,
                                       const std::filesystem::path& folder) {
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}) {
        environment.remove(name);
    }
    environment.insert("PATH", QString(buildFolder().c_str()) + ":" + environment.value("PATH"));
    environment.insert("XDG_DATA_HOME", folder.c_str());
    QStringList arguments;
    for (const std::string& word : words) {
        arguments.append(QString::fromStdString(word));
    }
    auto process = std::make_unique<QProcess>();
    process->setProcessEnvironment(environment);
    process->setWorkingDirectory(folder.c_str());
    process->start(program.c_str(), arguments);
    process->waitForStarted();
    return process;
}

Outcome finish(QProcess& process) {
    constexpr int kPatienceMs = 300'000;
    process.waitForFinished(kPatienceMs);
    const bool ended = process.error() != QProcess::FailedToStart &&
                       process.state() == QProcess::NotRunning &&
                       process.exitStatus() == QProcess::NormalExit;
    return {ended ? process.exitCode() : -1, process.readAllStandardOutput(),
            process.readAllStandardError()};
}

Outcome runThaw(const Words& words, const std::filesystem::path& folder) {
    return finish(*startProgram(thawProgram(), words, folder));
}

QByteArray bytesOf(const std::filesystem::path& file) {
    QFile stream(file);
    return stream.open(QFile::ReadOnly) ? stream.readAll() : QByteArray();
}

} // namespace thaw::test
