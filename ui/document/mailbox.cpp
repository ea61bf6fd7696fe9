#include "ui/document/mailbox.h"

#include "core/base/error.h"

#include <sys/eventfd.h>
#include <unistd.h>

namespace thaw {

Mailbox::Mailbox()
    : m_bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)), m_notifier(m_bell, QSocketNotifier::Read) {
    THAW_ASSERT(m_bell >= 0);
    QObject::connect(&m_notifier, &QSocketNotifier::activated, &m_notifier, [this] { deliver(); });
}

Mailbox::~Mailbox() {
    m_notifier.setEnabled(false);
    close(m_bell);
}

void Mailbox::post(std::function<void()> letter) {
    const std::lock_guard lock(m_mutex);
    m_letters.push_back(std::move(letter));
    eventfd_write(m_bell, 1);
}

void Mailbox::deliver() {
    // Only those that have rung, so that a busy sender cannot keep the window from its events.
    eventfd_t rung = 0;
    eventfd_read(m_bell, &rung);
    for (; rung > 0; --rung) {
        next()();
    }
}

std::function<void()> Mailbox::next() {
    const std::lock_guard lock(m_mutex);
    std::function<void()> letter = std::move(m_letters.front());
    m_letters.pop_front();
    return letter;
}

} // namespace thaw
