#pragma once

#include "core/data/source.h"

namespace thaw {

/// A field of class numbers. They follow the labels' numeric order if all are numbers, else their
/// bytewise order. With `training` they are as there, and a new label is refused. Throws Undecided
/// at labels that differ only in letter case, unless the keys have `match_case`.
Source classSource(ExampleLabels labels, const Value& keys, const FieldInfo* training, Place place);

/// The field `name`, whose keys say that it is the `labels_of` `owner`.
Source labelsOfSource(const Source& owner, const Value& keys, const FieldInfo* training,
                      const std::string& name);

/// What tells a label from others and orders it: itself, unless the keys say `match_case = false`.
std::string comparedLabel(const std::string& label, const Value& keys);

/// The places of two names that differ only in letter case.
std::optional<std::pair<std::size_t, std::size_t>> firstDifferingInCase(const Names& names);

/// Applies the key `class_names`, if it is there.
void nameClasses(Source& source, const Value& keys, const Place& place);

/// Applies the key `keep_classes`: renumbers the classes in the order listed, and returns
/// whether each example has one of them.
std::vector<bool> keepClasses(Source& source, const Value& kept, const Place& place);

} // namespace thaw
