#include "ui/plots/scene_feed.h"

#include "ui/plots/scene_builder.h"
#include "ui/plots/thread_time.h"

#include <algorithm>

namespace thaw {

namespace {

// A long run appears piece by piece, and another order never waits longer than this.
constexpr std::chrono::milliseconds kReadingSlice{150};

/// Keeps what has been read of the runs that are still wanted.
std::vector<RunSeries> rearranged(std::vector<RunSeries> runs,
                                  const std::vector<std::filesystem::path>& folders,
                                  const NodeChoice& choice) {
    std::vector<RunSeries> wanted;
    for (const std::filesystem::path& folder : folders) {
        const auto known = std::ranges::find(runs, folder, &RunSeries::folder);
        wanted.push_back(known == runs.end() || !known->serves(choice)
                             ? RunSeries(folder, {}, choice)
                             : std::move(*known));
    }
    return wanted;
}

} // namespace

void SceneFeed::order(Order order) {
    // To cancel the work under way would leave a view that is being dragged without any frame.
    if (m_job.busy()) {
        m_waiting = std::move(order);
        return;
    }
    m_waiting.reset();
    m_job.start([this, wanted = std::move(order)](const Progress&) { return serve(wanted); },
                [this](const Delivery& delivery) {
                    if (std::optional<Order> next = std::exchange(m_waiting, {})) {
                        this->order(std::move(*next));
                    }
                    emit delivered(delivery);
                },
                [](const Error& error) { qWarning("%s", error.what()); });
}

SceneFeed::Delivery SceneFeed::serve(const Order& order) {
    const bool renewed = std::exchange(m_revision, order.revision) != order.revision;
    bool changed = renewed;
    m_runs = rearranged(std::move(m_runs), order.runs, order.settings.nodes);
    for (RunSeries& run : m_runs) {
        if (renewed && m_runs.size() > 1) {
            run.updateName();
        }
        changed = run.update(kReadingSlice) || changed;
    }
    const auto start = threadTime();
    Delivery delivery{nullptr, order.revision};
    if (changed) {
        delivery.scene = std::make_shared<Scene>(buildScene(m_runs, order.settings, order.colors));
    }
    delivery.cost = threadTime() - start;
    return delivery;
}

} // namespace thaw
