#pragma once

#include <exception>
#include <functional>
#include <string_view>
#include <utility>

namespace thaw {

/// Thrown out of long work that the user gave up on.
class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

/// How long work tells its caller where it is, and learns that it should stop.
class Progress {
public:
    /// Gets what is being done and the share done, from 0 to 1. Returns false to cancel.
    using Listener = std::function<bool(std::string_view task, double share)>;

    Progress() = default;
    explicit Progress(Listener listener) : m_listener(std::move(listener)) {}

    /// Throws Cancelled if the listener says so.
    void report(std::string_view task, double share) const {
        if (m_listener && !m_listener(task, share)) {
            throw Cancelled();
        }
    }

private:
    Listener m_listener;
};

} // namespace thaw
