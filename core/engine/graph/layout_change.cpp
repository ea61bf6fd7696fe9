#include "core/engine/graph/layout_change.h"

#include "core/engine/kernels/arrays.h"

namespace thaw {

namespace {

class LayoutChange final : public Layer {
public:
    LayoutChange(Index count, Index rows, Index columns)
        : m_count(count), m_rows(rows), m_columns(columns) {}

    void forward(const Pass& pass) override {
        arrays::transposeEach(pass.cpu(), pass.input(), m_count, m_rows, m_columns, pass.output());
    }

    void backward(const Pass& pass) override {
        arrays::transposeEach(pass.cpu(), pass.outputGradient(), m_count, m_columns, m_rows,
                              pass.inputGradient());
    }

private:
    Index m_count;
    Index m_rows;
    Index m_columns;
};

Index pixelsOf(const Port& port) {
    return elementCount(port.shape, 2, port.shape.size());
}

} // namespace

std::unique_ptr<Layer> makeMatrixTransposes(Index count, Index rows, Index columns) {
    return std::make_unique<LayoutChange>(count, rows, columns);
}

Stage layoutChange(const Port& from) {
    Stage stage{"layout", {.output = {from.shape, from.batched, !from.channelsLast}}};
    const Index pixels = pixelsOf(from);
    const Index channels = from.shape[1];
    if (pixels > 1 && channels > 1) {
        stage.layer = from.channelsLast
                          ? std::make_unique<LayoutChange>(from.shape[0], pixels, channels)
                          : std::make_unique<LayoutChange>(from.shape[0], channels, pixels);
    }
    return stage;
}

void copyPlain(Cpu& cpu, const Port& port, const float* from, Index examples, float* to) {
    if (port.channelsLast && port.shape.size() > 2) {
        arrays::transposeEach(cpu, from, examples, pixelsOf(port), port.shape[1], to);
    } else {
        arrays::copy(cpu, from, to, examples * elementCount(port.shape, 1, port.shape.size()));
    }
}

} // namespace thaw
