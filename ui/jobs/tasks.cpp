#include "ui/jobs/tasks.h"

#include <algorithm>

namespace thaw {

namespace {

bool isUnderWay(const std::pair<Job*, TaskState>& entry) {
    return entry.first->busy();
}

} // namespace

Job* Tasks::add(const QString& text) {
    auto* job = new Job(this);
    m_jobs.emplace_back(job, TaskState{text});
    const auto own = [job](const auto& entry) { return entry.first == job; };
    connect(job, &Job::progressed, this, [this, text, own](const QString& part, int percent) {
        std::ranges::find_if(m_jobs, own)->second = {part.isEmpty() ? text : text + ": " + part,
                                                     percent / 100.0};
        emit changed();
    });
    connect(job, &Job::ended, this, [this, job, own] {
        std::erase_if(m_jobs, own);
        job->deleteLater();
    });
    // Queued, so that it comes once the work has begun, and once its result has been dealt with.
    QMetaObject::invokeMethod(this, &Tasks::changed, Qt::QueuedConnection);
    connect(job, &Job::ended, this, &Tasks::changed, Qt::QueuedConnection);
    return job;
}

void Tasks::showOther(std::optional<TaskState> state) {
    m_other = std::move(state);
    emit changed();
}

int Tasks::count() const {
    return static_cast<int>(std::ranges::count_if(m_jobs, isUnderWay));
}

std::optional<TaskState> Tasks::newest() const {
    const auto found = std::find_if(m_jobs.rbegin(), m_jobs.rend(), isUnderWay);
    return m_other || found == m_jobs.rend() ? m_other : found->second;
}

void Tasks::cancelNewest() {
    const auto found = std::find_if(m_jobs.rbegin(), m_jobs.rend(), isUnderWay);
    if (m_other) {
        emit otherCancelled();
    } else if (found != m_jobs.rend()) {
        found->first->cancel();
        emit cancelled();
        emit changed();
    }
}

} // namespace thaw
