#include "ui/jobs/job.h"

#include "ui/kit/text.h"

#include <QCoreApplication>
#include <QPointer>
#include <QtConcurrentRun>

namespace thaw {

namespace {

/// A promise's progress must rise, but the share starts again with each part of the work. So the
/// value counts the reports, and has the percentage as its remainder.
constexpr int kPercentages = 101;

} // namespace

Job::Job(QObject* parent) : QObject(parent) {
    m_pool.setMaxThreadCount(1);
}

Job::~Job() {
    cancel();
    m_pool.waitForDone();
}

void Job::cancel() {
    if (m_current != nullptr) {
        std::exchange(m_current, nullptr)->cancel();
    }
}

void Job::enqueue(std::function<Ending(const Progress&)> work,
                  std::function<void(const Error&)> onError) {
    cancel();
    auto* watcher = m_current = new QFutureWatcher<Ending>(this);
    connect(watcher, &QFutureWatcherBase::progressValueChanged, this, [this, watcher](int value) {
        if (watcher == m_current && value > 0) {
            emit progressed(watcher->progressText(), watcher->progressValue() % kPercentages);
        }
    });
    connect(watcher, &QFutureWatcherBase::finished, this, [this, watcher] {
        const Ending ending = watcher == m_current ? watcher->result() : Ending();
        m_current = watcher == m_current ? nullptr : m_current;
        watcher->deleteLater();
        emit ended();
        if (ending) {
            ending();
        }
    });
    watcher->setFuture(QtConcurrent::run(
        &m_pool, [run = std::move(work), report = std::move(onError)](QPromise<Ending>& promise) {
            std::atomic<int> reports = 0;
            std::atomic<int> told = -1;
            const Progress progress([&](std::string_view task, double share) {
                if (const int percent = std::clamp(qRound(100 * share), 0, 100);
                    told.exchange(percent) != percent) {
                    promise.setProgressValueAndText(++reports * kPercentages + percent, qt(task));
                }
                return !promise.isCanceled();
            });
            Ending ending;
            try {
                ending = run(progress);
            } catch (const Cancelled&) { // NOLINT(bugprone-empty-catch): nothing follows.
            } catch (const Error& error) {
                ending = [report, error] { report(error); };
            } catch (const std::exception& other) {
                ending = [report, error = Error({}, other.what())] { report(error); };
            }
            promise.addResult(std::move(ending));
        }));
}

void inBackground(QObject* context, std::function<Job::Ending()> work) {
    auto* job = new Job(QCoreApplication::instance());
    QObject::connect(job, &Job::ended, job, &QObject::deleteLater);
    job->start([run = std::move(work)](const Progress&) { return run(); },
               [alive = QPointer(context)](const Job::Ending& ending) {
                   if (alive) {
                       ending();
                   }
               },
               [](const Error& error) { qWarning("%s", error.what()); });
}

} // namespace thaw
