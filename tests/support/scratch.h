#pragma once

#include <QTemporaryDir>

#include <filesystem>
#include <string_view>

namespace thaw::test {

/// A folder that goes away with the object.
class Scratch {
public:
    std::filesystem::path path() const;
    std::filesystem::path operator/(const std::filesystem::path& name) const;

    /// Writes a file, and the folders above it. Returns its path.
    std::filesystem::path write(const std::filesystem::path& name, std::string_view bytes) const;

private:
    QTemporaryDir m_folder;
};

} // namespace thaw::test
