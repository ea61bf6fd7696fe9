#pragma once

#include <string>

namespace thaw {

/// What was done to a source's examples, for the field's account.
struct Remark {
    std::string text;
    bool warns = false; ///< Something that the user may have meant as data is left out or made up.
};

} // namespace thaw
