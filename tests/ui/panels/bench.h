#pragma once

#include "core/experiment/examples.h"
#include "tests/ui/eventually.h"
#include "tests/ui/live_run.h"

#include <QAbstractButton>
#include <QSignalSpy>
#include <QTest>

namespace thaw::test {

struct Bench : LiveRun {
    bool openExample(std::string_view id) {
        const bool opened = changesRun([&] { controller.opener().openExample(findExample(id)); });
        controller.setPace(0);
        return opened;
    }
};

/// Clicks the visible button with that object name, if there is one.
inline bool press(const QWidget& parent, const QString& name) {
    for (auto* button : parent.findChildren<QAbstractButton*>(name)) {
        if (button->isVisible() && button->isEnabled()) {
            QTest::mouseClick(button, Qt::LeftButton);
            return true;
        }
    }
    return false;
}

} // namespace thaw::test
