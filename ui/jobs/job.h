#pragma once

#include "core/base/error.h"
#include "core/base/progress.h"

#include <QFutureWatcher>
#include <QThreadPool>

#include <memory>

namespace thaw {

/// The one way to work off the GUI thread. Only the newest work counts: starting more cancels the
/// rest, and no two pieces run at once.
class Job : public QObject {
    Q_OBJECT

public:
    using Ending = std::function<void()>;

    explicit Job(QObject* parent = nullptr);
    /// Cancels, and waits.
    ~Job() override;

    /// Runs `work(const Progress&)`, and then on this thread `done(result)` or `onError`; neither
    /// if it was cancelled.
    template <typename Work, typename Done>
    void start(Work work, Done done, std::function<void(const Error&)> onError) {
        enqueue(
            [work, done](const Progress& progress) -> Ending {
                auto result = std::make_shared<decltype(work(progress))>(work(progress));
                return [done, result] { done(std::move(*result)); };
            },
            std::move(onError));
    }

    void cancel();
    bool busy() const { return m_current != nullptr; }

signals:
    void progressed(const QString& task, int percent);
    /// A piece of work has ended, however it did. `done` or `onError` follows.
    void ended();

private:
    void enqueue(std::function<Ending(const Progress&)> work,
                 std::function<void(const Error&)> onError);

    QThreadPool m_pool;
    QFutureWatcher<Ending>* m_current = nullptr;
};

/// A Job for `work` alone. The function that it returns is called here, unless `context` has gone
/// by then, which so never has to wait. `work` must not throw.
void inBackground(QObject* context, std::function<Job::Ending()> work);

} // namespace thaw
