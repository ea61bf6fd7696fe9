#pragma once

#include "core/base/error.h"
#include "core/record/column.h"
#include "core/record/metrics_block.h"

#include <optional>
#include <string>
#include <string_view>

/// The bytes of a metrics file, as docs/metrics.md lays them out.
namespace thaw::metrics {

constexpr std::string_view kBlockMagic = "ROWS";
constexpr std::size_t kPreambleBytes = 24;
constexpr std::size_t kMostRows = 4096; ///< In a block.

std::string encodeHeader(const std::vector<Column>& columns);

/// The size of the whole header from its first kPreambleBytes, or nothing if they are damaged.
/// Throws if the file is of a later format.
std::optional<std::size_t> headerSize(std::string_view preamble, const Place& place);

/// Nothing if the header is damaged.
std::optional<std::vector<Column>> decodeHeader(std::string_view header);

/// Stored as it lies in memory.
struct BlockHeader {
    char magic[4];
    std::uint32_t rows;
    std::int64_t firstStep;
    std::uint32_t bodyBytes;
    std::uint32_t bodyCheck;
    std::uint32_t link; ///< The `check` of the block before, so that it stands for all of them.
    std::uint32_t check;
};

/// Where to find one column's values: `stride` floats apart, or all the same if that is 0.
struct Cells {
    const float* first;
    std::size_t stride;
};

/// Appends a block to `bytes`, and returns its `check`.
std::uint32_t encodeBlock(std::string& bytes, std::int64_t firstStep, std::size_t rows,
                          std::span<const Cells> columns, std::uint32_t link);

/// Nothing unless `bytes` begin with an undamaged block header.
std::optional<BlockHeader> decodeBlockHeader(std::string_view bytes);

/// False if the body is damaged.
bool decodeBlock(const BlockHeader& header, std::string_view body, std::size_t columns,
                 MetricsBlock& block);

} // namespace thaw::metrics
