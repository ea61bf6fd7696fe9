#include "ui/plots/scene.h"

#include <algorithm>

namespace thaw {

StepRange StepWindow::within(const StepRange& all) const {
    const double width = std::min(std::max(span.value_or(all.span()), kLeastSpan), all.span());
    const double to = std::min(std::max(end.value_or(all.to), all.from + width), all.to);
    return {std::max(to - width, all.from), to};
}

} // namespace thaw
