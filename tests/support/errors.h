#pragma once

#include "core/base/error.h"

#include <QString>
#include <QTest>

namespace thaw::test {

/// The message of the Error that `action` throws, or "no error".
template <typename Action>
QString errorOf(Action action) {
    try {
        action();
    } catch (const Error& error) {
        return QString::fromUtf8(error.what());
    }
    return QStringLiteral("no error");
}

} // namespace thaw::test

/// Fails the test, showing `text`, unless it contains `part`.
#define VERIFY_CONTAINS(text, part)                                                                \
    do {                                                                                           \
        const QString& verifiedText = (text);                                                      \
        QVERIFY2(verifiedText.contains(part), qPrintable(verifiedText));                           \
    } while (false)
