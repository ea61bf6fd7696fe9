#include "core/data/seen_examples.h"

#include "core/data/field.h"

#include <xxhash.h>

#include <algorithm>
#include <cmath>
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

/// Does not depend on the other rows: a text counts by its letters, and a gap as a gap.
std::uint64_t fingerprintOfRow(const Source& source, Index row, std::uint64_t seed, Floats& plain) {
    const Array& array = source.array;
    if (!source.files.empty() && !source.derived) {
        return Random(seed).bits(source.files.begin()[source.originOf(row)].fingerprint);
    }
    Index size = 1;
    for (std::size_t axis = 1; axis < array.shape.size(); ++axis) {
        size *= array.shape[axis];
    }
    Index at = row * size;
    if (!source.classNames.empty() && size == 1 && array.at(at) >= 0) {
        return fingerprintOfText(source.classNames[static_cast<std::size_t>(array.at(at))], seed);
    }
    if (!array.bytes.empty()) {
        return fingerprintOf(std::as_bytes(std::span(array.bytes.data() + at, size)), seed);
    }
    plain.clear();
    const auto take = [&] {
        const float number = array.floats.empty() ? static_cast<float>(array.doubles.begin()[at++])
                                                  : array.floats.begin()[at++];
        return std::isnan(number) ? INFINITY : number + 0.0F; // Without a negative zero.
    };
    while (source.columns.empty() && std::ssize(plain) < size) {
        plain.push_back(take());
    }
    for (const ColumnInfo& column : source.columns) {
        if (column.kind != ColumnInfo::Kind::Text && column.width() > 0) {
            plain.push_back(take());
        }
        for (const std::string& value : column.values) {
            seed = take() != 0 ? fingerprintOfText(value, seed + plain.size()) : seed;
        }
    }
    return fingerprintOf(std::as_bytes(std::span(plain)), seed);
}

void sortAsSet(Fingerprints& examples) {
    std::ranges::sort(examples);
    examples.erase(std::unique(examples.begin(), examples.end()), examples.end());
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
    Floats spare;
    for (Index i = 0; std::uint64_t& example : examples) {
        for (const Field* field : group) {
            const Selection& own = field->*side;
            example = fingerprintOfRow(*own.source, own.storedRow(i), example, spare);
        }
        example >>= 64 - kFingerprintBits;
        ++i;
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
