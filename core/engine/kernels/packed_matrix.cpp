#include "core/engine/kernels/packed_matrix.h"

namespace thaw {

void PackedMatrix::resize(const Kernels& kernels, Index depth, Index columns) {
    m_depth = depth;
    m_paddedColumns = roundUp(columns, kernels.vectorWidth);
    m_panelWidth = kernels.panelWidth;
    m_values.resize(static_cast<std::size_t>(depth * m_paddedColumns));
}

void PackedMatrix::pack(Cpu& cpu, Matrix b, Index depth, Index columns, const Offset* rowOrder) {
    resize(cpu.kernels(), depth, columns);
    const Index panels = piecesOf(columns, m_panelWidth);
    cpu.split(panels, kTouchCost * depth * m_panelWidth, [&](Part part) {
        for (Index column = part.begin * m_panelWidth; column < part.end * m_panelWidth;
             column += m_panelWidth) {
            packPanel(cpu.kernels(), b.from(0, column), depth,
                      std::min(m_panelWidth, columns - column), panel(column), step(column),
                      rowOrder);
        }
    });
}

void PackedMatrix::packTransposed(Cpu& cpu, const PackedMatrix& from, std::span<const Index> blocks,
                                  Index rows, Index columns) {
    const Index count = std::ssize(blocks);
    resize(cpu.kernels(), count * columns, rows);
    const Index width = m_panelWidth;
    cpu.forEach(piecesOf(rows, width) * count, kTouchCost * width * columns, [&](Index item) {
        const Index row = item / count * width;
        const Index block = item % count;
        for (Index column = 0; column < columns; column += width) {
            cpu.kernels().transpose(
                from.panel(column) + (blocks[block] * rows + row) * from.step(column),
                from.step(column), std::min(width, rows - row), std::min(width, columns - column),
                panel(row) + (block * columns + column) * step(row), step(row), nullptr, true);
        }
    });
}

void packPanel(const Kernels& kernels, Matrix b, Index depth, Index columns, float* panel,
               Index step, const Offset* rowOrder) {
    if (b.columnStep == 1 && rowOrder == nullptr) {
        kernels.copyPadded(b.data, b.rowStep, depth, columns, panel, step);
    } else {
        kernels.transpose(b.data, b.columnStep, columns, depth, panel, step, rowOrder, true);
    }
}

} // namespace thaw
