#include "core/engine/kernels/arrays.h"

#include "core/engine/kernels/finish.h"

#include <cmath>

namespace thaw::arrays {

void fill(Cpu& cpu, float* out, Index count, float value) {
    cpu.splitNumbers(count, kTouchCost,
                     [&](Part part) { std::fill_n(out + part.begin, part.size(), value); });
}

void copy(Cpu& cpu, const float* from, float* to, Index count) {
    cpu.splitNumbers(count, kTouchCost, [&](Part part) {
        std::copy_n(from + part.begin, part.size(), to + part.begin);
    });
}

void combine(Cpu& cpu, Arithmetic operation, const float* a, const float* b, float* out,
             Index count) {
    cpu.splitNumbers(count, kTouchCost, [&](Part part) {
        cpu.kernels().arithmetic(operation, a + part.begin, b + part.begin, out + part.begin,
                                 part.size());
    });
}

void map(Cpu& cpu, const Pointwise& function, const float* x, float* y, Index count) {
    cpu.splitNumbers(count, 2 * kTouchCost, [&](Part part) {
        cpu.kernels().pointwise(function, x + part.begin, y + part.begin, part.size());
    });
}

void mapBack(Cpu& cpu, const Pointwise& function, const float* at, const float* dy, float* dx,
             Index count) {
    cpu.splitNumbers(count, 2 * kTouchCost, [&](Part part) {
        cpu.kernels().pointwiseBack(function, at + part.begin, dy + part.begin, dx + part.begin,
                                    part.size());
    });
}

void finish(Cpu& cpu, const Finish& finish, const float* x, float* y, Index rows, Index columns) {
    cpu.splitRows(rows, columns, 2 * kTouchCost * columns, [&](Part part) {
        const Index at = part.begin * columns;
        cpu.kernels().finish(finishFrom(finish, part.begin, 0, columns),
                             {x + at, columns, nullptr, part.size(), columns}, y + at, columns);
    });
}

double sumOfSquares(Cpu& cpu, const float* x, Index count) {
    double total = cpu.sum(count, kTouchCost, [&](Part part) {
        return cpu.kernels().dot(x + part.begin, x + part.begin, part.size());
    });
    if (std::isinf(total)) { // Squares may overflow a float although the numbers are finite.
        total = 0;
        for (Index i = 0; i < count; ++i) {
            total += static_cast<double>(x[i]) * x[i];
        }
    }
    return total;
}

void columnSums(Cpu& cpu, const float* x, Index rows, Index columns, float* sums) {
    // Threads take the rows that they wrote, and that are still in their own caches.
    for (Index first = 0; first < columns; first += Cpu::kMostPartial) {
        const Index width = std::min(Cpu::kMostPartial, columns - first);
        cpu.sumArrays(rows, kTouchCost * width, width, sums + first, [&](Part part, float* own) {
            cpu.kernels().columnSums(x + part.begin * columns + first, part.size(), width, columns,
                                     own);
        });
    }
}

void transpose(Cpu& cpu, const float* from, Index rows, Index columns, float* to) {
    cpu.splitNumbers(columns, kTouchCost * rows, [&](Part part) {
        cpu.kernels().transpose(from + part.begin, columns, rows, part.size(),
                                to + part.begin * rows, rows, nullptr, false);
    });
}

void transposeEach(Cpu& cpu, const float* from, Index count, Index rows, Index columns, float* to) {
    const Index size = rows * columns;
    cpu.forEach(count, kTouchCost * size, [&](Index i) {
        cpu.kernels().transpose(from + i * size, columns, rows, columns, to + i * size, rows,
                                nullptr, false);
    });
}

} // namespace thaw::arrays
