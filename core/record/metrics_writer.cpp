#include "core/record/metrics_writer.h"

#include "core/base/files.h"
#include "core/record/metrics_format.h"
#include "core/record/metrics_reader.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace thaw {

namespace {

// Small enough to be turned into columns within the processor's cache.
constexpr std::size_t kMetricsBlockFloats = std::size_t{32} << 10;
constexpr std::size_t kMetricsCopyBytes = std::size_t{1} << 20;
constexpr float kNoValue = std::numeric_limits<float>::quiet_NaN();

/// `columns`, and then the others of `earlier`.
std::vector<Column> withEarlierColumns(std::vector<Column> columns,
                                       const std::vector<Column>& earlier) {
    for (const Column& column : columns == earlier ? std::vector<Column>() : earlier) {
        if (std::ranges::find(columns, column) == columns.end()) {
            columns.push_back(column);
        }
    }
    return columns;
}

std::size_t rowsOfABlock(std::size_t columns) {
    return std::clamp<std::size_t>(kMetricsBlockFloats / (columns + 1), 16, metrics::kMostRows);
}

/// Writes what `reader` has up to `lastStep` as a file with `columns`, matched by name.
MetricsReader::End rewriteMetrics(MetricsReader& reader, const std::filesystem::path& to,
                                  const std::vector<Column>& columns, std::int64_t lastStep,
                                  const Progress& progress) {
    const std::vector<Column>& stored = reader.columns();
    std::vector<std::size_t> sources;
    sources.reserve(columns.size());
    for (const Column& column : columns) {
        sources.push_back(
            static_cast<std::size_t>(std::ranges::find(stored, column) - stored.begin()));
    }
    AtomicFile target(to);
    MetricsReader::End end;
    std::string bytes = metrics::encodeHeader(columns);
    const auto drain = [&] {
        target.write(bytes);
        end.offset += std::ssize(bytes);
        bytes.clear();
    };
    std::vector<metrics::Cells> cells(columns.size(), {&kNoValue, 0});
    for (const MetricsBlock* block = reader.next();
         block != nullptr && block->firstStep <= lastStep; block = reader.next()) {
        for (std::size_t index = 0; index < cells.size(); ++index) {
            if (sources[index] < stored.size()) {
                const auto values = block->column(sources[index]);
                cells[index] = {values.data(), values.size() == 1 ? 0U : 1U};
            }
        }
        const std::int64_t rows = std::min(block->lastStep(), lastStep) - block->firstStep + 1;
        end.link = metrics::encodeBlock(bytes, block->firstStep, static_cast<std::size_t>(rows),
                                        cells, end.link);
        if (bytes.size() >= kMetricsCopyBytes) {
            drain();
            progress.report("Copying the metrics", reader.share());
        }
    }
    drain();
    target.commit();
    return end;
}

} // namespace

MetricsWriter::MetricsWriter(std::filesystem::path file, std::vector<Column> columns,
                             std::int64_t stepsDone)
    : m_file(std::move(file)), m_columns(std::move(columns)), m_given(m_columns.size()),
      m_written(stepsDone) {
    if (std::error_code ignored; !exists(m_file, ignored)) {
        writeFile(m_file, metrics::encodeHeader(m_columns));
    }
    m_columns = withEarlierColumns(m_columns, MetricsReader(m_file, &m_columns).columns());
    m_blockRows = rowsOfABlock(m_columns.size());
    m_rows.resize(m_blockRows * m_columns.size());
    m_stale = !findEndOf(stepsDone);
    reopen();
}

void MetricsWriter::reopen() {
    if (m_stale) {
        MetricsReader reader(m_file, &m_columns);
        const MetricsReader::End end = rewriteMetrics(reader, m_file, m_columns, m_written, {});
        m_size = end.offset;
        m_link = end.link;
    }
    const int descriptor = open(m_file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0 || ftruncate(descriptor, m_size) != 0) {
        const int reason = errno;
        close(descriptor);
        throw WriteError(m_file, reason);
    }
    close(std::exchange(m_descriptor, descriptor));
    m_stale = false;
}

void MetricsWriter::setColumns(std::vector<Column> columns) {
    if (m_waiting == 0 && !m_stale) {
        takeBackLastBlock(); // It could not be amended once the file has other columns.
    }
    m_given = columns.size();
    const std::vector<Column> before =
        std::exchange(m_columns, withEarlierColumns(std::move(columns), m_columns));
    const std::size_t width = m_columns.size();
    m_blockRows = rowsOfABlock(width);
    std::vector<float> rows(std::max(m_blockRows, m_waiting) * width, kNoValue);
    for (std::size_t old = 0; old < before.size(); ++old) {
        const auto now = std::ranges::find(m_columns, before[old]) - m_columns.begin();
        for (std::size_t row = 0; row < m_waiting; ++row) {
            rows[row * width + now] = m_rows[row * before.size() + old];
        }
    }
    m_rows = std::move(rows);
    m_stale = true;
}

MetricsWriter::~MetricsWriter() {
    try {
        flush();
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): a resume makes these rows again.
    }
    close(m_descriptor);
}

bool MetricsWriter::findEndOf(std::int64_t step) {
    MetricsReader reader(m_file, &m_columns);
    MetricsReader::End end = reader.end();
    if (end.offset == 0 || reader.columns() != m_columns) {
        return false;
    }
    for (const MetricsBlock* block = reader.next(); block != nullptr && block->firstStep <= step;
         block = reader.next()) {
        if (block->lastStep() > step) {
            return false;
        }
        end = reader.end();
    }
    m_size = end.offset;
    m_link = end.link;
    return true;
}

void MetricsWriter::append(std::span<const float> row) {
    THAW_ASSERT(row.size() == m_given);
    const std::size_t used = m_waiting * m_columns.size();
    if (used + m_columns.size() > m_rows.size()) {
        m_rows.resize(2 * m_rows.size()); // Only while the disk is full.
    }
    std::fill_n(std::ranges::copy(row, m_rows.data() + used).out, m_columns.size() - m_given,
                kNoValue);
    if (++m_waiting >= m_blockRows) {
        flush();
    }
}

bool MetricsWriter::takeBackLastBlock() {
    MetricsReader reader(m_file, &m_columns);
    reader.skipToTail();
    const MetricsBlock* block = reader.next();
    while (block != nullptr && block->lastStep() < m_written) {
        block = reader.next();
    }
    if (block == nullptr) {
        return false;
    }
    const std::size_t width = m_columns.size();
    m_rows.resize(std::max(m_rows.size(), block->rows * width));
    for (std::size_t cell = 0; cell < block->rows * width; ++cell) {
        m_rows[cell] = block->at(cell / width, cell % width);
    }
    m_waiting = block->rows;
    m_written = block->firstStep - 1;
    m_size = reader.lastStart().offset;
    m_link = reader.lastStart().link;
    m_torn = true; // The next flush cuts it off.
    return true;
}

void MetricsWriter::amend(std::span<const float> values) {
    THAW_ASSERT(values.size() == m_given);
    if (m_waiting > 0 || (!m_stale && takeBackLastBlock())) {
        float* row = m_rows.data() + (m_waiting - 1) * m_columns.size();
        for (std::size_t index = 0; index < values.size(); ++index) {
            row[index] = std::isnan(values[index]) ? row[index] : values[index];
        }
    }
}

void MetricsWriter::dropTornTail() {
    if (m_torn && ftruncate(m_descriptor, m_size) != 0) {
        throw WriteError(m_file, errno);
    }
    m_torn = false;
}

void MetricsWriter::flush() {
    if (m_gone) {
        throw WriteError(m_file, EBUSY);
    }
    if (m_stale) {
        reopen();
    }
    const std::size_t width = m_columns.size();
    while (m_waiting > 0) {
        const std::size_t rows = std::min(m_waiting, m_blockRows);
        std::vector<metrics::Cells> cells(width);
        for (std::size_t index = 0; index < width; ++index) {
            cells[index] = {m_rows.data() + index, width};
        }
        m_bytes.clear();
        const std::uint32_t link =
            metrics::encodeBlock(m_bytes, m_written + 1, rows, cells, m_link);
        dropTornTail();
        m_torn = true;
        writeAll(m_descriptor, m_bytes, m_file);
        m_torn = false;
        m_link = link;
        m_size += std::ssize(m_bytes);
        m_written += static_cast<std::int64_t>(rows);
        m_waiting -= rows;
        std::copy_n(m_rows.data() + rows * width, m_waiting * width, m_rows.data());
    }
}

void MetricsWriter::sync() {
    flush();
    if (fdatasync(m_descriptor) != 0) {
        throw WriteError(m_file, errno);
    }
}

void copyMetrics(const std::filesystem::path& from, const std::filesystem::path& to,
                 std::int64_t lastStep, const Progress& progress) {
    MetricsReader reader(from);
    rewriteMetrics(reader, to, reader.columns(), lastStep, progress);
}

} // namespace thaw
