#pragma once

#include "core/data/selection.h"

namespace thaw {

/// How a field's training examples are varied. Each number is the most that is drawn either way.
struct Augmentation {
    /// What fields that are drawn together have in common.
    struct Movement {
        bool flip = false;
        double shift = 0;  ///< In pixels of `size`.
        double rotate = 0; ///< In degrees.
        double zoom = 0;
        Shape size; ///< Height and width of the field that has the key.

        bool operator==(const Movement&) const = default;
    };

    Movement movement;
    double brightness = 0;
    Shape picture;        ///< The field's own channels, height and width.
    bool classes = false; ///< Whether its numbers must not be blended.
    float white = 0;      ///< The most that brightening may give.
};

struct Field;

/// Reads the key `augment` of fields that are drawn together, and sets their augmentation.
void planAugmentation(const std::vector<Field*>& group);

/// Writes one stored row varied, scaled and standardised. What `random` gives alone decides how,
/// so fields that are given the same one move alike. Allocates nothing.
void gatherAugmented(const Field& field, Index storedRow, const Random& random, float* out);

} // namespace thaw
