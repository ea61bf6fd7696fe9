#include "core/formats/npy.h"

#include "core/base/files.h"

#include <algorithm>
#include <charconv>

namespace thaw {

namespace {

constexpr std::size_t kLongestNpyHeader = 1U << 20;

/// The header is a Python dictionary with three known keys.
class NpyDictionary {
public:
    NpyDictionary(std::string text, Place place)
        : m_text(std::move(text)), m_place(std::move(place)) {
        std::erase_if(m_text, [](char letter) { return letter == ' ' || letter == '\n'; });
        std::ranges::replace(m_text, '"', '\'');
    }

    ElementType type() const {
        const std::string_view rest = after("descr");
        if (rest.starts_with('[')) {
            fail(m_place, "holds records with named parts; expected a plain array of numbers");
        }
        const std::string_view name = between(rest, '\'', '\'', "descr");
        const std::string_view code = name.substr(name.find_first_of("<>|=") == 0 ? 1 : 0);
        using Kind = ElementType::Kind;
        for (const auto& [letter, kind, sizes] :
             {std::tuple{'b', Kind::Bool, "1"}, std::tuple{'i', Kind::Signed, "1248"},
              std::tuple{'u', Kind::Unsigned, "1248"}, std::tuple{'f', Kind::Float, "248"}}) {
            if (code.size() == 2 && code[0] == letter &&
                std::string_view(sizes).find(code[1]) != std::string_view::npos) {
                return {kind, static_cast<std::size_t>(code[1] - '0'), name.starts_with('>')};
            }
        }
        fail(m_place,
             "holds {} (type \"{}\"); expected booleans, integers or floats of up to 64 bits",
             contentsOf(code), name.substr(0, 20));
    }

    bool columnMajor() const {
        const std::string_view rest = after("fortran_order");
        if (!rest.starts_with("True") && !rest.starts_with("False")) {
            reject("fortran_order");
        }
        return rest.starts_with("True");
    }

    Shape shape() const {
        Shape shape;
        for (std::string_view rest = between(after("shape"), '(', ')', "shape"); !rest.empty();) {
            std::string_view item = rest.substr(0, rest.find(','));
            rest.remove_prefix(std::min(item.size() + 1, rest.size()));
            item.remove_suffix(item.ends_with('L') ? 1 : 0); // As Python 2 wrote it.
            Index size = -1;
            const char* end = item.data() + item.size();
            if (std::from_chars(item.data(), end, size).ptr != end || size < 0) {
                reject("shape");
            }
            shape.push_back(size);
        }
        if (shape.size() > kMostAxes) {
            fail(m_place, "has {} axes, and the limit is {}", shape.size(), kMostAxes);
        }
        return shape;
    }

private:
    static std::string_view contentsOf(std::string_view code) {
        switch (code.empty() ? ' ' : code[0]) {
        case 'O':
            return "Python objects";
        case 'U':
        case 'S':
            return "text";
        case 'c':
            return "complex numbers";
        case 'M':
        case 'm':
            return "dates or durations";
        default:
            return "an unknown kind of number";
        }
    }

    [[noreturn]] void reject(std::string_view key) const {
        fail(m_place, "is damaged: its .npy header has no valid \"{}\"", key);
    }

    std::string_view after(std::string_view key) const {
        const std::string mark = fmt::format("'{}':", key);
        const std::size_t at = m_text.find(mark);
        if (at == std::string::npos) {
            reject(key);
        }
        return std::string_view(m_text).substr(at + mark.size());
    }

    std::string_view between(std::string_view text, char open, char close,
                             std::string_view key) const {
        const std::size_t end = text.find(close, 1);
        if (!text.starts_with(open) || end == std::string_view::npos) {
            reject(key);
        }
        return text.substr(1, end - 1);
    }

    std::string m_text;
    Place m_place;
};

} // namespace

ArrayHeader readNpyHeader(ByteSource& source) {
    const std::string start = source.take(kNpyMark.size() + 2, "its header");
    if (!start.starts_with(kNpyMark)) {
        fail(source.place(), "is not a .npy array");
    }
    const int version = static_cast<unsigned char>(start[kNpyMark.size()]);
    if (version < 1 || version > 3) {
        fail(source.place(), "expected .npy version 1, 2 or 3, found {}", version);
    }
    const std::size_t length = littleEndian(source.take(version == 1 ? 2 : 4, "its header"));
    if (length > kLongestNpyHeader) {
        fail(source.place(), "is damaged: its .npy header claims {} bytes", length);
    }
    const NpyDictionary dictionary(source.take(length, "its header"), source.place());
    return {dictionary.type(), dictionary.shape(), dictionary.columnMajor()};
}

void writeNpy(const std::filesystem::path& file, const Tensor& tensor) {
    std::string header =
        fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}{}), }}",
                    fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
    // The numbers start at a multiple of 64 bytes.
    header.append(63 - (kNpyMark.size() + 4 + header.size()) % 64, ' ').push_back('\n');
    AtomicFile target(file);
    target.write(std::string(kNpyMark) + littleEndianBytes(1, 2) +
                 littleEndianBytes(header.size(), 2) + header);
    target.write(rawBytes(tensor));
    target.commit();
}

} // namespace thaw
