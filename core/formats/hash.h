#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace thaw {

/// A 128-bit XXH3 hash. It tells of accidents, such as changed data or a flipped bit.
class Hasher {
public:
    Hasher();

    void add(std::string_view bytes);

    /// Adds the length too, so that neighbouring texts cannot run together.
    void addText(std::string_view text);

    template <typename Number>
    void addNumbers(std::span<const Number> numbers) {
        add({reinterpret_cast<const char*>(numbers.data()), numbers.size_bytes()});
    }

    /// 32 hexadecimal digits.
    std::string digest() const;

private:
    std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> m_state;
};

} // namespace thaw
