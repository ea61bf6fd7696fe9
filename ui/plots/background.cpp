#include "ui/plots/background.h"

#include <QFutureWatcher>
#include <QtConcurrentRun>

namespace thaw {

void inBackground(QObject* context, std::function<std::function<void()>()> work) {
    auto* watcher = new QFutureWatcher<std::function<void()>>(context);
    QObject::connect(watcher, &QFutureWatcherBase::finished, context, [watcher] {
        watcher->deleteLater();
        watcher->result()();
    });
    watcher->setFuture(QtConcurrent::run(std::move(work)));
}

} // namespace thaw
