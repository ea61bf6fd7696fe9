#pragma once

#include "ui/kit/theme.h"
#include "ui/plots/scene.h"

#include <QObject>

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <thread>

namespace thaw {

/// Reads runs and builds scenes on a thread of its own. It works only when asked, and of the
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

    explicit SceneFeed(QObject* parent = nullptr);
    ~SceneFeed() override;

    void order(Order order);

signals:
    void delivered(const thaw::SceneFeed::Delivery& delivery);

private:
    void serve();
    void deliver();

    std::mutex m_mutex;
    std::condition_variable m_wake;
    std::optional<Order> m_order;
    std::vector<Delivery> m_deliveries;
    bool m_stopping = false;
    std::thread m_thread;
};

} // namespace thaw
