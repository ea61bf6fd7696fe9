#include "core/data/folder_files.h"

#include "core/base/error.h"
#include "core/base/machine.h"
#include "core/formats/cell_text.h"
#include "core/formats/file_names.h"
#include "core/formats/text_encoding.h"

#include <algorithm>
#include <atomic>
#include <mutex>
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

    void visit(const fs::path& folder, const std::string& subfolder) {
        progress.report(task, 0);
        const auto [mark, isNew] = above.insert(fs::canonical(folder));
        if (!isNew) {
            return;
        }
        std::vector<fs::directory_entry> entries{fs::directory_iterator(folder), {}};
        std::ranges::sort(entries, {},
                          [](const auto& entry) -> auto& { return entry.path().native(); });
        for (const fs::directory_entry& entry : entries) {
            const std::string name = entry.path().filename().string();
            std::error_code broken; // A broken link is reported when it is read.
            if (isClutter(name)) {
                continue;
            }
            if (entry.is_directory(broken)) {
                visit(entry.path(), subfolder.empty() ? name : subfolder);
            } else if (accepts(entry.path())) {
                found.files.push_back(entry.path());
                found.subfolders.push_back(subfolder);
            } else {
                found.others.push_back(name);
            }
        }
        above.erase(mark);
    }
};

} // namespace

Names FolderFiles::notes(std::string_view kind) const {
    if (others.empty()) {
        return {};
    }
    return {fmt::format("only {} are read, which leaves out {}", kind, listNames(others, 3))};
}

std::string FolderFiles::othersInWords() const {
    return others.empty() ? "" : ", only " + listNames(others, 3);
}

FolderFiles listFolder(const fs::path& folder, bool (*accepts)(const fs::path&),
                       const Progress& progress) {
    try {
        if (fs::is_regular_file(folder)) {
            return {{folder}, {""}};
        }
        FolderWalk walk{accepts, progress, readingTask(folder)};
        walk.visit(folder, "");
        return std::move(walk.found);
    } catch (const fs::filesystem_error& error) {
        fail({(error.path1().empty() ? folder : error.path1()).string()}, "cannot be read: {}",
             error.code().message());
    }
}

FolderFiles listImages(const fs::path& folder, const Progress& progress) {
    FolderFiles found = listFolder(folder, isImageName, progress);
    if (found.files.empty()) {
        fail({folder.string()}, "has no PNG or JPEG images in or below it{}",
             found.othersInWords());
    }
    return found;
}

ExampleLabels labelsOfSubfolders(const fs::path& folder, const FolderFiles& found) {
    ExampleLabels labels;
    for (std::size_t i = 0; i < found.files.size(); ++i) {
        const std::string& name = found.subfolders[i];
        if (name.empty()) {
            return {.whyNone = fmt::format("{} lies in no subfolder", found.files[i].string())};
        }
        if (i == 0 || name != found.subfolders[i - 1]) {
            const Place place{(folder / name).string()};
            labels.names.push_back(composedText(isUtf8(name) ? name : decodeText(name, place)));
            labels.places.push_back(place);
        }
        labels.values.push_back(static_cast<float>(labels.names.size() - 1));
    }
    return labels;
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
