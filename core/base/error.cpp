#include "core/base/error.h"

#include <cstdio>
#include <cstdlib>

namespace thaw {

namespace {

std::string joined(const std::string& first, const std::string& second) {
    return first.empty() || second.empty() ? first + second : first + ": " + second;
}

} // namespace

std::string Place::text() const {
    if (line <= 0) {
        return joined(file, within);
    }
    return joined(file.empty() ? fmt::format("line {}", line) : fmt::format("{}:{}", file, line),
                  within);
}

Error::Error(Place place, std::string cause)
    : std::runtime_error(joined(place.text(), cause)), m_place(std::move(place)),
      m_cause(std::move(cause)) {}

void assertionFailed(const char* condition, const char* file, int line) {
    fmt::print(stderr, "thaw: this is a bug: {} does not hold at {}:{}\n", condition, file, line);
    std::abort();
}

} // namespace thaw
