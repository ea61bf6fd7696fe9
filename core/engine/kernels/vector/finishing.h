#pragma once

#include "core/engine/kernels/vector/functions.h"

namespace thaw::THAW_BUILD {

/// Kernels::finish.
void finishRows(const Finish& f, const Rows& x, float* y, Index yStep);

/// A Finish on sums that are still in registers. Only the commonest functions are inlined there;
/// `rest` applies any other once the sums are stored.
class Finisher {
public:
    explicit THAW_INLINE Finisher(const Finish& finish)
        : m_finish(finish),
          m_function(finish.function != nullptr ? *finish.function
                                                : Pointwise{Pointwise::Kind::Affine}),
          m_any(finish.scale != nullptr || finish.addend != nullptr || finish.function != nullptr) {
    }

    THAW_INLINE bool doesAnything() const { return m_any; }

    /// ofColumn(numbers, i) and ofPlace(addend, i) load what belongs to sum i.
    template <int Count, typename OfColumn, typename OfPlace>
    THAW_INLINE void apply(Vec (&sums)[Count], OfColumn ofColumn, OfPlace ofPlace) const {
        if (!m_any) {
            return;
        }
        const auto each = [&](auto change) {
#pragma GCC unroll 12
            for (int i = 0; i < Count; ++i) {
                sums[i] = change(sums[i], i);
            }
        };
        if (m_finish.scale != nullptr) {
            each([&](Vec x, int i) {
                return fused(x, ofColumn(m_finish.scale, i), ofColumn(m_finish.shift, i));
            });
        }
        if (m_finish.addend != nullptr) {
            each([&](Vec x, int i) { return x + ofPlace(m_finish.addend, i); });
        }
        using enum Pointwise::Kind;
        if (m_function.kind == Relu) {
            each([](Vec x, int) { return rectify(x); });
        } else if (m_function.kind == Silu) {
            each([](Vec x, int) { return x / siluDivisor(x); });
        } else if (m_function.kind == HardSwish) {
            each([](Vec x, int) { return x * hardSigmoid(x); });
        } else if (m_function.kind == Clamp) {
            each([&](Vec x, int) { return clamped(x, m_function.a, m_function.b); });
        }
    }

    THAW_INLINE void rest(float* y, Index step, Index rows, Index columns) const {
        using enum Pointwise::Kind;
        const Pointwise::Kind kind = m_function.kind;
        if (m_finish.function != nullptr && kind != Relu && kind != Silu && kind != HardSwish &&
            kind != Clamp) {
            finishRows({.function = m_finish.function}, {y, step, nullptr, rows, columns}, y, step);
        }
    }

private:
    Finish m_finish;
    Pointwise m_function;
    bool m_any;
};

} // namespace thaw::THAW_BUILD
