#include "core/engine/layers/strided_walk.h"

namespace thaw {

StridedWalk::StridedWalk(const Shape& shape, const Shape& strides) {
    Shape sizes;
    Shape steps;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        if (shape[axis] == 1) {
            continue;
        }
        if (!sizes.empty() && strides[axis] == steps.back() * sizes.back()) {
            sizes.back() *= shape[axis];
        } else {
            sizes.push_back(shape[axis]);
            steps.push_back(strides[axis]);
        }
    }
    if (!sizes.empty()) {
        m_length = sizes.front();
        m_step = steps.front();
    }
    for (; m_axes + 1 < sizes.size(); ++m_axes) {
        m_sizes[m_axes] = sizes[m_axes + 1];
        m_strides[m_axes] = steps[m_axes + 1];
        m_rows *= sizes[m_axes + 1];
    }
}

StridedWalk StridedWalk::broadcasting(const Shape& shape, const Shape& from) {
    Shape aligned = from;
    aligned.insert(aligned.begin(), shape.size() - from.size(), 1);
    Shape strides = stridesOf(aligned);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        strides[axis] = aligned[axis] == 1 ? 0 : strides[axis];
    }
    return {shape, strides};
}

void StridedWalk::gather(Cpu& cpu, const float* other, float* to) const {
    cpu.split(m_rows, 4 * kTouchCost * m_length, [&, length = m_length, step = m_step](Part part) {
        for (Index row = part.begin; row < part.end; ++row) {
            const float* source = other + offset(row);
            if (step == 1) {
                std::copy_n(source, length, to + row * length);
                continue;
            }
            for (Index i = 0; i < length; ++i) {
                to[row * length + i] = source[i * step];
            }
        }
    });
}

Shape stridesOf(const Shape& shape) {
    Shape strides(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        strides[axis] = elementCount(shape, axis + 1, shape.size());
    }
    return strides;
}

} // namespace thaw
