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
        wanted.push_back(known == runs.end() || known->choice() != choice
                             ? RunSeries(folder, {}, choice)
                             : std::move(*known));
    }
    return wanted;
}

} // namespace

SceneFeed::SceneFeed(QObject* parent) : QObject(parent), m_thread([this] { serve(); }) {}

SceneFeed::~SceneFeed() {
    {
        const std::scoped_lock lock(m_mutex);
        m_stopping = true;
    }
    m_wake.notify_one();
    m_thread.join();
}

void SceneFeed::order(Order order) {
    const std::scoped_lock lock(m_mutex);
    m_order = std::move(order);
    m_wake.notify_one();
}

void SceneFeed::serve() {
    std::vector<RunSeries> runs;
    int revision = -1;
    std::unique_lock lock(m_mutex);
    while (true) {
        m_wake.wait(lock, [this] { return m_stopping || m_order; });
        if (m_stopping || !m_order) {
            return;
        }
        const Order order = std::move(*m_order);
        m_order.reset();
        lock.unlock();

        bool changed = std::exchange(revision, order.revision) != order.revision;
        runs = rearranged(std::move(runs), order.runs, order.settings.nodes);
        for (RunSeries& run : runs) {
            if (changed && runs.size() > 1) {
                run.updateName();
            }
        }
        for (RunSeries& run : runs) {
            changed = run.update(kReadingSlice) || changed;
        }
        const auto start = threadTime();
        Delivery delivery{nullptr, revision};
        if (changed) {
            delivery.scene =
                std::make_shared<Scene>(buildScene(runs, order.settings, order.colors));
        }
        delivery.cost = threadTime() - start;

        lock.lock();
        m_deliveries.push_back(std::move(delivery));
        QMetaObject::invokeMethod(this, &SceneFeed::deliver, Qt::QueuedConnection);
    }
}

void SceneFeed::deliver() {
    std::vector<Delivery> deliveries;
    {
        const std::scoped_lock lock(m_mutex);
        deliveries.swap(m_deliveries);
    }
    if (!deliveries.empty()) {
        const auto newest = std::find_if(deliveries.rbegin(), deliveries.rend(),
                                         [](const Delivery& one) { return one.scene != nullptr; });
        emit delivered(newest == deliveries.rend() ? deliveries.back() : *newest);
    }
}

} // namespace thaw
