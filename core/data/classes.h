#pragma once

#include "core/data/source.h"

namespace thaw {

/// A field of class numbers. They follow the labels' numeric order if all are numbers, else their
/// bytewise order. With `training` they are as there, and a new label is refused.
Source classSource(ExampleLabels labels, const FieldInfo* training, Place place);

/// Applies the key `class_names`, if it is there.
void nameClasses(Source& source, const Value& keys, const Place& place);

/// Applies the key `keep_classes`: renumbers the classes in the order listed, and returns
/// whether each example has one of them.
std::vector<bool> keepClasses(Source& source, const Value& kept, const Place& place);

} // namespace thaw
