#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/arrays.h"
#include "core/engine/layers/families.h"

#include <limits>

namespace thaw {

namespace {

/// Or -1.
Index paddingRow(const LayerSetup& setup, Index count) {
    const Value* row = setup.table().find("padding_idx");
    return row == nullptr ? -1 : (row->asInteger(-count, count - 1) + count) % count;
}

class Embedding final : public Layer {
public:
    explicit Embedding(LayerSetup& setup)
        : m_count(setup.table().at("count").asInteger(1, kLargestExactIndex)),
          m_units(setup.count("units")), m_lookups(setup.port().size()),
          m_padding(paddingRow(setup, m_count)),
          m_weight(setup.variable("weight", {m_count, m_units}, Initial::normalBut(m_padding))),
          m_wraps(setup.flag("wrap")) {
        Shape shape = setup.input();
        shape.push_back(m_units);
        setup.setOutput(shape);
        setup.signature.summary = fmt::format("Embedding {} × {}", m_count, m_units);
        setup.signature.readsInputsForVariables = true;
        // Between rows 0 and 1, a look-up is a straight line, which has a gradient.
        setup.signature.indexInput = setup.port().oneHot && m_count > 1 ? -1 : 0;
        setup.signature.indexLimit = m_count;
    }

    void forward(const Pass& pass) override {
        pass.cpu().forEach(m_lookups, kTouchCost * m_units, [&](Index i) {
            float* y = pass.output() + i * m_units;
            const Index row = rowOf(pass.input()[i]);
            if (row >= 0) {
                std::copy_n(m_weight.data() + row * m_units, m_units, y);
            } else { // A field's indices were checked; a layer's show up as a divergence here.
                std::fill_n(y, m_units, std::numeric_limits<float>::quiet_NaN());
            }
        });
    }

    void backward(const Pass& pass) override {
        if (pass.inputGradient() != nullptr) {
            findInputGradient(pass);
        }
        if (pass.variableGradient(0) == nullptr) {
            return;
        }
        arrays::fill(pass.cpu(), pass.variableGradient(0), m_count * m_units, 0);
        for (Index i = 0; i < m_lookups; ++i) {
            if (const Index row = rowOf(pass.input()[i]); row >= 0 && row != m_padding) {
                float* sum = pass.variableGradient(0) + row * m_units;
                pass.kernels().arithmetic(Arithmetic::Add, sum, pass.outputGradient() + i * m_units,
                                          sum, m_units);
            }
        }
    }

private:
    Index rowOf(float index) const {
        return asIndex(m_wraps && index < 0 ? index + static_cast<float>(m_count) : index, m_count);
    }

    void findInputGradient(const Pass& pass) const {
        const float* rows = m_weight.data();
        pass.cpu().forEach(m_lookups, kTouchCost * m_units, [&](Index i) {
            float sum = 0;
            for (Index unit = 0; unit < m_units; ++unit) {
                sum +=
                    pass.outputGradient()[i * m_units + unit] * (rows[m_units + unit] - rows[unit]);
            }
            pass.inputGradient()[i] = sum;
        });
    }

    Index m_count;
    Index m_units;
    Index m_lookups;
    Index m_padding;
    const Variable& m_weight;
    bool m_wraps;
};

/// A row that is not there shows up as a divergence.
class Take final : public Layer {
public:
    explicit Take(LayerSetup& setup)
        : m_table(setup.inputWithAxes(3, 3, "batch, rows, width")), m_picks(setup.input(1).back()) {
        if (setup.input(1) != Shape{m_table[0], m_picks} || !setup.port(1).batched ||
            !setup.port().batched) {
            fail({}, "take needs a second input of the shape [batch, picks], found {}",
                 shapeText(setup.input(1)));
        }
        setup.setOutput({m_table[0], m_picks, m_table[2]});
        setup.signature.readsInputs = true;
        setup.signature.indexInput = 1;
        setup.signature.indexLimit = m_table[1];
    }

    void forward(const Pass& pass) override {
        forEachPick(pass, [&](Index from, Index to) {
            if (from >= 0) {
                std::copy_n(pass.input() + from, m_table[2], pass.output() + to);
            } else {
                std::fill_n(pass.output() + to, m_table[2],
                            std::numeric_limits<float>::quiet_NaN());
            }
        });
    }

    void backward(const Pass& pass) override {
        arrays::fill(pass.cpu(), pass.inputGradient(), elementCount(m_table), 0);
        forEachPick(pass, [&](Index from, Index to) {
            if (from >= 0) {
                float* sum = pass.inputGradient() + from;
                pass.kernels().arithmetic(Arithmetic::Add, sum, pass.outputGradient() + to, sum,
                                          m_table[2]);
            }
        });
    }

private:
    template <typename Move>
    void forEachPick(const Pass& pass, const Move& move) const {
        pass.cpu().forEach(m_table[0], kTouchCost * m_picks * m_table[2], [&](Index example) {
            for (Index i = example * m_picks; i < (example + 1) * m_picks; ++i) {
                const Index row = asIndex(pass.input(1)[i], m_table[1]);
                move(row < 0 ? -1 : (example * m_table[1] + row) * m_table[2], i * m_table[2]);
            }
        });
    }

    Shape m_table;
    Index m_picks;
};

} // namespace

LayerTypes embeddingLayers() {
    return {
        {"embedding",
         "A row of a table for each whole number of its input",
         {{"count", "", "Rows of the table"},
          {"units", "", "Numbers in a row"},
          {"padding_idx", "none", "A row that starts as zeros and gets no gradient"},
          {"wrap", "false", "Whether a negative number that a layer gives counts from the end"}},
         makeLayer<Embedding>},
        {"take",
         "The rows of each example, [rows, width], that the whole numbers of a second input name",
         {},
         makeLayer<Take>,
         2,
         2}};
}

} // namespace thaw
