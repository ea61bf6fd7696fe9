#pragma once

#include <QString>

#include <filesystem>

namespace thaw {

/// An experiment's text with its relative paths changed to name the same files from another folder.
QString withPathsMoved(const QString& text, const std::filesystem::path& from,
                       const std::filesystem::path& to);

/// Relative to `folder` if the file lies below it, and else absolute.
std::string pathFrom(const std::filesystem::path& folder, const std::filesystem::path& file);

} // namespace thaw
