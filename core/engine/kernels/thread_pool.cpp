#include "core/engine/kernels/thread_pool.h"

#include <pthread.h>

#include <chrono>
#include <csignal>

namespace thaw {

namespace {

#if defined(__x86_64__)
constexpr unsigned long kFlushBits = 0x8040;
unsigned long floatControl() {
    return __builtin_ia32_stmxcsr();
}
void setFloatControl(unsigned long bits) {
    __builtin_ia32_ldmxcsr(static_cast<unsigned>(bits));
}
#elif defined(__aarch64__)
constexpr unsigned long kFlushBits = 1UL << 24;
unsigned long floatControl() {
    unsigned long bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
}
void setFloatControl(unsigned long bits) {
    asm volatile("msr fpcr, %0" : : "r"(bits));
}
#else
constexpr unsigned long kFlushBits = 0;
unsigned long floatControl() {
    return 0;
}
void setFloatControl(unsigned long /*bits*/) {}
#endif

/// Polls for a few microseconds. Returns whether `ready` came true.
template <typename Ready>
bool spinFor(Ready ready) {
    constexpr int kPolls = 256;
    for (int poll = 0; poll < kPolls; ++poll) {
        if (ready()) {
            return true;
        }
#if defined(__x86_64__)
        __builtin_ia32_pause();
#endif
    }
    return false;
}

} // namespace

ThreadPool::ThreadPool(int threads) : m_seats(static_cast<std::size_t>(threads)) {}

ThreadPool::~ThreadPool() {
    for (Seat& seat : m_seats) {
        if (seat.thread.joinable()) {
            seat.state = State::Stopping;
            seat.state.notify_one();
            seat.thread.join();
        }
    }
}

void ThreadPool::run(int parts, Job job, const void* context) {
    for (int part = 1; part < parts; ++part) {
        Seat& seat = m_seats[part];
        if (!seat.thread.joinable()) {
            seat.thread = std::thread(serve, std::ref(seat), part);
        }
        seat.job = job;
        seat.context = context;
        if (seat.state.exchange(State::Offered) == State::Asleep) {
            seat.state.notify_one();
        }
    }
    job(context, 0);
    for (int part = 1; part < parts; ++part) {
        Seat& seat = m_seats[part];
        if (seat.state == State::Offered && take(seat, part)) {
            // Its thread may have slept through the offer, and must be woken for the next.
            seat.state = State::Asleep;
        }
    }
    for (int part = 1; part < parts; ++part) {
        while (!spinFor([&] { return m_seats[part].state != State::Taken; })) {
            std::this_thread::yield();
        }
    }
}

bool ThreadPool::take(Seat& seat, int part) {
    State expected = State::Offered;
    if (!seat.state.compare_exchange_strong(expected, State::Taken)) {
        return false;
    }
    seat.job(seat.context, part);
    return true;
}

void ThreadPool::serve(Seat& seat, int part) {
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const FlushDenormals flush;
    constexpr auto kPatience = std::chrono::microseconds(150);
    const auto called = [&] {
        const State state = seat.state;
        return state == State::Offered || state == State::Stopping;
    };
    while (seat.state != State::Stopping) {
        if (take(seat, part)) {
            seat.state = State::Idle;
        }
        if (spinFor(called)) {
            continue;
        }
        const auto deadline = std::chrono::steady_clock::now() + kPatience;
        while (!spinFor(called) && std::chrono::steady_clock::now() < deadline) {
        }
        State seen = State::Idle;
        if (seat.state.compare_exchange_strong(seen, State::Asleep) || seen == State::Asleep) {
            seat.state.wait(State::Asleep);
        } else if (seen == State::Taken) {
            seat.state.wait(State::Taken);
        }
    }
}

FlushDenormals::FlushDenormals() : m_before(floatControl()) {
    setFloatControl(m_before | kFlushBits);
}

FlushDenormals::~FlushDenormals() {
    setFloatControl(m_before);
}

} // namespace thaw
