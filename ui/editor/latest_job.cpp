#include "ui/editor/latest_job.h"

#include "ui/style/text.h"

namespace thaw {

LatestJob::LatestJob(QObject* parent) : QObject(parent) {
    m_pool.setMaxThreadCount(1);
}

LatestJob::~LatestJob() {
    cancel();
    m_pool.waitForDone();
}

void LatestJob::cancel() {
    ++m_ticket;
    m_busy = false;
    m_pool.clear();
}

void LatestJob::deliver(int ticket, std::function<void()> action) {
    QMetaObject::invokeMethod(
        this,
        [this, ticket, act = std::move(action)] {
            if (ticket == m_ticket) {
                act();
            }
        },
        Qt::QueuedConnection);
}

void LatestJob::enqueue(std::function<std::function<void()>(const Progress&)> work,
                        std::function<void(const Error&)> onError) {
    cancel();
    m_busy = true;
    m_pool.start([this, ticket = m_ticket.load(), run = std::move(work),
                  report = std::move(onError)] {
        int told = -1;
        const Progress progress([&](std::string_view task, double share) {
            if (const int percent = qRound(100 * share); std::exchange(told, percent) != percent) {
                deliver(ticket,
                        [this, text = qt(task), percent] { emit progressed(text, percent); });
            }
            return ticket == m_ticket;
        });
        std::function<void()> ending;
        try {
            ending = run(progress);
        } catch (const Error& error) {
            ending = [report, error] { report(error); };
        } catch (const std::exception& other) {
            ending = [report, error = Error({}, other.what())] { report(error); };
        }
        deliver(ticket, [this, ending] {
            m_busy = false;
            ending();
        });
    });
}

} // namespace thaw
