#include "core/engine/graph/layer_setup.h"
#include "core/engine/kernels/product.h"
#include "core/engine/layers/families.h"

namespace thaw {

namespace {

/// A stack of matrices times another, or times one matrix that the whole batch shares.
class Matmul final : public Layer {
public:
    explicit Matmul(LayerSetup& setup) : m_shared(!setup.port(1).batched) {
        const Shape& a = setup.input(0);
        const Shape& b = setup.input(1);
        const bool stacked = m_shared ? b.size() == 2 && (a.size() >= 2 || !setup.port().batched)
                                      : setup.port().batched && b.size() >= 3 &&
                                            a.size() + 1 >= b.size() &&
                                            std::equal(b.begin(), b.end() - 2, a.begin());
        if (!stacked || a.back() != b[b.size() - 2]) {
            fail({},
                 "{} cannot be multiplied by {}: expected [batch, ..., k], and either a parameter "
                 "[k, n] or [batch, ..., k, n] with the same first axes",
                 shapeText(a), shapeText(b));
        }
        m_depth = a.back();
        m_columns = b.back();
        m_stack = elementCount(b, 0, b.size() - 2);
        m_rows = setup.port().size() / m_stack / m_depth;
        Shape shape = a;
        shape.back() = m_columns;
        setup.setOutput(shape);
        setup.signature.readsInputs = true;
        setup.signature.cost = costOfEach() * static_cast<double>(m_stack);
    }

    void forward(const Pass& pass) override {
        forEach(pass, [&](Index i) {
            return Product{.rows = m_rows,
                           .columns = m_columns,
                           .depth = m_depth,
                           .a = left(pass, i),
                           .b = right(pass, i),
                           .c = pass.output() + i * m_rows * m_columns};
        });
    }

    void backward(const Pass& pass) override {
        const auto gradient = [&](Index i) {
            return Matrix{pass.outputGradient() + i * m_rows * m_columns, m_columns};
        };
        if (float* da = pass.inputGradient(0)) {
            forEach(pass, [&](Index i) {
                return Product{.rows = m_rows,
                               .columns = m_depth,
                               .depth = m_columns,
                               .a = gradient(i),
                               .b = right(pass, i).transposed(),
                               .c = da + i * m_rows * m_depth};
            });
        }
        if (float* db = pass.inputGradient(1)) {
            forEach(pass, [&](Index i) {
                return Product{.rows = m_depth,
                               .columns = m_columns,
                               .depth = m_rows,
                               .a = left(pass, i).transposed(),
                               .b = gradient(i),
                               .c = db + i * m_depth * m_columns};
            });
        }
    }

private:
    double costOfEach() const {
        return static_cast<double>(elementCount({m_rows, m_depth, m_columns}));
    }

    Matrix left(const Pass& pass, Index i) const {
        return {pass.input(0) + i * m_rows * m_depth, m_depth};
    }

    Matrix right(const Pass& pass, Index i) const {
        return {pass.input(1) + i * m_depth * m_columns, m_columns};
    }

    template <typename Describe>
    void forEach(const Pass& pass, const Describe& productOf) const {
        if (m_shared) {
            multiply(pass.cpu(), productOf(0));
            return;
        }
        pass.cpu().split(m_stack, costOfEach(), [&](Part part) {
            for (Index i = part.begin; i < part.end; ++i) {
                multiplyInPart(pass.cpu(), part.number, productOf(i));
            }
        });
    }

    bool m_shared;
    Index m_stack = 1;
    Index m_rows = 0;
    Index m_depth = 0;
    Index m_columns = 0;
};

} // namespace

LayerTypes matmulLayers() {
    return {
        {"matmul", "The matrix product of its inputs' last two axes", {}, makeLayer<Matmul>, 2, 2}};
}

} // namespace thaw
