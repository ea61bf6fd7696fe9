#pragma once

#include "core/base/cpu_settings.h"
#include "core/base/pages.h"
#include "core/engine/kernels/kernels.h"
#include "core/engine/kernels/thread_pool.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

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

/// Room for so many floats in an odd number of cache lines, which spreads rows over a cache's sets.
inline Index oddLines(Index floats) {
    return (piecesOf(floats, kLineFloats) | 1) * kLineFloats;
}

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

    /// Whether large products take bfloat16, as they do if it is asked for and the kernels can.
    bool usesBfloat16() const { return m_bfloat16; }
    void useBfloat16(bool wanted) { m_bfloat16 = wanted && m_kernels.multiplyPairs != nullptr; }

    /// Into how many parts `split` cuts this work. Tiny work is not worth waking a thread for.
    int partsFor(Index count, double costOfEach) const {
        const double worthwhile = static_cast<double>(count) * costOfEach / kLeastCost;
        if (worthwhile < 2) {
            return 1;
        }
        return static_cast<int>(std::min<double>(worthwhile, std::min<Index>(count, threads())));
    }

    /// Calls body(Part) on even shares of `count` items. Like all that follows up to the sums, it
    /// is for work whose results do not depend on how it is cut.
    template <typename Body>
    void split(Index count, double costOfEach, const Body& body) {
        const int parts = partsFor(count, costOfEach);
        if (parts == 1) {
            body(Part{0, count, 0});
            return;
        }
        const auto share = [&](int part) {
            body(Part{count * part / parts, count * (part + 1) / parts, part});
        };
        const auto job = [](const void* context, int part) {
            (*static_cast<const decltype(share)*>(context))(part);
        };
        m_pool.run(parts, job, &share);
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

    /// Each thread goes through its share in pieces of `grain` items, and then helps with the
    /// others', so that a core that is slow or busy with the window holds up none. A Part's number
    /// is that of the thread.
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
        const int parts = partsFor(piecesOf(count, kLineFloats), costOfEach * kLineFloats);
        if (parts == 1) {
            body(Part{0, count, 0});
            return;
        }
        const Index pieces = roundUp(piecesOf(count, kMostFloats), parts);
        splitFreely(count, roundUp(piecesOf(count, pieces), kLineFloats), costOfEach, body);
    }

    /// As `splitFreely`, for rows of `width` numbers.
    template <typename Body>
    void splitRows(Index rows, Index width, double costOfEach, const Body& body) {
        const int parts = partsFor(rows, costOfEach);
        if (parts == 1) {
            body(Part{0, rows, 0});
            return;
        }
        const Index pieces = roundUp(piecesOf(rows * width, kMostFloats), parts);
        splitFreely(rows, piecesOf(rows, pieces), costOfEach, body);
    }

    // A sum is cut into pieces by its shape alone, and they are added up in their order. So its
    // bits do not depend on the number of threads.

    static constexpr Index kMostPieces = 16;
    /// The most floats in a piece's share of an array of sums.
    static constexpr Index kMostPartial = Index{1} << 16;

    /// The number of pieces for a sum that is worth so many: a power of two, as most cores' is.
    static Index cutInto(Index worthwhile) {
        return static_cast<Index>(std::bit_floor(
            static_cast<std::uint64_t>(std::clamp<Index>(worthwhile, 1, kMostPieces))));
    }

    /// Room for one piece's array of `size` sums, which `addUp` then adds to the others'.
    float* partialSums(Index piece, Index size) const {
        return m_partials.data() + piece * (roundUp(size, kLineFloats) + kLineFloats);
    }
    void addUp(Index pieces, Index size, float* total);

    /// Adds up what body(Part) returns for the pieces of `count` items.
    template <typename Body>
    double sum(Index count, double costOfEach, const Body& body) {
        const Index pieces = cutInto(std::min(count, worthOf(count, costOfEach)));
        if (pieces == 1) {
            return body(Part{0, count, 0});
        }
        std::array<double, kMostPieces> sums{};
        forPieces(count, pieces, costOfEach,
                  [&](Part part, Index piece) { sums[piece] = body(part); });
        return std::accumulate(sums.begin(), sums.begin() + pieces, 0.0);
    }

    /// The same for `size` sums at once, which body(Part, float*) writes.
    template <typename Body>
    void sumArrays(Index count, double costOfEach, Index size, float* total, const Body& body) {
        constexpr Index kLeastItems = 16; // Of a piece, for the sake of adding it to the others.
        const Index pieces =
            cutInto(std::min({count / kLeastItems, worthOf(count, costOfEach),
                              kMostPieces * kMostPartial / std::max<Index>(size, 1)}));
        if (pieces == 1) {
            body(Part{0, count, 0}, total);
            return;
        }
        forPieces(count, pieces, costOfEach,
                  [&](Part part, Index piece) { body(part, partialSums(piece, size)); });
        addUp(pieces, size, total);
    }

private:
    static constexpr double kLeastCost = 100'000; ///< That is worth a thread.
    static constexpr Index kMostFloats = 16384;   ///< That a thread takes on at a time.

    struct alignas(64) Seat {
        std::atomic<Index> next = 0;
    };

    static Index worthOf(Index count, double costOfEach) {
        return static_cast<Index>(static_cast<double>(count) * costOfEach / kLeastCost);
    }

    template <typename Body>
    void forPieces(Index count, Index pieces, double costOfEach, const Body& body) {
        const double cost = costOfEach * static_cast<double>(count) / static_cast<double>(pieces);
        splitFreely(pieces, 1, cost, [&](Part one) {
            body(Part{count * one.begin / pieces, count * one.end / pieces, one.number}, one.begin);
        });
    }

    CpuSettings m_settings;
    Kernels m_kernels;
    bool m_bfloat16 = false;
    Pages m_workspaces;
    Pages m_partials{kMostPieces * (kMostPartial + 2 * kLineFloats)};
    std::vector<Seat> m_seats; ///< By part.
    ThreadPool m_pool;
};

} // namespace thaw
