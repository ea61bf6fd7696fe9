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
