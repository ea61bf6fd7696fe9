#include "ui/plots/background.h"

#include <QCoreApplication>
#include <QPointer>

#include <future>

namespace thaw {

namespace {

/// Belongs to the application rather than to the context, which so never has to wait for it.
class BackgroundJob : public QObject {
public:
    BackgroundJob(QObject* context, std::function<std::function<void()>()> work)
        : QObject(QCoreApplication::instance()), m_context(context),
          m_ending(std::async(std::launch::async, [this, run = std::move(work)] {
              std::function<void()> ending = run();
              QCoreApplication::postEvent(this, new QEvent(QEvent::User));
              return ending;
          })) {}

protected:
    void customEvent(QEvent* /*event*/) override {
        const std::function<void()> ending = m_ending.get();
        deleteLater();
        if (m_context) {
            ending();
        }
    }

private:
    QPointer<QObject> m_context;
    std::future<std::function<void()>> m_ending;
};

} // namespace

void inBackground(QObject* context, std::function<std::function<void()>()> work) {
    new BackgroundJob(context, std::move(work));
}

} // namespace thaw
