#pragma once

#include "ui/jobs/job.h"
#include "ui/kit/theme.h"
#include "ui/plots/run_series.h"
#include "ui/plots/scene.h"

#include <chrono>
#include <filesystem>
#include <memory>

namespace thaw {

/// Reads runs and builds scenes in the background. It works only when asked, and of the
/// orders that come in meanwhile it serves the newest.
class SceneFeed : public QObject {
    Q_OBJECT

public:
    struct Order {
        std::vector<std::filesystem::path> runs; ///< The open one first.
        PlotSettings settings;
        Theme colors;
        int revision = 0; ///< The same revision of unchanged runs gives no new scene.
    };

    struct Delivery {
        std::shared_ptr<const Scene> scene; ///< Null if nothing has changed.
        int revision = 0;
        std::chrono::nanoseconds cost{};
    };

    using QObject::QObject;

    void order(Order order);

signals:
    void delivered(const thaw::SceneFeed::Delivery& delivery);

private:
    Delivery serve(const Order& order);

    std::optional<Order> m_waiting;
    // Only the job touches these two.
    std::vector<RunSeries> m_runs;
    int m_revision = -1;
    Job m_job;
};

} // namespace thaw
