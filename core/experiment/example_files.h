#pragma once

#include <map>
#include <string_view>

namespace thaw {

/// The files of resources/examples, by name. The build generates its body.
const std::map<std::string_view, std::string_view>& exampleFiles();

} // namespace thaw
