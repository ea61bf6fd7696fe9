#pragma once

#include "core/base/error.h"

#include <functional>
#include <string_view>
#include <vector>

namespace thaw {

/// An element's name and attributes, without their namespaces.
struct XmlElement {
    std::string_view name;
    std::vector<std::pair<std::string_view, std::string>> attributes;

    /// The first of that name. Empty if there is none.
    std::string_view operator[](std::string_view attribute) const;
};

/// What to call while XML is read. Only `open` must be set.
struct XmlVisitor {
    std::function<void(const XmlElement&)> open;
    std::function<void(std::string_view)> text;
    std::function<void(std::string_view name)> close;
};

void readXml(std::string_view xml, const XmlVisitor& visitor, const Place& place);

} // namespace thaw
