#include "core/data/seen_examples.h"

#include "core/data/field.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace thaw {

namespace {

/// With a million examples, one new example in a million is taken for seen.
constexpr int kFingerprintBits = 40;
/// They must fit into the header of a safetensors file.
constexpr std::size_t kMostFingerprints = 10'000'000;

// The text holds the differences between sorted fingerprints, five bits a letter with the lowest
// first. A letter of the second half ends its number.
constexpr std::string_view kPackedLetters =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
constexpr char kIncompleteMark = '+';

std::uint64_t fingerprintOfText(std::string_view text, std::uint64_t seed) {
    return fingerprintOf(std::as_bytes(std::span(text)), seed);
}

/// A row's fingerprint does not depend on the other rows: a text counts by its letters, and a gap
/// as a gap.
class RowFingerprints {
public:
    explicit RowFingerprints(const Source& source)
        : m_source(source), m_size(elementCount(exampleShape(source.array.shape))),
          m_hasText(std::ranges::count(source.columns, ColumnInfo::Kind::Text, &ColumnInfo::kind) >
                    0) {}

    std::uint64_t of(Index row, std::uint64_t seed) {
        const Array& array = m_source.array;
        const Index at = row * m_size;
        if (!m_source.files.empty() && !m_source.derived) {
            return Random(seed).bits(m_source.files.begin()[m_source.originOf(row)].fingerprint);
        }
        if (!m_source.classNames.empty() && m_size == 1) {
            return fingerprintOfText(m_source.classNames[static_cast<std::size_t>(array.at(at))],
                                     seed);
        }
        if (!array.bytes.empty()) {
            return fingerprintOf(std::as_bytes(std::span(array.bytes.data() + at, m_size)), seed);
        }
        m_plain.resize(static_cast<std::size_t>(m_size));
        withStoredNumbers(array, [&](const auto* stored) {
            std::transform(stored + at, stored + at + m_size, m_plain.begin(), [](auto x) {
                return static_cast<float>(x) + 0.0F;
            }); // No negative zero.
        });
        seed = m_hasText ? takeOutTexts(seed) : seed;
        return fingerprintOf(std::as_bytes(std::span(m_plain)), seed);
    }

private:
    std::uint64_t takeOutTexts(std::uint64_t seed) {
        auto kept = m_plain.begin();
        auto next = kept;
        for (const ColumnInfo& column : m_source.columns) {
            if (column.kind != ColumnInfo::Kind::Text) {
                kept = std::copy_n(next, column.width(), kept);
            } else if (const auto one = std::find(next, next + column.width(), 1.0F);
                       one != next + column.width()) {
                seed = fingerprintOfText(column.values.begin()[one - next], seed);
            } else {
                ++seed;
            }
            next += column.width();
        }
        m_plain.erase(kept, m_plain.end());
        return seed;
    }

    const Source& m_source;
    Index m_size;
    bool m_hasText;
    Floats m_plain;
};

/// They are spread evenly, so their first bits put them nearly in order.
void sortAsSet(Fingerprints& examples) {
    const int bits = static_cast<int>(std::bit_width(examples.size() / 8));
    std::vector<std::ptrdiff_t> starts((std::size_t{1} << bits) + 1);
    for (const std::uint64_t example : examples) {
        ++starts[example >> (kFingerprintBits - bits)];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    Fingerprints sorted(examples.size());
    for (const std::uint64_t example : examples) {
        sorted.begin()[--starts[example >> (kFingerprintBits - bits)]] = example;
    }
    for (std::size_t i = 1; i < starts.size(); ++i) {
        std::sort(sorted.begin() + starts[i - 1], sorted.begin() + starts[i]);
    }
    examples.assign(sorted.begin(), std::unique(sorted.begin(), sorted.end()));
}

} // namespace

std::uint64_t fingerprintOf(std::span<const std::byte> bytes, std::uint64_t seed) {
    return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

Fingerprints fingerprintsOf(std::vector<Field*> group, Selection Field::* side,
                            const Names& targets) {
    const auto isTarget = [&](const Field* field) {
        return std::ranges::count(targets, field->info.name) > 0;
    };
    if (!std::ranges::all_of(group, isTarget)) {
        std::erase_if(group, isTarget);
    }
    std::ranges::sort(group, {}, [](const Field* field) { return field->info.name; });
    Fingerprints examples(static_cast<std::size_t>((group.front()->*side).count()));
    for (const Field* field : group) {
        const Selection& own = field->*side;
        RowFingerprints rows(*own.source);
        for (Index i = 0; std::uint64_t& example : examples) {
            example = rows.of(own.storedRow(i++), example);
        }
    }
    for (std::uint64_t& example : examples) {
        example >>= 64 - kFingerprintBits;
    }
    return examples;
}

SeenLedger::SeenLedger(const SeenExamples& before) {
    std::uint64_t example = 0;
    int shift = 0;
    for (const char letter : before.text()) {
        const std::size_t digit = kPackedLetters.find(letter);
        if (digit == std::string_view::npos || shift >= kFingerprintBits) {
            m_whole = false;
            break;
        }
        example += std::uint64_t{digit % 32} << shift;
        shift = digit < 32 ? shift + 5 : 0;
        if (shift == 0) {
            m_before.push_back(example);
        }
    }
}

std::vector<bool> SeenLedger::find(const Fingerprints& examples) const {
    std::vector<bool> seen;
    for (const std::uint64_t example : examples) {
        seen.push_back(std::ranges::binary_search(m_before, example));
    }
    return seen;
}

SeenExamples SeenLedger::total() && {
    sortAsSet(m_training);
    sortAsSet(m_validating);
    Fingerprints own;
    std::ranges::set_difference(m_training, m_validating, std::back_inserter(own));
    Fingerprints all;
    std::ranges::set_union(m_before, own, std::back_inserter(all));
    const bool fits = all.size() <= kMostFingerprints;
    std::string text;
    for (std::uint64_t last = 0; const std::uint64_t example : fits ? all : m_before) {
        std::uint64_t rest = example - std::exchange(last, example);
        for (; rest >= 32; rest /= 32) {
            text += kPackedLetters[rest % 32];
        }
        text += kPackedLetters[32 + rest];
    }
    text.append(fits && m_whole ? 0 : 1, kIncompleteMark);
    return SeenExamples(std::move(text));
}

} // namespace thaw
