#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>

namespace thaw {

/// Where a piece of input came from. Any part may be missing.
struct Place {
    std::string file;
    int line = 0;       ///< From 1.
    std::string within; ///< Such as `layer "A.out"` or `row 7, column "age"`.

    /// The same file and line, with `part` in place of `within`.
    Place in(std::string part) const { return {file, line, std::move(part)}; }

    /// `file:line: within`, without the parts that are missing.
    std::string text() const;
};

/// Bad input. `what()` is the place followed by the cause.
class Error : public std::runtime_error {
public:
    Error(Place place, std::string cause);

    const Place& place() const { return m_place; }
    const std::string& cause() const { return m_cause; }

private:
    Place m_place;
    std::string m_cause;
};

/// Throws an Error. The cause says what was expected and what was found, and has no full stop.
template <typename... Arguments>
[[noreturn]] void fail(const Place& place, fmt::format_string<Arguments...> cause,
                       Arguments&&... arguments) {
    throw Error(place, fmt::format(cause, std::forward<Arguments>(arguments)...));
}

[[noreturn]] void assertionFailed(const char* condition, const char* file, int line);

} // namespace thaw

/// For bugs, never for input. Stays on in release builds.
#define THAW_ASSERT(condition)                                                                     \
    ((condition) ? void(0) : ::thaw::assertionFailed(#condition, __FILE__, __LINE__))
