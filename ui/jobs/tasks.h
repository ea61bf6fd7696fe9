#pragma once

#include "ui/jobs/job.h"

#include <optional>

namespace thaw {

/// Long work that is under way.
struct TaskState {
    QString text;
    double share = 0; ///< From 0 to 1.
};

/// The long work that the status bar shows, with its progress and a Cancel button.
class Tasks : public QObject {
    Q_OBJECT

public:
    /// Runs `work(const Progress&)` in a Job of its own, and then `done(result)` here. If it
    /// throws, `failed` is sent with `failure` as the title.
    template <typename Work, typename Done>
    Job* run(const QString& text, const QString& failure, Work work, Done done) {
        Job* job = add(text);
        job->start(std::move(work), std::move(done), [this, failure](const Error& error) {
            emit failed(failure, QString::fromUtf8(error.what()));
        });
        return job;
    }

    /// Shows work that goes on elsewhere, such as a validation, in front of the rest. Nothing ends
    /// it.
    void showOther(std::optional<TaskState> state);

    int count() const; ///< Of the jobs under way.
    std::optional<TaskState> newest() const;
    void cancelNewest();

signals:
    void changed();
    void failed(const QString& title, const QString& message);
    void cancelled();
    void otherCancelled();

private:
    Job* add(const QString& text);

    std::vector<std::pair<Job*, TaskState>> m_jobs;
    std::optional<TaskState> m_other;
};

} // namespace thaw
