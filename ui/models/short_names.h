#pragma once

#include "core/steer/outline.h"

namespace thaw {

/// Past this many blocks, colours cannot tell them apart.
constexpr std::size_t kMostColoredBlocks = 8;

/// Names for people to read: without the wrappers that most of a model lies in, such as
/// "base_model.model". Commands need the whole ones.
class ShortNames {
public:
    ShortNames() = default;
    explicit ShortNames(const Outline& outline);

    std::string of(const std::string& name) const;

    /// The same for each name in a sentence.
    std::string in(const std::string& text) const;

private:
    Names m_wrappers; ///< With their dots, the innermost first.
};

} // namespace thaw
