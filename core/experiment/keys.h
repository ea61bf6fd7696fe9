#pragma once

#include "core/base/names.h"

// The keys of the experiment file, for the parser and for the editor's help. The settings of
// layers, losses and commands are in their catalogues.

namespace thaw {

struct FileKey {
    std::string_view name;
    std::string_view help;
    /// The kinds that take it, parted by spaces: types of optimizer, or a field's sources and
    /// generators. Empty: all do, and a validation field takes it over from training.
    std::string_view kinds;
};

/// `table` is "" for the top of the file, "field" for any field, and else as in the file.
const std::vector<FileKey>& fileKeys(std::string_view table);

/// The names of all of those.
Names experimentKeys(std::string_view table);

/// The names of those that one of `kinds` takes. "" stands for those that all do.
Names experimentKeys(std::string_view table, const Names& kinds);

} // namespace thaw
