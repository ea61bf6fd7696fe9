#pragma once

#include "core/base/error.h"
#include "core/base/progress.h"

#include <QObject>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

namespace thaw {

/// Runs work off the GUI thread, where only the newest counts: starting more cancels the rest.
class Job : public QObject {
    Q_OBJECT

public:
    explicit Job(QObject* parent = nullptr);
    /// Cancels, and waits.
    ~Job() override;

    /// Runs `work(const Progress&)`, and then on this thread `done(result)` or `onError`.
    template <typename Work, typename Done>
    void start(Work work, Done done, std::function<void(const Error&)> onError) {
        enqueue(
            [work, done](const Progress& progress) -> std::function<void()> {
                auto result = std::make_shared<decltype(work(progress))>(work(progress));
                return [done, result] { done(std::move(*result)); };
            },
            std::move(onError));
    }

    void cancel();
    bool busy() const { return m_busy; }

signals:
    void progressed(const QString& task, int percent);

private:
    void enqueue(std::function<std::function<void()>(const Progress&)> work,
                 std::function<void(const Error&)> onError);
    void deliver(int ticket, std::function<void()> action);
    Q_INVOKABLE void takeDeliveries();
    void serve();

    std::atomic<int> m_ticket = 0;
    bool m_busy = false;

    std::mutex m_mutex; ///< Guards the next three. All that crosses threads goes through them.
    std::function<void()> m_waiting;
    std::deque<std::pair<int, std::function<void()>>> m_deliveries;
    bool m_closing = false;
    std::condition_variable m_wake;
    std::thread m_thread;
};

} // namespace thaw
