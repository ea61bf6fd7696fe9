#pragma once

#include "core/data/source.h"

#include <filesystem>
#include <functional>
#include <vector>

namespace thaw {

struct FolderFiles {
    std::vector<std::filesystem::path> files;
    Names subfolders; ///< Of each file, the one directly in the folder. Empty if it lies there.
    Names others;     ///< The names of the files that were not accepted.

    /// What to tell the user of those others, if anything. `kind` is "PNG or JPEG images".
    Names notes(std::string_view kind) const;

    /// ", only a.webp and b.gif", to end the complaint that none was accepted.
    std::string othersInWords() const;
};

/// The files in and below a folder whose names are accepted, in bytewise order. Hidden files are
/// passed over, and links are followed. A file stands for a folder that holds only it.
FolderFiles listFolder(const std::filesystem::path& folder,
                       bool (*accepts)(const std::filesystem::path&), const Progress& progress);

/// The PNG and JPEG files, of which there must be one.
FolderFiles listImages(const std::filesystem::path& folder, const Progress& progress);

/// Each file's class is the subfolder that it lies in.
ExampleLabels labelsOfSubfolders(const std::filesystem::path& folder, const FolderFiles& found);

/// Calls `work` for each index below `count`, on at most `threads` threads, or with 0 on every
/// core. If some throw, the error of the lowest index is the one thrown.
void forEachFile(std::size_t count, int threads, std::string_view task, const Progress& progress,
                 const std::function<void(std::size_t)>& work);

} // namespace thaw
