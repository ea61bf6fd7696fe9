#pragma once

#include "core/base/progress.h"
#include "core/record/column.h"

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace thaw {

/// Appends a row a step to a metrics file. Rows wait in memory until a block is full or `flush` is
/// called, so whoever wants readers to follow calls `flush` some ten times a second.
///
/// A WriteError loses nothing: the rows stay in memory, and the next `flush` tries again.
class MetricsWriter {
public:
    /// Opens or makes the file so that the next row is that of step `stepsDone + 1`. Later rows
    /// and a torn tail are dropped, and a crash meanwhile harms no earlier row. Earlier rows that
    /// are missing or damaged stay a gap. Throws if the file is of a later format.
    MetricsWriter(std::filesystem::path file, std::vector<Column> columns,
                  std::int64_t stepsDone = 0);

    /// Flushes if it can.
    ~MetricsWriter();
    MetricsWriter(const MetricsWriter&) = delete;
    MetricsWriter& operator=(const MetricsWriter&) = delete;

    /// Goes on with other columns. The file keeps those that are no longer among them, and is
    /// written anew at the next flush.
    void setColumns(std::vector<Column> columns);

    /// Takes a value for each column. The row has been taken even if this throws WriteError.
    void append(std::span<const float> row);

    /// Puts those of `values` that are numbers into the last row, if there is one.
    void amend(std::span<const float> values);

    /// Hands every row to the system: readers see them, and they survive the end of the process.
    void flush();

    /// Flushes, and waits until the rows would survive a power cut.
    void sync();

    /// The file has become another writer's: every flush from now on fails.
    void letGo() { m_gone = true; }

    /// As they were last given.
    std::span<const Column> columns() const { return std::span(m_columns).first(m_given); }

    /// The step of the last row taken.
    std::int64_t stepsDone() const { return m_written + static_cast<std::int64_t>(m_waiting); }

private:
    /// Finds where `step` ends. False if the file cannot simply be cut there.
    bool findEndOf(std::int64_t step);
    void reopen();
    void dropTornTail();
    bool takeBackLastBlock();

    std::filesystem::path m_file;
    std::vector<Column> m_columns;
    std::size_t m_given; ///< The columns past these get no more values.
    std::size_t m_blockRows = 0;
    std::vector<float> m_rows; ///< Row after row; the first `m_waiting` are not in the file yet.
    std::size_t m_waiting = 0;
    std::string m_bytes;
    std::int64_t m_written; ///< The step of the last row in the file.
    std::int64_t m_size = 0;
    std::uint32_t m_link = 0;
    int m_descriptor = -1;
    bool m_gone = false;
    bool m_stale = false; ///< The file has other columns, or rows to drop from within a block.
    bool m_torn = false;  ///< A failed write may have left bytes past `m_size`.
};

/// Writes the rows of `from` up to `lastStep` as the new file `to`, whole or not at all. `from`
/// may be growing meanwhile.
void copyMetrics(const std::filesystem::path& from, const std::filesystem::path& to,
                 std::int64_t lastStep, const Progress& progress = {});

} // namespace thaw
