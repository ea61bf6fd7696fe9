#include "core/engine/train/rollback.h"

namespace thaw {

void Rollback::save(Variable& variable, Moments* moments) {
    if (m_count == m_copies.size()) {
        m_copies.emplace_back();
    }
    Copy& copy = m_copies[m_count];
    copy.variable = &variable;
    copy.values.assign(variable.data(), variable.data() + variable.size());
    copy.owner = moments;
    if (moments != nullptr) {
        copy.moments = *moments;
    }
    ++m_count;
}

double Rollback::bytes() const {
    std::size_t floats = 0;
    for (const Copy& copy : m_copies) {
        floats +=
            copy.values.size() + copy.moments.values[0].size() + copy.moments.values[1].size();
    }
    return static_cast<double>(floats * sizeof(float));
}

void Rollback::undo() {
    while (m_count > 0) {
        const Copy& copy = m_copies[--m_count];
        copy.variable->assign(copy.values);
        if (copy.owner != nullptr) {
            *copy.owner = copy.moments;
        }
    }
}

} // namespace thaw
