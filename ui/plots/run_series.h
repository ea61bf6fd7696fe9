#pragma once

#include "core/session/journal.h"
#include "core/session/metrics_reader.h"
#include "ui/plots/buckets.h"

#include <chrono>
#include <optional>

namespace thaw {

/// A command or a note, as the plots mark it.
struct RunEvent {
    std::int64_t step = 0;
    std::string text;
    bool note = false;

    bool operator==(const RunEvent&) const = default;
};

/// What the plots know of a run's folder, kept up with its files. Memory is bounded: it holds a few
/// thousand buckets a column, and finer views are read from the file. It never throws.
class RunSeries {
public:
    /// Reads nothing yet. Steps after `limit` are left out.
    explicit RunSeries(std::filesystem::path folder, std::optional<std::int64_t> limit = {});

    /// Takes in what is new, for about `budget` at most. Returns whether anything changed.
    bool update(std::chrono::milliseconds budget);

    /// Reads the name again, which the user may have changed.
    void updateName();

    const std::filesystem::path& folder() const { return m_folder; }
    const std::string& name() const { return m_name; }
    const std::vector<Column>& columns() const { return m_columns; }
    const std::vector<RunEvent>& events() const { return m_events; }

    /// The losses that measure the weights, and so tend to be of another magnitude.
    const Names& penalties() const { return m_penalties; }

    /// The steps done before the first row.
    std::int64_t origin() const { return m_origin; }
    std::int64_t lastStep() const { return m_lastStep; }

    /// The share of the file that has been read, unless `update` got to its end.
    std::optional<double> loading() const { return m_loading; }

    /// Why the metrics cannot be read, or which parts of them are damaged.
    const Names& problems() const { return m_problems; }

    /// All the values of a column.
    Bucket whole(std::size_t column) const;

    /// Buckets of about `width` steps, a power of two. They are twice as wide if that saves reading
    /// the file and still gives a fine picture.
    Buckets view(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep,
                 std::int64_t lastStep);

private:
    void open();
    bool readMetrics(std::chrono::milliseconds budget);
    bool readJournal();

    std::filesystem::path m_folder;
    std::int64_t m_limit;
    std::string m_name;
    Names m_penalties;
    JournalReader m_journal;
    std::vector<RunEvent> m_events;
    std::unique_ptr<MetricsReader> m_reader;
    bool m_sought = false; ///< The reader has left the end of what was taken in.
    std::vector<Column> m_columns;
    std::int64_t m_mostBuckets = 0;
    Buckets m_overview{{}, 1, 1};
    Buckets m_whole{{}, 1, 1};
    std::int64_t m_origin = 0;
    std::int64_t m_lastStep = 0;
    std::optional<double> m_loading;
    Names m_problems;
};

} // namespace thaw
