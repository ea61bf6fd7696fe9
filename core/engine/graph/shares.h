#pragma once

#include "core/base/shape.h"
#include "core/base/value.h"

#include <bitset>
#include <optional>
#include <span>

namespace thaw {

struct Node;

/// What is known of a value that is made from the outputs of softmaxes and sigmoids alone.
struct Shares {
    std::bitset<kMostAxes> axes; ///< Along which a softmax has shared it out.
    bool sigmoid = false;        ///< Each of its terms has one as a factor.
    bool gated = false;          ///< Each of its terms is weighed by other shares.
    bool blended = false;        ///< More was done to it than moving its numbers about.
    double low = 0;
    double high = 1;
    double terms = 1;      ///< How many were summed.
    int moves = 0;         ///< The layers that it has been through, on all paths.
    bool computed = false; ///< It has been through arithmetic, and not only means and the like.
};

/// Of the value of that shape which the layer in `table` makes from `inputs`.
std::optional<Shares> sharesAfter(const Value& table, std::span<const Node* const> inputs,
                                  const Shape& shape);

/// Whether a node holds the probabilities of the classes along `axis` or, without one, of yes
/// against no. Losses and answers alike go by this.
bool holdsProbabilities(const Node& node, std::optional<Index> axis);

} // namespace thaw
