#include "ui/window/focus_keeper.h"

#include <QApplication>
#include <QWidget>

namespace thaw {
namespace {

class FocusKeeper : public QObject {
public:
    using QObject::QObject;

    bool eventFilter(QObject* watched, QEvent* event) override {
        const bool shown = event->type() == QEvent::Show;
        if ((!shown && event->type() != QEvent::Hide) || event->spontaneous() ||
            !watched->isWidgetType()) {
            return false;
        }
        auto* widget = static_cast<QWidget*>(watched);
        if (widget->windowType() != Qt::Window && widget->windowType() != Qt::Dialog) {
            return false;
        }
        if (QWidget* next = shown ? widget : widget->parentWidget()) {
            QMetaObject::invokeMethod(
                next,
                [next] {
                    if (next->isVisible()) {
                        next->activateWindow();
                    }
                },
                Qt::QueuedConnection);
        }
        return false;
    }
};

} // namespace

void keepKeyboardFocus(QApplication& application) {
    if (QApplication::platformName() == "xcb") {
        application.installEventFilter(new FocusKeeper(&application));
    }
}

} // namespace thaw
