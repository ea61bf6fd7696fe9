#pragma once

#include "core/data/source.h"

#include <filesystem>
#include <functional>
#include <vector>

namespace thaw {

struct FolderFiles {
    std::vector<std::filesystem::path> files;
    std::vector<Source::File> names; ///< Of each file.
    Names subfolders; ///< Of each file, the one directly in the folder. Empty if it lies there.
    Names others;     ///< The files that were not accepted.

    /// A source that has these files, and tells of the others. `kind` is "images".
    Source source(const std::filesystem::path& folder, std::string_view kind) const;

    /// ", only a.heic and b.txt", to end the complaint that none was accepted.
    std::string othersInWords() const;
};

/// Whether the path has a "*" in it, and is not the very name of a file or folder.
bool isPattern(const std::filesystem::path& path);

/// The files in and below a folder whose names are accepted, in bytewise order. Hidden files are
/// passed over, and links are followed. A file stands for a folder that holds only it, and a
/// pattern for all that it matches.
FolderFiles listFolder(const std::filesystem::path& folder,
                       bool (*accepts)(const std::filesystem::path&), const Progress& progress);

/// The images, of which there must be one.
FolderFiles listImages(const std::filesystem::path& folder, const Progress& progress);

/// What a folder's name says that its examples are for.
enum class SplitFolder { None, Train, Validation, Test };
SplitFolder splitOfFolder(const std::string& name);

/// Each file's class is the subfolder that it lies in.
ExampleLabels labelsOfSubfolders(const std::filesystem::path& folder, const FolderFiles& found);

/// Calls `work` for each index below `count`, on at most `threads` threads, or with 0 on every
/// core. If some throw, the error of the lowest index is the one thrown.
void forEachFile(std::size_t count, int threads, std::string_view task, const Progress& progress,
                 const std::function<void(std::size_t)>& work);

} // namespace thaw
