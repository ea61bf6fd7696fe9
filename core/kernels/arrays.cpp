#include "core/kernels/arrays.h"

#include <cmath>

namespace thaw::arrays {

void fill(Engine& engine, float* out, Index count, float value) {
    engine.splitNumbers(count, kTouchCost,
                        [&](Part part) { std::fill_n(out + part.begin, part.size(), value); });
}

void copy(Engine& engine, const float* from, float* to, Index count) {
    engine.splitNumbers(count, kTouchCost, [&](Part part) {
        std::copy_n(from + part.begin, part.size(), to + part.begin);
    });
}

void combine(Engine& engine, Arithmetic operation, const float* a, const float* b, float* out,
             Index count) {
    engine.splitNumbers(count, kTouchCost, [&](Part part) {
        engine.kernels().arithmetic(operation, a + part.begin, b + part.begin, out + part.begin,
                                    part.size());
    });
}

void map(Engine& engine, const Pointwise& function, const float* x, float* y, Index count) {
    engine.splitNumbers(count, 2 * kTouchCost, [&](Part part) {
        engine.kernels().pointwise(function, x + part.begin, y + part.begin, part.size());
    });
}

void mapBack(Engine& engine, const Pointwise& function, const float* at, const float* dy, float* dx,
             Index count) {
    engine.splitNumbers(count, 2 * kTouchCost, [&](Part part) {
        engine.kernels().pointwiseBack(function, at + part.begin, dy + part.begin, dx + part.begin,
                                       part.size());
    });
}

double sumOfSquares(Engine& engine, const float* x, Index count) {
    double total = engine.sum(count, kTouchCost, [&](Part part) {
        return engine.kernels().dot(x + part.begin, x + part.begin, part.size());
    });
    if (std::isinf(total)) { // Squares may overflow a float although the numbers are finite.
        total = 0;
        for (Index i = 0; i < count; ++i) {
            total += static_cast<double>(x[i]) * x[i];
        }
    }
    return total;
}

void columnSums(Engine& engine, const float* x, Index rows, Index columns, float* sums) {
    const Kernels& kernels = engine.kernels();
    // Threads take the rows that they wrote, and that are still in their own caches.
    for (Index first = 0; first < columns; first += Engine::kWorkspace) {
        const Index width = std::min(Engine::kWorkspace, columns - first);
        const int parts = engine.split(rows, kTouchCost * width, [&](Part part) {
            float* out = part.number == 0 ? sums + first : engine.workspace(part.number);
            kernels.columnSums(x + part.begin * columns + first, part.size(), width, columns, out);
        });
        for (int part = 1; part < parts; ++part) {
            kernels.arithmetic(Arithmetic::Add, sums + first, engine.workspace(part), sums + first,
                               width);
        }
    }
}

void transpose(Engine& engine, const float* from, Index rows, Index columns, float* to) {
    engine.splitNumbers(columns, kTouchCost * rows, [&](Part part) {
        engine.kernels().transpose(from + part.begin, columns, rows, part.size(),
                                   to + part.begin * rows, rows, nullptr, false);
    });
}

void transposeEach(Engine& engine, const float* from, Index count, Index rows, Index columns,
                   float* to) {
    const Index size = rows * columns;
    engine.forEach(count, kTouchCost * size, [&](Index i) {
        engine.kernels().transpose(from + i * size, columns, rows, columns, to + i * size, rows,
                                   nullptr, false);
    });
}

} // namespace thaw::arrays
