#pragma once

#include <atomic>
#include <memory>
#include <thread>
#include <vector>

namespace thaw {

/// Runs the parts of one job at a time. What a part computes depends on its number alone, so it
/// does not matter that the caller takes over the part of a thread that is late. Idle threads spin
/// briefly, as the next job is seldom far off, and then sleep.
class ThreadPool {
public:
    using Job = void (*)(const void* context, int part);

    explicit ThreadPool(int threads);
    ~ThreadPool();
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;

    /// Returns when all are done. There are at most as many parts as threads, and none throws.
    void run(int parts, Job job, const void* context);

private:
    enum class State { Idle, Asleep, Offered, Taken, Stopping };

    struct alignas(128) Seat {
        std::atomic<State> state = State::Idle;
        Job job = nullptr;
        const void* context = nullptr;
        std::thread thread; ///< Started when it is first needed.
    };

    static bool take(Seat& seat, int part);
    static void serve(Seat& seat, int part);

    std::vector<Seat> m_seats; ///< By part; the first is the caller's, and unused.
};

/// Treats denormal numbers as zero on this thread while it lives. They are a hundred times slower,
/// and decaying moments would sit among them for long.
class FlushDenormals {
public:
    FlushDenormals();
    ~FlushDenormals();
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;

private:
    unsigned long m_before;
};

} // namespace thaw
