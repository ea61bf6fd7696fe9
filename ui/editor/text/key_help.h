#pragma once

#include <QString>

namespace thaw {

/// A line on a key that no catalogue describes, or nothing. `table` is "" for the top of the file,
/// "field" for any field, and else as in the file. Which keys exist is for the parser to say.
QString keyHelp(const QString& table, const QString& key);

} // namespace thaw
