#pragma once

#include <QProcess>
#include <QString>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace thaw::test {

using Words = std::vector<std::string>;

struct Outcome {
    int status = -1; ///< -1 if it crashed, or did not end.
    QString output;
    QString errors;
};

/// The thaw program of this build.
std::filesystem::path thawProgram();

/// Starts a program in `folder`, without a display, with the thaw program first on its PATH and
/// with `folder` as the place for the user's data.
std::unique_ptr<QProcess> startProgram(const std::filesystem::path& program, const Words& words,
                                       const std::filesystem::path& folder);

Outcome finish(QProcess& process);

/// Runs the thaw program in `folder` to its end.
Outcome runThaw(const Words& words, const std::filesystem::path& folder);

/// All of a file, or nothing if it is missing.
QByteArray bytesOf(const std::filesystem::path& file);

} // namespace thaw::test

/// Fails the test, showing what the program wrote, unless it ended with `expected`.
#define VERIFY_STATUS(outcome, expected)                                                           \
    do {                                                                                           \
        const thaw::test::Outcome& ended = (outcome);                                              \
        QVERIFY2(ended.status == (expected),                                                       \
                 qPrintable(QString::number(ended.status) + ": " + ended.errors + ended.output));  \
    } while (false)
