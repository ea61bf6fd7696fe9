#pragma once

#include "core/record/best_step.h"
#include "ui/plots/buckets.h"
#include "ui/plots/run_columns.h"

#include <chrono>
#include <optional>

namespace thaw {

/// What the plots know of a run's folder, kept up with its files. Memory is bounded: it holds a few
/// thousand buckets a column, and finer views are read from the file. It never throws.
class RunSeries {
public:
    /// Reads nothing yet. Steps after `limit` are left out.
    explicit RunSeries(std::filesystem::path folder, std::optional<std::int64_t> limit = {},
                       NodeChoice choice = {});

    /// Takes in what is new, for about `budget` at most. Returns whether anything changed.
    bool update(std::chrono::milliseconds budget);

    /// Reads the name again, which the user may have changed.
    void updateName();

    const std::filesystem::path& folder() const { return m_folder; }
    const std::string& name() const { return m_name; }
    const Value& document() const { return m_document; } ///< Its experiment, if that can be read.
    bool serves(const NodeChoice& choice) const { return m_reader && m_columns.serves(choice); }
    bool isDeep() const { return m_columns.isDeep(); }
    const std::vector<Column>& columns() const { return m_columns.all(); }
    const std::vector<PlottedNode>& nodes() const { return m_columns.nodes(); }
    const History& history() const { return m_history; }
    const std::optional<BestStep>& best() const { return m_best; }

    /// The steps done before the first row.
    std::int64_t origin() const { return m_origin; }
    std::int64_t lastStep() const { return m_overview.reached(); }

    /// The share of the file that has been read, unless `update` got to its end.
    std::optional<double> loading() const { return m_loading; }

    /// Why the metrics cannot be read, or which parts of them are damaged.
    const Names& problems() const { return m_problems; }

    /// All the values of a column.
    const Bucket& whole(std::size_t column) const { return m_overview.whole(column); }

    /// Buckets of about `width` steps, a power of two. They are twice as wide if that saves reading
    /// the file and still gives a fine picture.
    Buckets view(std::vector<std::size_t> columns, std::int64_t width, std::int64_t firstStep,
                 std::int64_t lastStep);

private:
    void open();
    bool readMetrics(std::chrono::milliseconds budget);
    bool readJournal();
    void noticeBest(const MetricsBlock& block);
    void take(const MetricsBlock& block, std::int64_t lastStep, Buckets& buckets);

    std::filesystem::path m_folder;
    std::int64_t m_limit;
    std::string m_name;
    Value m_document;
    NodeChoice m_choice;
    History m_history;
    std::optional<std::size_t> m_bestColumn; ///< Among the reader's.
    bool m_maximize = false;
    std::optional<BestStep> m_best;
    std::unique_ptr<MetricsReader> m_reader;
    bool m_sought = false; ///< The reader has left the end of what was taken in.
    RunColumns m_columns;
    std::int64_t m_mostBuckets = 0;
    Buckets m_overview{{}, 1, 1};
    Buckets m_detail{{}, 1, 1}; ///< The last finer view, with room to pan.
    std::int64_t m_origin = 0;
    std::optional<double> m_loading;
    Names m_problems;
};

} // namespace thaw
