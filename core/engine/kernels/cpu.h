#pragma once

#include "core/base/cpu_settings.h"
#include "core/base/pages.h"
#include "core/engine/kernels/kernels.h"
#include "core/engine/kernels/thread_pool.h"

#include <algorithm>

namespace thaw {

/// The share of a range of items that one thread works on.
struct Part {
    Index begin = 0;
    Index end = 0;
    int number = 0;

    Index size() const { return end - begin; }
};

/// Costs are in multiply-adds of a large product. Reading and writing one number costs this much.
constexpr double kTouchCost = 8;
/// And an exponential or the like of one, this much.
constexpr double kFunctionCost = 32;

/// The kernels and threads that a run computes with.
class Cpu {
public:
    /// Floats of workspace that each part has to itself.
    static constexpr Index kWorkspace = Index{3} << 16;

    explicit Cpu(const CpuSettings& settings);

    /// With the defaults filled in.
    const CpuSettings& settings() const { return m_settings; }
    int threads() const { return m_settings.threads; }
    const Kernels& kernels() const { return m_kernels; }
    float* workspace(int part) const { return m_workspaces.data() + part * kWorkspace; }

    /// Into how many parts `split` cuts this work. Tiny work is not worth waking a thread for.
    int partsFor(Index count, double costOfEach) const {
        constexpr double kLeastCost = 100'000;
        const double worthwhile = static_cast<double>(count) * costOfEach / kLeastCost;
        if (worthwhile < 2) {
            return 1;
        }
        return static_cast<int>(std::min<double>(worthwhile, std::min<Index>(count, threads())));
    }

    /// Calls body(Part) on even shares of `count` items, and returns how many there were. The
    /// shares depend on the arguments and the thread count alone.
    template <typename Body>
    int split(Index count, double costOfEach, const Body& body) {
        const int parts = partsFor(count, costOfEach);
        if (parts == 1) {
            body(Part{0, count, 0});
            return 1;
        }
        const auto share = [&](int part) {
            body(Part{count * part / parts, count * (part + 1) / parts, part});
        };
        const auto job = [](const void* context, int part) {
            (*static_cast<const decltype(share)*>(context))(part);
        };
        m_pool.run(parts, job, &share);
        return parts;
    }

    /// Calls body(item) for each of `count` items, in the shares of `split`.
    template <typename Body>
    void forEach(Index count, double costOfEach, const Body& body) {
        split(count, costOfEach, [&](Part part) {
            for (Index item = part.begin; item < part.end; ++item) {
                body(item);
            }
        });
    }

    /// For work whose results do not depend on how it is cut. Each thread goes through its share in
    /// pieces of `grain` items, and then helps with the others', so that a core that is slow or
    /// busy with the window holds up none. A Part's number is that of the thread.
    template <typename Body>
    void splitFreely(Index count, Index grain, double costOfEach, const Body& body) {
        const Index pieces = piecesOf(count, grain);
        const double costOfPiece = costOfEach * static_cast<double>(grain);
        const int parts = partsFor(pieces, costOfPiece);
        for (int part = 0; part < parts; ++part) {
            m_seats[part].next.store(pieces * part / parts, std::memory_order_relaxed);
        }
        split(pieces, costOfPiece, [&](Part own) {
            for (int turn = 0; turn < parts; ++turn) {
                const int part = (own.number + turn) % parts;
                const Index end = pieces * (part + 1) / parts;
                for (Index piece = 0; (piece = m_seats[part].next++) < end;) {
                    body(Part{piece * grain, std::min(count, (piece + 1) * grain), own.number});
                }
            }
        });
    }

    /// As `splitFreely`, for the numbers of an array, in pieces that start on a cache line.
    template <typename Body>
    void splitNumbers(Index count, double costOfEach, const Body& body) {
        constexpr Index kMostPiece = 16384;
        const int parts = partsFor(piecesOf(count, kLineFloats), costOfEach * kLineFloats);
        if (parts == 1) {
            body(Part{0, count, 0});
            return;
        }
        const Index pieces = roundUp(piecesOf(count, kMostPiece), parts);
        splitFreely(count, roundUp(piecesOf(count, pieces), kLineFloats), costOfEach, body);
    }

    /// Adds up what body(Part) returns for the shares of `count` items, in their order.
    template <typename Body>
    double sum(Index count, double costOfEach, const Body& body) {
        const int parts =
            split(count, costOfEach, [&](Part part) { m_seats[part.number].sum = body(part); });
        double total = 0;
        for (int part = 0; part < parts; ++part) {
            total += m_seats[part].sum;
        }
        return total;
    }

private:
    struct alignas(64) Seat {
        double sum = 0;
        std::atomic<Index> next = 0;
    };

    CpuSettings m_settings;
    Kernels m_kernels;
    Pages m_workspaces;
    std::vector<Seat> m_seats; ///< By part.
    ThreadPool m_pool;
};

} // namespace thaw
