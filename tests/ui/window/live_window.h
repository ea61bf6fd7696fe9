#pragma once

#include "core/record/run_folder.h"
#include "tests/ui/live_run.h"
#include "ui/kit/banner.h"
#include "ui/panels/layer_view.h"
#include "ui/window/main_window.h"

#include <QAbstractButton>
#include <QDialog>
#include <QDockWidget>
#include <QSettings>
#include <QTest>

namespace thaw::test {

/// Settings that start empty, and never touch the user's.
struct ScratchSettings {
    ScratchSettings() {
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope,
                           QString::fromStdString(folder.path()));
    }

    Scratch folder;
};

/// The real window on a scratch run, and the gestures of a user.
struct LiveWindow : ScratchSettings, LiveRun {
    MainWindow window{controller};

    LiveWindow() {
        window.resize(1280, 720);
        window.show();
        activate();
    }

    void activate() {
        window.activateWindow();
        std::ignore = QTest::qWaitForWindowActive(&window);
    }

    /// Qt counts a panel behind another tab as visible, and keeps it outside the window.
    static bool canBeSeen(const QWidget& widget) {
        const QWidget* top = widget.window();
        return widget.isVisible() &&
               top->rect().contains(widget.mapTo(top, widget.rect().center()));
    }

    /// The widget of that name that can be seen.
    template <typename Widget>
    Widget& find(const QString& name = {}) const {
        QCoreApplication::processEvents();
        for (Widget* widget : window.findChildren<Widget*>(name)) {
            if (canBeSeen(*widget)) {
                return *widget;
            }
        }
        throw std::runtime_error("no visible widget is called " + name.toStdString());
    }

    void click(const QString& button) {
        auto& found = find<QAbstractButton>(button);
        QTest::mouseClick(&found, Qt::LeftButton, {}, {8, found.height() / 2});
    }

    static void click(QAbstractItemView& view, const QModelIndex& cell,
                      Qt::KeyboardModifiers keys = {}) {
        view.scrollTo(cell);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, keys, view.visualRect(cell).center());
    }

    void clickLayer(const QString& name, int column, Qt::KeyboardModifiers keys = {}) {
        auto& tree = find<LayerView>();
        click(tree, tree.layers().find(name, column), keys);
    }

    /// To the widget that has the focus.
    void press(Qt::Key key, Qt::KeyboardModifiers keys = {}) {
        QTest::keyClick(window.windowHandle(), key, keys);
    }

    static void retype(QWidget& field, const QString& text) {
        field.setFocus();
        QTest::keyClick(&field, Qt::Key_A, Qt::ControlModifier);
        QTest::keyClicks(&field, text);
    }

    void accept() {
        click("accept");
        activate();
    }

    void trigger(const QString& action) { window.findChild<QAction*>(action)->trigger(); }

    std::vector<JournalRecord> journal() {
        settle();
        return JournalReader(journalFile(controller.folder())).read();
    }

    /// The journal in words.
    QString story() {
        QStringList events;
        for (const JournalRecord& record : journal()) {
            events << QString::fromStdString(describe(record));
        }
        return events.join("; ");
    }
};

} // namespace thaw::test
