#include "core/data/folder_files.h"

#include "core/base/error.h"
#include "core/base/machine.h"
#include "core/data/account.h"
#include "core/formats/cell_text.h"
#include "core/formats/file_names.h"
#include "core/formats/text_encoding.h"

#include <fnmatch.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <regex>
#include <set>
#include <thread>

namespace thaw {

namespace {

namespace fs = std::filesystem;

bool isClutter(const std::string& name) {
    return name.starts_with('.') || name == "__MACOSX" || name == "Thumbs.db" ||
           name == "desktop.ini" || name == "@eaDir";
}

struct FolderWalk {
    bool (*accepts)(const fs::path&);
    const Progress& progress;
    std::string task;
    FolderFiles found;
    std::set<fs::path> above; ///< Keeps a link to a folder above from being followed for ever.

    static std::vector<fs::path> entriesOf(const fs::path& folder) {
        std::vector<fs::path> entries{fs::directory_iterator(folder), {}};
        std::erase_if(entries, [](const fs::path& entry) { return isClutter(entry.filename()); });
        std::ranges::sort(entries, {},
                          [](const fs::path& entry) -> auto& { return entry.native(); });
        return entries;
    }

    static std::string below(const std::string& path, const std::string& name) {
        return path.empty() || name.empty() ? path + name : path + '/' + name;
    }

    void visit(const fs::path& path, const Source::File& file, const std::string& subfolder) {
        std::error_code broken; // A broken link is reported when it is read.
        if (!is_directory(path, broken) && accepts(path)) {
            found.files.push_back(path);
            found.names.push_back(file);
            found.subfolders.push_back(subfolder);
        } else if (!is_directory(path, broken)) {
            found.others.push_back(file.shown);
        } else if (const auto [mark, isNew] = above.insert(fs::canonical(path)); isNew) {
            progress.report(task, 0);
            for (const fs::path& entry : entriesOf(path)) {
                const std::string name = entry.filename();
                visit(entry, {below(file.name, name), below(file.shown, name)},
                      subfolder.empty() ? file.name : subfolder);
            }
            above.erase(mark);
        }
    }

    /// Follows the parts of a pattern from `part` on. The first star of a part begins what it
    /// adds to the name, and the last one ends that.
    void match(const fs::path& path, fs::path::iterator part, const fs::path::iterator& end,
               const Source::File& file, const std::string& subfolder) {
        std::error_code absent;
        if (part == end || part->empty()) {
            if (exists(path, absent)) {
                visit(path, file, subfolder);
            }
            return;
        }
        const std::string pattern = *part++;
        const std::string within = subfolder.empty() ? file.name : subfolder;
        if (pattern.find('*') == std::string::npos || exists(path / pattern, absent)) {
            match(path / pattern, part, end,
                  {file.name, file.shown.empty() ? "" : below(file.shown, pattern)}, within);
            return;
        }
        std::string starsOnly;
        for (const char letter : pattern) {
            starsOnly.append(letter == '?' || letter == '[' || letter == '\\' ? 1 : 0, '\\') +=
                letter;
        }
        for (const fs::path& entry :
             is_directory(path, absent) ? entriesOf(path) : std::vector<fs::path>()) {
            if (const std::string name = entry.filename();
                fnmatch(starsOnly.c_str(), name.c_str(), 0) == 0) {
                const std::size_t first = pattern.find('*');
                const std::size_t after = pattern.size() - pattern.rfind('*') - 1;
                match(entry, part, end,
                      {below(file.name, name.substr(first, name.size() - first - after)),
                       below(file.shown, name)},
                      within);
            }
        }
    }
};

/// Why subfolders such as "train" and "test" are no classes. Empty if they are not such.
std::string whySplits(const fs::path& folder, const FolderFiles& found, const Names& classes) {
    const auto isTrain = [](const std::string& name) {
        return splitOfFolder(name) == SplitFolder::Train;
    };
    const auto isHeld = [](const std::string& name) {
        return splitOfFolder(name) > SplitFolder::Train;
    };
    const auto train = std::ranges::find_if(classes, isTrain);
    const auto held = std::ranges::find_if(classes, isHeld);
    // Among vehicles, a train is a class.
    const bool alone = classes.size() == 1 && std::ranges::count(found.names[0].name, '/') > 1;
    if (train == classes.end() || (held == classes.end() && !alone)) {
        return {};
    }
    return fmt::format(
        "the folders in it are splits, and not classes; name {} under [data.train]{}",
        (folder / *train).string(),
        held == classes.end()
            ? ""
            : fmt::format(", and {} under [data.validation]", (folder / *held).string()));
}

} // namespace

Source FolderFiles::source(const fs::path& folder, std::string_view kind) const {
    Source source{.place = {folder.string()},
                  .files = names,
                  .found = std::ssize(files) + std::ssize(others)};
    if (!others.empty()) {
        source.remarks.push_back(
            {fmt::format("left out {}, as only {} are read: {}",
                         countOfThings(std::ssize(others), "file"), kind, listNames(others, 4)),
             true});
    }
    return source;
}

std::string FolderFiles::othersInWords() const {
    return others.empty() ? "" : ", only " + listNames(others, 3);
}

bool isPattern(const fs::path& path) {
    std::error_code absent;
    return path.native().find('*') != std::string::npos && !exists(path, absent);
}

FolderFiles listFolder(const fs::path& folder, bool (*accepts)(const fs::path&),
                       const Progress& progress) {
    try {
        if (!isPattern(folder) && fs::is_regular_file(folder)) {
            return {{folder}, {{folder.filename(), folder.filename()}}, {""}};
        }
        FolderWalk walk{accepts, progress, readingTask(folder)};
        const fs::path whole = absolute(folder);
        walk.match({}, whole.begin(), whole.end(), {}, "");
        return std::move(walk.found);
    } catch (const fs::filesystem_error& error) {
        fail({(error.path1().empty() ? folder : error.path1()).string()}, "cannot be read: {}",
             error.code().message());
    }
}

FolderFiles listImages(const fs::path& folder, const Progress& progress) {
    FolderFiles found = listFolder(folder, isImageName, progress);
    if (found.files.empty()) {
        fail({folder.string()}, "has no PNG, JPEG, BMP, GIF, TIFF or WebP images in or below it{}",
             found.othersInWords());
    }
    return found;
}

SplitFolder splitOfFolder(const std::string& name) {
    static const std::regex kSplit(
        R"((?:.*[^a-z])?(?:(train|training)|(val|valid|validation|dev|eval)|test|testing)(?:[^a-z].*|sets?|data|images)?)");
    const std::string folded = foldedText(name);
    std::smatch parts;
    if (!std::regex_match(folded, parts, kSplit)) {
        return SplitFolder::None;
    }
    return parts[1].matched   ? SplitFolder::Train
           : parts[2].matched ? SplitFolder::Validation
                              : SplitFolder::Test;
}

ExampleLabels labelsOfSubfolders(const fs::path& folder, const FolderFiles& found) {
    ExampleLabels labels;
    for (std::size_t i = 0; i < found.files.size(); ++i) {
        const std::string& name = found.subfolders[i];
        if (name.empty()) {
            return {.whyNone = fmt::format("{} lies in no subfolder", found.files[i].string())};
        }
        if (!isUtf8(name)) {
            return {.whyNone = fmt::format("the name of the subfolder that holds {} is not in the "
                                           "encoding UTF-8; rename it",
                                           found.files[i].string())};
        }
        if (i == 0 || name != found.subfolders[i - 1]) {
            labels.names.push_back(composedText(name));
            labels.places.push_back({(folder / name).string()});
        }
        labels.values.push_back(static_cast<float>(labels.names.size() - 1));
    }
    const std::string splits = whySplits(folder, found, labels.names);
    return splits.empty() ? labels : ExampleLabels{.whyNone = splits};
}

void forEachFile(std::size_t count, int threads, std::string_view task, const Progress& progress,
                 const std::function<void(std::size_t)>& work) {
    std::atomic<std::size_t> next = 0;
    std::mutex guard;
    std::size_t failedAt = count;
    std::exception_ptr failure;
    // Indices are taken in order, so all below a failed one have been begun, and are finished.
    const auto takeTurns = [&](const Progress& reporter) {
        for (std::size_t i = next++; i < count; i = next++) {
            try {
                reporter.report(task, static_cast<double>(i) / static_cast<double>(count));
                work(i);
            } catch (...) {
                const std::lock_guard lock(guard);
                next = count;
                failure = i < failedAt ? std::current_exception() : failure;
                failedAt = std::min(failedAt, i);
            }
        }
    };
    {
        constexpr std::size_t kMostReaders = 8;
        const auto allowed = static_cast<std::size_t>(threads > 0 ? threads : defaultThreads());
        const std::size_t readers = std::min({allowed, kMostReaders, count / 4});
        std::vector<std::jthread> others;
        while (others.size() + 1 < readers) {
            others.emplace_back(takeTurns, Progress());
        }
        takeTurns(progress);
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

} // namespace thaw
