#include "ui/jobs/job.h"
#include "ui/kit/text.h"

namespace thaw {

Job::Job(QObject* parent) : QObject(parent), m_thread([this] { serve(); }) {}

Job::~Job() {
    cancel();
    {
        const std::scoped_lock lock(m_mutex);
        m_closing = true;
    }
    m_wake.notify_one();
    m_thread.join();
}

void Job::cancel() {
    ++m_ticket;
    m_busy = false;
    const std::scoped_lock lock(m_mutex);
    m_waiting = nullptr;
}

void Job::serve() {
    std::unique_lock lock(m_mutex);
    while (true) {
        m_wake.wait(lock, [this] { return m_closing || m_waiting; });
        if (m_closing) {
            return;
        }
        std::function<void()> job = std::exchange(m_waiting, nullptr);
        lock.unlock();
        job();
        job = nullptr;
        lock.lock();
    }
}

void Job::deliver(int ticket, std::function<void()> action) {
    const std::scoped_lock lock(m_mutex);
    m_deliveries.emplace_back(ticket, std::move(action));
    QMetaObject::invokeMethod(this, "takeDeliveries", Qt::QueuedConnection);
}

void Job::takeDeliveries() {
    std::unique_lock lock(m_mutex);
    // Each delivery has a call of its own, as an action may destroy this object.
    const auto [ticket, action] = std::move(m_deliveries.front());
    m_deliveries.pop_front();
    lock.unlock();
    if (ticket == m_ticket) {
        action();
    }
}

void Job::enqueue(std::function<std::function<void()>(const Progress&)> work,
                  std::function<void(const Error&)> onError) {
    cancel();
    m_busy = true;
    const std::scoped_lock lock(m_mutex);
    m_waiting = [this, ticket = m_ticket.load(), run = std::move(work),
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
        deliver(ticket, [this, end = std::move(ending)] {
            m_busy = false;
            end();
        });
    };
    m_wake.notify_one();
}

} // namespace thaw
