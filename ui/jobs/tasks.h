#pragma once

#include "core/base/progress.h"
#include "ui/document/mailbox.h"

#include <QString>

#include <atomic>
#include <list>
#include <optional>
#include <thread>

namespace thaw {

/// Long work that is under way.
struct TaskState {
    QString text;
    double share = 0; ///< From 0 to 1.
};

/// Long pieces of work, each on a thread of its own. All callbacks run on the GUI thread.
class TaskList {
public:
    struct Task {
        QString text;
        std::function<void(const Progress&)> work;
        std::function<void()> done;
        std::function<void(const QString&)> failed;
        std::function<void()> cancelled;
    };

    TaskList(Mailbox& mailbox, std::function<void()> changed);
    /// Cancels all, and waits for them.
    ~TaskList();
    TaskList(const TaskList&) = delete;
    TaskList& operator=(const TaskList&) = delete;

    /// Returns a number for `cancel`.
    int start(Task task);
    void cancel(int number);

    // These pass over tasks that have been cancelled.
    bool isUnderWay(int number) const;
    int countUnderWay() const;
    std::optional<TaskState> newest() const;
    void cancelNewest();

private:
    struct Entry {
        int number = 0;
        Task task;
        TaskState state;
        std::atomic<bool> cancelled = false;
        std::thread thread;
    };

    void perform(Entry& entry);
    void finish(Entry& entry, bool completed, const std::optional<std::string>& error);

    Mailbox& m_mailbox;
    std::function<void()> m_changed;
    std::list<Entry> m_entries;
    int m_started = 0;
};

} // namespace thaw
