#pragma once

#include <QSocketNotifier>

#include <deque>
#include <functional>
#include <mutex>

namespace thaw {

/// The one way from other threads to the GUI thread. A sender touches nothing of Qt's, so all that
/// crosses over is ordered by a plain mutex, which a race detector can see.
class Mailbox {
public:
    Mailbox();
    ~Mailbox();
    Mailbox(const Mailbox&) = delete;
    Mailbox& operator=(const Mailbox&) = delete;

    /// From any thread. Letters run in order, on the thread that made the mailbox.
    void post(std::function<void()> letter);

private:
    void deliver();
    std::function<void()> next();

    int m_bell;
    QSocketNotifier m_notifier;
    std::mutex m_mutex;
    std::deque<std::function<void()>> m_letters;
};

} // namespace thaw
