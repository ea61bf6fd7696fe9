#include "core/record/metrics_format.h"

#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

namespace thaw::metrics {

namespace {

static_assert(std::endian::native == std::endian::little && sizeof(BlockHeader) == 32);

constexpr std::string_view kFileMagic = "THAWMETR";
constexpr std::uint32_t kFormat = 1;
constexpr std::size_t kMostBytes = std::size_t{64} << 20; // Of a header or a block.
constexpr std::int64_t kMostStep = std::int64_t{1} << 53;

// A kind is stored as its place in this list, which may only grow.
constexpr std::array kStoredKinds{Column::Kind::Loss,
                                  Column::Kind::Objective,
                                  Column::Kind::GradientNorm,
                                  Column::Kind::Accuracy,
                                  Column::Kind::Validation,
                                  Column::Kind::ValidationAccuracy,
                                  Column::Kind::LayerGradientNorm,
                                  Column::Kind::ProbeNorm,
                                  Column::Kind::Trained,
                                  Column::Kind::Frozen,
                                  Column::Kind::Epoch,
                                  Column::Kind::LearningRate,
                                  Column::Kind::Metric,
                                  Column::Kind::WeightNorm};

std::uint32_t checkOf(std::string_view bytes) {
    return static_cast<std::uint32_t>(XXH3_64bits(bytes.data(), bytes.size()));
}

std::uint32_t checkOf(const BlockHeader& header) {
    return checkOf({reinterpret_cast<const char*>(&header), offsetof(BlockHeader, check)});
}

void putWord(std::string& bytes, std::size_t number) {
    const auto word = static_cast<std::uint32_t>(number);
    bytes.append(reinterpret_cast<const char*>(&word), sizeof word);
}

std::uint32_t wordAt(std::string_view bytes, std::size_t offset) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + offset, sizeof word);
    return word;
}

/// Takes a length and that much text off the front of `bytes`.
bool takeText(std::string_view& bytes, std::string& text) {
    if (bytes.size() < 4 || wordAt(bytes, 0) > bytes.size() - 4) {
        return false;
    }
    text = bytes.substr(4, wordAt(bytes, 0));
    bytes.remove_prefix(4 + text.size());
    return true;
}

} // namespace

std::string encodeHeader(const std::vector<Column>& columns) {
    std::string list;
    for (const Column& column : columns) {
        const auto* kind = std::ranges::find(kStoredKinds, column.kind);
        THAW_ASSERT(kind != kStoredKinds.end());
        list.push_back(static_cast<char>(kind - kStoredKinds.begin()));
        for (const std::string* text : {&column.subject, &column.objective}) {
            putWord(list, text->size());
            list += *text;
        }
    }
    std::string bytes(kFileMagic);
    putWord(bytes, kFormat);
    putWord(bytes, list.size());
    putWord(bytes, checkOf(list));
    putWord(bytes, checkOf(bytes));
    return bytes + list;
}

std::optional<std::size_t> headerSize(std::string_view preamble, const Place& place) {
    if (preamble.size() < kPreambleBytes || !preamble.starts_with(kFileMagic) ||
        wordAt(preamble, 20) != checkOf(preamble.substr(0, 20))) {
        return {};
    }
    if (wordAt(preamble, 8) != kFormat) {
        fail(place, "has metrics of format {}, and this version of Thaw reads format {}",
             wordAt(preamble, 8), kFormat);
    }
    if (wordAt(preamble, 12) > kMostBytes) {
        return {};
    }
    return kPreambleBytes + wordAt(preamble, 12);
}

std::optional<std::vector<Column>> decodeHeader(std::string_view header) {
    std::string_view list = header.substr(kPreambleBytes);
    if (list.size() != wordAt(header, 12) || checkOf(list) != wordAt(header, 16)) {
        return {};
    }
    std::vector<Column> columns;
    while (!list.empty()) {
        const auto kind = static_cast<unsigned char>(list.front());
        list.remove_prefix(1);
        Column& column = columns.emplace_back();
        if (kind >= kStoredKinds.size() || !takeText(list, column.subject) ||
            !takeText(list, column.objective)) {
            return {};
        }
        column.kind = kStoredKinds[kind];
    }
    return columns;
}

std::uint32_t encodeBlock(std::string& bytes, std::int64_t firstStep, std::size_t rows,
                          std::span<const Cells> columns, std::uint32_t link) {
    THAW_ASSERT(rows >= 1 && rows <= kMostRows);
    const std::size_t start = bytes.size();
    bytes.resize(start + sizeof(BlockHeader) + columns.size() * (1 + rows * sizeof(float)));
    char* const body = bytes.data() + start + sizeof(BlockHeader);
    char* varies = body;
    char* end = body + columns.size();
    for (const auto [first, stride] : columns) {
        // Bits are compared, since not-a-number differs from itself.
        const auto firstBits = std::bit_cast<std::uint32_t>(*first);
        std::uint32_t differences = 0;
        for (std::size_t row = 0; row < rows; ++row) {
            const auto bits = std::bit_cast<std::uint32_t>(first[row * stride]);
            differences |= bits ^ firstBits;
            std::memcpy(end + row * sizeof bits, &bits, sizeof bits);
        }
        *varies++ = differences != 0 ? 1 : 0;
        end += (differences != 0 ? rows : 1) * sizeof(float);
    }
    BlockHeader header{.rows = static_cast<std::uint32_t>(rows),
                       .firstStep = firstStep,
                       .bodyBytes = static_cast<std::uint32_t>(end - body),
                       .bodyCheck = checkOf({body, end}),
                       .link = link};
    kBlockMagic.copy(header.magic, sizeof header.magic);
    header.check = checkOf(header);
    std::memcpy(bytes.data() + start, &header, sizeof header);
    bytes.resize(start + sizeof header + header.bodyBytes);
    return header.check;
}

std::optional<BlockHeader> decodeBlockHeader(std::string_view bytes) {
    BlockHeader header{};
    if (bytes.size() < sizeof header || !bytes.starts_with(kBlockMagic)) {
        return {};
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    if (header.check != checkOf(header) || header.rows < 1 || header.rows > kMostRows ||
        header.firstStep < 1 || header.firstStep > kMostStep || header.bodyBytes > kMostBytes) {
        return {};
    }
    return header;
}

bool decodeBlock(const BlockHeader& header, std::string_view body, std::size_t columns,
                 MetricsBlock& block) {
    if (body.size() < columns || checkOf(body) != header.bodyCheck) {
        return false;
    }
    block.starts.resize(columns + 1);
    std::size_t count = 0;
    for (std::size_t column = 0; column < columns; ++column) {
        block.starts[column] = count;
        count += body[column] != 0 ? header.rows : 1;
    }
    block.starts[columns] = count;
    if (body.size() != columns + count * sizeof(float)) {
        return false;
    }
    block.firstStep = header.firstStep;
    block.rows = header.rows;
    block.values.resize(count);
    body.copy(reinterpret_cast<char*>(block.values.data()), count * sizeof(float), columns);
    return true;
}

} // namespace thaw::metrics
