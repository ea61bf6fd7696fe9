#include "ui/document/task_list.h"

#include "ui/kit/text.h"

#include <algorithm>
#include <chrono>

namespace thaw {

TaskList::TaskList(Mailbox& mailbox, std::function<void()> changed)
    : m_mailbox(mailbox), m_changed(std::move(changed)) {}

TaskList::~TaskList() {
    for (Entry& entry : m_entries) {
        entry.cancelled = true;
    }
    for (Entry& entry : m_entries) {
        entry.thread.join();
    }
}

int TaskList::start(Task task) {
    Entry& entry = m_entries.emplace_back();
    entry.number = ++m_started;
    entry.state.text = task.text;
    entry.task = std::move(task);
    entry.thread = std::thread([this, &entry] { perform(entry); });
    m_changed();
    return entry.number;
}

void TaskList::cancel(int number) {
    for (Entry& entry : m_entries) {
        if (entry.number == number) {
            entry.cancelled = true;
        }
    }
    m_changed();
}

bool TaskList::isUnderWay(int number) const {
    return std::ranges::any_of(m_entries, [number](const Entry& entry) {
        return entry.number == number && !entry.cancelled;
    });
}

int TaskList::countUnderWay() const {
    return static_cast<int>(
        std::ranges::count_if(m_entries, [](const Entry& entry) { return !entry.cancelled; }));
}

std::optional<TaskState> TaskList::newest() const {
    const auto found = std::find_if(m_entries.rbegin(), m_entries.rend(),
                                    [](const Entry& entry) { return !entry.cancelled; });
    return found == m_entries.rend() ? std::nullopt : std::optional(found->state);
}

void TaskList::cancelNewest() {
    const auto found = std::find_if(m_entries.rbegin(), m_entries.rend(),
                                    [](const Entry& entry) { return !entry.cancelled; });
    if (found != m_entries.rend()) {
        cancel(found->number);
    }
}

void TaskList::perform(Entry& entry) {
    using Clock = std::chrono::steady_clock;
    std::atomic<Clock::time_point> quietUntil{};
    const Progress progress([&](std::string_view part, double share) {
        if (const auto now = Clock::now(); now >= quietUntil.load()) {
            quietUntil = now + std::chrono::milliseconds(50);
            m_mailbox.post([this, &entry, detail = std::string(part), share] {
                entry.state = {entry.task.text + (detail.empty() ? "" : ": ") + qt(detail), share};
                m_changed();
            });
        }
        return !entry.cancelled;
    });
    bool completed = true;
    std::optional<std::string> error;
    try {
        entry.task.work(progress);
    } catch (const Cancelled&) {
        completed = false;
    } catch (const std::exception& problem) {
        completed = false;
        error = problem.what();
    }
    m_mailbox.post([this, &entry, completed, error] { finish(entry, completed, error); });
}

void TaskList::finish(Entry& entry, bool completed, const std::optional<std::string>& error) {
    entry.thread.join();
    const Task task = std::move(entry.task);
    const bool cancelled = entry.cancelled;
    m_entries.remove_if([&](const Entry& other) { return &other == &entry; });
    if (cancelled || (!completed && !error)) {
        task.cancelled();
    } else if (error) {
        task.failed(qt(*error));
    } else {
        task.done();
    }
    m_changed();
}

} // namespace thaw
