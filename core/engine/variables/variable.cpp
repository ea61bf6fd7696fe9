#include "core/engine/variables/variable.h"

#include "core/base/error.h"

#include <algorithm>
#include <cmath>

namespace thaw {

Initial Initial::forInputs(double count) {
    return {Kind::Uniform, static_cast<float>(1 / std::sqrt(count))};
}

void Variable::assign(const Floats& values) {
    THAW_ASSERT(values.size() == m_values.size());
    std::ranges::copy(values, edit());
}

} // namespace thaw
