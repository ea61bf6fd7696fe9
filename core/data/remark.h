#pragma once

#include "core/base/error.h"

namespace thaw {

/// What was done to a source's examples, for the field's account.
struct Remark {
    enum class Topic {
        Other,
        Totals,
        EmptyCells,
        ColumnOrder,
        ImageFormats,
        Depth,
        Padding,
        OggParts,
        Pairing
    };

    std::string text;
    bool warns = false; ///< Something that the user may have meant as data is left out or made up.
    Topic topic = Topic::Other;
};

/// Files that can each be read, and do not go together as the experiment takes them.
class Misarranged : public Error {
public:
    using Error::Error;
};

} // namespace thaw
