#pragma once

#include "core/session/run_host.h"
#include "ui/jobs/tasks.h"

#include <QThread>
#include <QTimer>

namespace thaw {

/// The thread on which the open run's host lives. Requests go in through its event queue, and
/// replies and reports come out by value, in order. Each run that it takes has a number, and what
/// is meant for an earlier one is dropped.
class RunThread : public QObject {
    Q_OBJECT

public:
    /// What comes with a report.
    struct News {
        Report report;
        Names warnings;
        std::vector<JournalRecord> records; ///< That are new in the journal.
        std::optional<RunFacts> facts;      ///< If they are new. The journal then starts again.
    };

    RunThread();
    /// Closes the run, and waits for that.
    ~RunThread() override;

    // These can be called from any thread.

    /// Closes the run, and goes on with `host`, or with none. If the run cannot be saved it is
    /// given up all the same for a `host`, and else stays open.
    void replace(int number, std::shared_ptr<RunHost> host, bool holdSchedule = false);

    /// The future is cancelled if that run has gone.
    QFuture<Reply> ask(int number, Request request);

    /// Ends the validation, resume or the like that `busy` has told of.
    void cancelWork() { m_cancel = Cancel::Anything; }

signals:
    void reported(int number, const thaw::RunThread::News& news);
    void halted(thaw::RunHost::Halt why, const QString& message);
    /// Of work that is slow enough to be noticed, and nothing at its end.
    void busy(const std::optional<thaw::TaskState>& state);
    void closeFailed(const QString& message);

private:
    enum class Cancel { Nothing, WhatCanWait, Anything };

    void post(std::function<void()> job);
    void work();
    RunHost::Listener listener();
    bool hearOfWork(std::string_view task, double share, Cancel endsIt);
    void endWork();

    QThread m_thread;
    QTimer m_timer; ///< Lives on the thread, as all that follows the atomics does.
    std::atomic<int> m_waiting = 0;
    std::atomic<Cancel> m_cancel = Cancel::Nothing;
    std::shared_ptr<RunHost> m_host;
    int m_number = 0;
    News m_news; ///< For the next report.
    std::optional<JournalReader> m_journal;
    std::int64_t m_recordCount = 0;
    std::optional<double> m_nextWord; ///< Of the work under way.
    bool m_toldOfWork = false;
};

} // namespace thaw
