#include "ui/plots/run_series.h"

#include "core/session/run_manifest.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace thaw {

namespace {

constexpr std::int64_t kEveryStep = std::int64_t{1} << 60;
constexpr std::size_t kOverviewBytes = std::size_t{24} << 20;
constexpr std::int64_t kFineEnough = 500; // Buckets across a view.

Names penaltiesOf(const std::filesystem::path& run) {
    Names names;
    try {
        for (const LossSpec& loss : runExperiment(run).losses) {
            const std::string& type = loss.table.at("type").asString();
            if (type == "l1" || type == "l2") {
                names.push_back(loss.name);
            }
        }
    } catch (const Error&) {
        return {}; // The metrics are worth showing without it.
    }
    return names;
}

} // namespace

RunSeries::RunSeries(std::filesystem::path folder, std::optional<std::int64_t> limit)
    : m_folder(std::move(folder)), m_limit(limit.value_or(kEveryStep)),
      m_journal(journalFile(m_folder)) {}

void RunSeries::updateName() {
    try {
        m_name = readManifest(m_folder).name;
    } catch (const Error&) {
        m_name = m_folder.filename().string();
    }
}

void RunSeries::open() {
    m_reader = std::make_unique<MetricsReader>(metricsFile(m_folder));
    m_columns = m_reader->columns();
    m_penalties = penaltiesOf(m_folder);
    updateName();
    std::vector<std::size_t> all(m_columns.size());
    std::iota(all.begin(), all.end(), 0);
    m_mostBuckets = static_cast<std::int64_t>(std::clamp<std::size_t>(
        std::bit_floor(kOverviewBytes / sizeof(Bucket) / (all.size() + 1)), 2048, 8192));
    m_overview = Buckets(all, 1, 1);
    m_whole = Buckets(all, kEveryStep, 1);
}

bool RunSeries::update(std::chrono::milliseconds budget) {
    bool changed = false;
    if (m_reader && m_reader->rewritten()) {
        *this = RunSeries(m_folder, m_limit);
        changed = true;
    }
    Names problems;
    try {
        if (std::error_code ignored; !m_reader && exists(metricsFile(m_folder), ignored)) {
            open();
            changed = true;
        }
        if (m_reader) {
            changed = readMetrics(budget) || changed;
            problems = m_reader->damage();
        }
    } catch (const Error& error) {
        problems = {error.what()};
        m_loading.reset();
    }
    changed = readJournal() || changed || problems != m_problems;
    m_problems = std::move(problems);
    return changed;
}

bool RunSeries::readMetrics(std::chrono::milliseconds budget) {
    const auto deadline = std::chrono::steady_clock::now() + budget;
    const std::int64_t before = m_lastStep;
    const bool wasLoading = std::exchange(m_loading, {}).has_value();
    if (std::exchange(m_sought, false)) {
        m_reader->seek(m_lastStep + 1);
    }
    while (m_lastStep < m_limit) {
        const MetricsBlock* block = m_reader->next();
        if (block == nullptr || block->firstStep > m_limit) {
            break;
        }
        if (block->lastStep() <= m_lastStep) {
            continue;
        }
        m_origin = m_lastStep == 0 ? block->firstStep - 1 : m_origin;
        m_lastStep = std::min(block->lastStep(), m_limit);
        while (m_lastStep > m_mostBuckets * m_overview.width()) {
            m_overview.halve();
        }
        m_overview.add(*block, m_limit);
        m_whole.add(*block, m_limit);
        if (std::chrono::steady_clock::now() > deadline) {
            m_loading = m_reader->share();
            break;
        }
    }
    return m_lastStep != before || wasLoading;
}

bool RunSeries::readJournal() {
    const std::size_t before = m_events.size();
    for (const JournalRecord& record : m_journal.read()) {
        const bool note = record.kind == JournalRecord::Kind::Note;
        if ((note || record.kind == JournalRecord::Kind::Applied) && record.step < m_limit) {
            m_events.push_back({record.step, describe(record), note});
        }
    }
    return m_events.size() != before;
}

Bucket RunSeries::whole(std::size_t column) const {
    const auto series = m_whole.series(column);
    return series.empty() ? Bucket() : series.front();
}

Buckets RunSeries::view(std::vector<std::size_t> columns, std::int64_t width,
                        std::int64_t firstStep, std::int64_t lastStep) {
    const std::int64_t finest = m_overview.width();
    if (width >= finest || (2 * width == finest && lastStep - firstStep >= kFineEnough * finest)) {
        return m_overview.widened(std::move(columns), std::max(width, finest), firstStep, lastStep);
    }
    Buckets buckets(std::move(columns), width, firstStep);
    const std::int64_t end = std::min((lastStep + width - 1) / width * width, m_lastStep);
    try {
        m_sought = true;
        m_reader->seek(firstStep - width);
        for (std::int64_t reached = 0; reached < end;) {
            const MetricsBlock* block = m_reader->next();
            if (block == nullptr) {
                break;
            }
            buckets.add(*block, end);
            reached = block->lastStep();
        }
    } catch (const Error& error) {
        m_problems = {error.what()};
    }
    return buckets;
}

} // namespace thaw
