#include "ui/document/run_thread.h"

#include "core/record/run_folder.h"
#include "ui/kit/text.h"

#include <QPromise>

#include <cmath>

namespace thaw {

RunThread::RunThread() {
    m_timer.setSingleShot(true);
    m_timer.setTimerType(Qt::PreciseTimer);
    m_timer.moveToThread(&m_thread);
    connect(&m_timer, &QTimer::timeout, &m_timer, [this] { work(); });
    m_thread.start();
}

RunThread::~RunThread() {
    m_cancel = Cancel::Anything;
    post([this] {
        m_host.reset();
        m_timer.stop();
        m_thread.quit();
    });
    m_thread.wait();
}

void RunThread::post(std::function<void()> job) {
    ++m_waiting;
    QMetaObject::invokeMethod(
        &m_timer,
        [this, run = std::move(job)] {
            --m_waiting;
            run();
            endWork();
            work();
        },
        Qt::QueuedConnection);
}

void RunThread::work() {
    if (m_host) {
        const double wait =
            m_host->work([this] { return m_waiting.load(std::memory_order_relaxed) > 0; });
        m_timer.start(static_cast<int>(std::ceil(1000 * wait)));
    }
}

void RunThread::replace(int number, std::shared_ptr<RunHost> host, bool holdSchedule) {
    m_cancel = Cancel::WhatCanWait;
    post([this, number, next = std::move(host), holdSchedule]() mutable {
        m_news = {};
        try {
            if (m_host) {
                m_host->close();
            }
        } catch (const std::exception& error) {
            if (!next) {
                emit closeFailed(qt(error.what()));
                return;
            }
            m_news.warnings.push_back(std::string("The run before could not be saved in full: ") +
                                      error.what());
        }
        m_number = number;
        m_host = std::move(next);
        if (m_host) {
            const RunHost::Listener hearing = listener();
            hearing.changed(m_host->facts());
            m_host->listen(hearing, holdSchedule);
        } else {
            emit reported(number, {.facts = RunFacts()});
        }
    });
}

QFuture<Reply> RunThread::ask(int number, Request request) {
    const auto promise = std::make_shared<QPromise<Reply>>();
    promise->start();
    post([this, number, promise, asked = std::move(request)] {
        if (number == m_number && m_host) {
            m_host->serve(asked, [promise](Reply reply) {
                promise->addResult(std::move(reply));
                promise->finish();
            });
        }
    });
    return promise->future();
}

RunHost::Listener RunThread::listener() {
    const auto hear = [this](const Report& report, const Names& warnings) {
        endWork();
        m_news.report = report;
        m_news.warnings.insert(m_news.warnings.end(), warnings.begin(), warnings.end());
        if (std::exchange(m_recordCount, report.state.recordCount) != report.state.recordCount) {
            m_news.records = m_journal->read();
        }
        emit reported(m_number, std::exchange(m_news, {}));
    };
    const auto progress = [this](Cancel endsIt) {
        return Progress([this, endsIt](std::string_view task, double share) {
            return hearOfWork(task, share, endsIt);
        });
    };
    return {
        hear,
        [this](RunHost::Halt why, const std::string& message) { emit halted(why, qt(message)); },
        [this](RunFacts facts) {
            m_journal.emplace(journalFile(facts.folder));
            m_recordCount = -1;
            m_news.facts = std::move(facts);
        },
        progress(Cancel::WhatCanWait), progress(Cancel::Anything)};
}

bool RunThread::hearOfWork(std::string_view task, double share, Cancel endsIt) {
    constexpr double kInterval = 0.1;
    const Cancel cancel = m_cancel;
    const double now = coarseSeconds();
    if (share >= 1) {
        endWork();
    } else if (now >= m_nextWord.value_or(now)) {
        m_toldOfWork = m_nextWord.has_value();
        m_nextWord = now + (m_toldOfWork ? 1 : 2) * kInterval;
        if (m_toldOfWork) {
            emit busy(TaskState{qt(task), share});
        }
    }
    return cancel < endsIt;
}

void RunThread::endWork() {
    m_nextWord.reset();
    if (m_waiting == 0 || m_toldOfWork) {
        m_cancel = Cancel::Nothing;
    }
    if (std::exchange(m_toldOfWork, false)) {
        emit busy(std::nullopt);
    }
}

} // namespace thaw
