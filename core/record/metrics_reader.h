#pragma once

#include "core/base/names.h"
#include "core/record/column.h"
#include "core/record/metrics_block.h"

#include <filesystem>
#include <memory>

namespace thaw {

/// Reads a metrics file block by block, also while it is being written. A torn last block counts
/// as not yet written. Damaged blocks are skipped and named, and leave a gap in the steps.
class MetricsReader {
public:
    /// Throws if the file cannot be read or is of a later format. A damaged header throws too,
    /// unless `expected` gives the columns.
    explicit MetricsReader(const std::filesystem::path& file,
                           const std::vector<Column>* expected = nullptr);
    ~MetricsReader();
    MetricsReader(const MetricsReader&) = delete;
    MetricsReader& operator=(const MetricsReader&) = delete;

    const std::vector<Column>& columns() const;

    /// The next block, good until the next call. Null at the end, where more may come later.
    const MetricsBlock* next();

    /// Goes to a block at or shortly before `step`, or as near as the file has been read.
    void seek(std::int64_t step);

    /// Goes to the last few blocks without reading those before them.
    void skipToTail();

    /// Whether rows that were read have since been dropped or replaced, as by a resume from an
    /// earlier checkpoint. Then start again with a new reader.
    bool rewritten() const;

    /// How far into the file the reader is, from 0 to 1.
    double share() const;

    /// A message for each damaged stretch met so far, with the file and the steps lost.
    const Names& damage() const;

    /// Where a writer goes on from.
    struct End {
        std::int64_t offset = 0; ///< Past the furthest block read; 0 if the header is damaged.
        std::uint32_t link = 0;
    };
    End end() const;

    /// Where a writer would go on from to write the furthest block again.
    End lastStart() const;

private:
    struct Parts;
    std::unique_ptr<Parts> m_parts;
};

/// How a run ended, or where it is now.
struct LatestMetrics {
    std::vector<Column> columns;
    std::int64_t step = 0;     ///< Of the last row, or 0.
    std::vector<float> values; ///< The last that each column has near the end, or not-a-number.
};

/// Takes the same short time for a file of any length.
LatestMetrics latestMetrics(const std::filesystem::path& file);

} // namespace thaw
