#pragma once

#include "core/data/field.h"

namespace thaw {

/// Numbers classes by their labels: in numeric order if all are numbers, else bytewise. With
/// `training` they take the numbers that they have there, and one that is new is refused at its
/// entry of `places`. `values` holds indices into `labels` before, and class numbers after.
/// Returns the names by class number.
Names numberClasses(const Names& labels, const std::vector<Place>& places, Floats& values,
                    const Names* training);

/// A field that holds these class numbers.
Source classSource(Floats values, Names names, Place place);

/// Applies the key `class_names`, if it is there.
void nameClasses(Source& source, const Value& keys, const Place& place);

/// Applies the key `keep_classes`: renumbers the classes in the order listed, and returns the
/// examples that have one of them.
std::vector<Index> keepClasses(Source& source, const Value& kept, const Place& place);

} // namespace thaw
