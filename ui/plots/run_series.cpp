#include "ui/plots/run_series.h"

#include "core/record/run_folder.h"
#include "core/record/run_manifest.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace thaw {

namespace {

constexpr std::int64_t kEveryStep = std::int64_t{1} << 60;
constexpr std::size_t kOverviewBytes = std::size_t{48} << 20;
constexpr std::int64_t kFineEnough = 500; // Buckets across a view.

} // namespace

RunSeries::RunSeries(std::filesystem::path folder, std::optional<std::int64_t> limit,
                     NodeChoice choice)
    : m_folder(std::move(folder)), m_limit(limit.value_or(kEveryStep)),
      m_choice(std::move(choice)) {}

void RunSeries::updateName() {
    try {
        m_name = readManifest(m_folder).name;
    } catch (const Error&) {
        m_name = m_folder.filename().string();
    }
}

void RunSeries::open() {
    auto reader = std::make_unique<MetricsReader>(metricsFile(m_folder));
    m_history = History(m_folder);
    m_history.read(m_limit);
    m_columns = RunColumns(reader->columns(), m_history, m_choice);
    m_reader = std::move(reader);
    updateName();
    std::vector<std::size_t> all(columns().size());
    std::iota(all.begin(), all.end(), 0);
    m_mostBuckets = static_cast<std::int64_t>(std::clamp<std::size_t>(
        std::bit_floor(kOverviewBytes / sizeof(Bucket) / (all.size() + 1)), 2048, 16384));
    m_overview = Buckets(all, 1, 1);
    try {
        const Experiment experiment = runExperiment(m_folder);
        m_document = experiment.document;
        m_bestColumn = bestColumn(m_reader->columns(), experiment);
        m_maximize = m_bestColumn && bestMaximizes(m_reader->columns(), *m_bestColumn, experiment);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): then no step is marked as the best.
    }
}

void RunSeries::noticeBest(const MetricsBlock& block) {
    if (!m_bestColumn) {
        return;
    }
    const Column& column = m_reader->columns()[*m_bestColumn];
    std::int64_t step = block.firstStep;
    for (const float value : block.column(*m_bestColumn)) {
        if (step <= m_limit) {
            noticeValue(m_best, column, m_maximize, step++, value);
        }
    }
}

bool RunSeries::update(std::chrono::milliseconds budget) {
    bool changed = false;
    if (m_reader && m_reader->rewritten()) {
        *this = RunSeries(m_folder, m_limit, m_choice);
        changed = true;
    }
    Names problems;
    try {
        if (std::error_code ignored; !m_reader && exists(metricsFile(m_folder), ignored)) {
            open();
            changed = true;
        }
        if (m_reader) {
            changed = readJournal() || changed;
            changed = readMetrics(budget) || changed;
            problems = m_reader->damage();
        }
    } catch (const Error& error) {
        problems = {error.what()};
        m_loading.reset();
    }
    changed = changed || problems != m_problems;
    m_problems = std::move(problems);
    return changed;
}

bool RunSeries::readMetrics(std::chrono::milliseconds budget) {
    const auto deadline = std::chrono::steady_clock::now() + budget;
    const std::int64_t before = lastStep();
    const bool wasLoading = std::exchange(m_loading, {}).has_value();
    if (std::exchange(m_sought, false)) {
        m_reader->seek(lastStep() + 1);
    }
    while (lastStep() < m_limit) {
        const MetricsBlock* block = m_reader->next();
        if (block == nullptr || block->firstStep > m_limit) {
            break;
        }
        if (lastStep() == 0) {
            m_origin = block->firstStep - 1;
        }
        while (std::min(block->lastStep(), m_limit) > m_mostBuckets * m_overview.width()) {
            m_overview =
                m_overview.widened(m_overview.columns(), 2 * m_overview.width(), 1, lastStep());
        }
        take(*block, m_limit, m_overview);
        noticeBest(*block);
        if (std::chrono::steady_clock::now() > deadline) {
            m_loading = m_reader->share();
            break;
        }
    }
    return lastStep() != before || wasLoading;
}

bool RunSeries::readJournal() {
    const std::size_t before = m_history.events().size();
    // Rows may have been read before the command that they follow.
    if (const auto step = m_history.read(m_limit); step && *step < lastStep()) {
        m_overview.dropAfter(*step);
        m_detail = Buckets({}, 1, 1);
        m_sought = true;
    }
    return m_history.events().size() != before;
}

void RunSeries::take(const MetricsBlock& block, std::int64_t lastStep, Buckets& buckets) {
    const std::vector<Stretch>& stretches = m_history.stretches();
    const std::int64_t end = std::min(block.lastStep(), lastStep);
    for (std::int64_t first = std::max(block.firstStep, buckets.reached() + 1); first <= end;
         first = buckets.reached() + 1) {
        const std::size_t stretch = m_history.stretchOf(first);
        const std::int64_t last =
            stretch + 1 < stretches.size() ? std::min(stretches[stretch + 1].after, end) : end;
        buckets.add({first, last, stretch}, [&](std::size_t column) {
            return m_columns.cells(column, block, static_cast<std::size_t>(first - block.firstStep),
                                   static_cast<std::size_t>(last - first + 1), m_history);
        });
    }
}

Buckets RunSeries::view(std::vector<std::size_t> columns, std::int64_t width,
                        std::int64_t firstStep, std::int64_t lastStep) {
    const std::int64_t finest = m_overview.width();
    if (width >= finest || (2 * width == finest && lastStep - firstStep >= kFineEnough * finest)) {
        return m_overview.widened(std::move(columns), std::max(width, finest), firstStep, lastStep);
    }
    const std::int64_t span = lastStep - firstStep;
    firstStep = std::max<std::int64_t>(firstStep, 1);
    if (m_detail.columns() != columns || m_detail.width() != width ||
        m_detail.origin() >= firstStep || m_detail.origin() < firstStep - 2 * span - width) {
        m_detail = Buckets(columns, width, firstStep - span / 4);
    }
    const std::int64_t end = std::min((lastStep + width - 1) / width * width, m_overview.reached());
    try {
        if (m_detail.reached() < end) {
            m_sought = true;
            m_reader->seek(m_detail.reached());
        }
        for (std::int64_t reached = m_detail.reached(); reached < end;) {
            const MetricsBlock* block = m_reader->next();
            if (block == nullptr) {
                break;
            }
            take(*block, end, m_detail);
            reached = block->lastStep();
        }
    } catch (const Error& error) {
        m_problems = {error.what()};
    }
    return m_detail.widened(std::move(columns), width, firstStep, lastStep);
}

} // namespace thaw
