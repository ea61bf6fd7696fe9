#include "core/record/checkpoint_store.h"

#include "core/record/run_files.h"
#include "core/record/safe_output.h"

#include <algorithm>
#include <set>

namespace thaw {

namespace fs = std::filesystem;

namespace {

std::optional<SealedFile> sealedIfReadable(const fs::path& file) {
    try {
        return SealedFile(file);
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool largeEnoughToLend(const fs::path& file) {
    std::error_code problem;
    return file_size(file, problem) >= kLeastLentBytes && !problem;
}

/// Borrows from the files of `rank` of the earliest step that has any to lend, and of `step`.
void borrowWhatIsThere(SealedFile& draft, const fs::path& run, std::int64_t step,
                       const std::string& rank) {
    std::vector<fs::path> files = entriesOf(checkpointFolder(run));
    std::ranges::sort(files);
    std::optional<std::int64_t> earliest;
    for (const fs::path& file : files) {
        const std::optional<std::int64_t> its = stepOfFile(file.filename());
        if (!its || rankOfFile(file.filename()) != rank ||
            (earliest && its != earliest && its != step) || !largeEnoughToLend(file)) {
            continue;
        }
        if (const auto lender = sealedIfReadable(file);
            lender && lender->format() == kStoredFormat) {
            earliest = earliest.value_or(*its);
            draft.borrowFrom(*lender);
        }
    }
}

void moveCheckpointFile(const fs::path& from, const fs::path& to) {
    if (std::rename(from.c_str(), to.c_str()) != 0) {
        throw WriteError(to, errno);
    }
}

/// Frees a checkpoint's name. If it may have borrowers, its file stays for `sweep` to judge.
void retire(const fs::path& file) {
    std::error_code ignored;
    if (const auto old = largeEnoughToLend(file) ? sealedIfReadable(file) : std::nullopt) {
        rename(file, file.parent_path() / old->lendingName(), ignored);
    } else {
        remove(file, ignored);
    }
}

/// Removes the kept files and the parts that no checkpoint needs. Parts from step `writing` on may
/// be waiting for theirs.
void sweep(const fs::path& run, std::int64_t writing) {
    const fs::path folder = checkpointFolder(run);
    std::set<std::string> loose;
    Names heads;
    for (const fs::path& file : entriesOf(folder)) {
        const std::string name = file.filename();
        if (isKeptFile(name) || (isCheckpointPart(name) && stepOfFile(name) < writing)) {
            loose.insert(name);
        } else if (stepOfFile(name)) {
            heads.push_back(name);
        }
    }
    for (; !loose.empty() && !heads.empty(); heads.pop_back()) {
        const std::string name = heads.back();
        try {
            const SealedFile file(folder / name);
            for (const std::string& lender : file.lenders()) {
                loose.erase(lender);
            }
            for (const std::string& part : file.list(kPartsKey)) {
                loose.erase(part);
                heads.insert(heads.begin(), isCheckpointPart(name) ? 0 : 1, part);
            }
        } catch (const Error&) {
            // It may only be unreadable for now, and then needs any of these.
            std::erase_if(loose, [&](const std::string& other) {
                return stepOfFile(other) <= stepOfFile(name);
            });
        }
    }
    for (const std::string& name : loose) {
        std::error_code ignored;
        remove(folder / name, ignored);
    }
}

/// Returns the file that now stands for `entry`, if one of its step holds the same as `draft`.
std::optional<fs::path> useEqualFile(const fs::path& run, CheckpointEntry entry,
                                     const SealedFile& draft) {
    const std::vector<CheckpointEntry> entries = listCheckpoints(run);
    for (const CheckpointEntry other : entries) {
        const bool takesOver = entry.saved && other != entry && other != entries.front();
        if (other.step != entry.step || !(other == entry || other.saved || takesOver)) {
            continue;
        }
        fs::path file = checkpointFile(run, other);
        if (const auto there = sealedIfReadable(file); !there || !draft.sameAs(*there)) {
            continue;
        }
        if (!takesOver) {
            return file;
        }
        retire(checkpointFile(run, entry));
        moveCheckpointFile(file, checkpointFile(run, entry));
        syncFolder(file.parent_path());
        return checkpointFile(run, entry);
    }
    return std::nullopt;
}

} // namespace

fs::path storeCheckpoint(const fs::path& run, CheckpointEntry entry, Checkpoint checkpoint,
                         std::span<const std::int64_t> spared) {
    if (std::error_code ignored; !exists(checkpointFolder(run), ignored)) {
        create_directory(checkpointFolder(run), run, ignored); // The user may have removed it.
    }
    SealedFile draft(contentsOf(std::move(checkpoint)));
    const std::optional<fs::path> equal = useEqualFile(run, entry, draft);
    const fs::path file = equal.value_or(checkpointFile(run, entry));
    if (!equal) {
        borrowWhatIsThere(draft, run, entry.step, "");
        if (largeEnoughToLend(file)) {
            draft.write(file.parent_path() / keptFileName(entry.step, draft.id()),
                        readersOfRun(run));
            if (const auto old = sealedIfReadable(file); old && old->id() != draft.id()) {
                retire(file);
            }
            moveCheckpointFile(draft.path(), file);
            syncFolder(file.parent_path());
        } else {
            draft.write(file, readersOfRun(run));
        }
    }
    for (const CheckpointEntry other : listCheckpoints(run)) {
        const bool outdated = !entry.saved && !entry.best && other == entry && equal;
        const bool beaten = entry.best && other.best && std::ranges::count(spared, other.step) == 0;
        if (checkpointFile(run, other) != file && (beaten || outdated)) {
            retire(checkpointFile(run, other));
        }
    }
    for (const CheckpointEntry other : surplusCheckpoints(run)) {
        retire(checkpointFile(run, other));
    }
    sweep(run, entry.step);
    return file;
}

std::string writeCheckpointPart(const fs::path& run, std::int64_t step, int rank, int ranks,
                                TensorStreams tensors) {
    SealedFile draft(StreamedFile{std::move(tensors)});
    const std::string own = rankOfFile(partFileName(step, rank, ranks, {}));
    for (const fs::path& file : entriesOf(checkpointFolder(run))) {
        if (stepOfFile(file.filename()) == step && rankOfFile(file.filename()) == own) {
            if (const auto there = sealedIfReadable(file); there && draft.sameAs(*there)) {
                return file.filename();
            }
        }
    }
    borrowWhatIsThere(draft, run, step, own);
    std::string name = partFileName(step, rank, ranks, draft.id());
    draft.write(checkpointFolder(run) / name, readersOfRun(run));
    return name;
}

void discardCheckpoint(const fs::path& run, CheckpointEntry entry) {
    retire(checkpointFile(run, entry));
    sweep(run, entry.step);
}

void abandonCheckpointsAfter(const fs::path& run, std::int64_t step, bool keepResults) {
    const std::vector<CheckpointEntry> entries = listCheckpoints(run);
    for (const CheckpointEntry entry : entries) {
        const fs::path file = checkpointFile(run, entry);
        if (entry.step > step &&
            (entry.saved || (keepResults && (entry.best || entry == entries.back())))) {
            fs::path name = checkpointFile(run, {entry.step, true}).replace_extension();
            moveCheckpointFile(file, unusedPath(name += "-abandoned", ".safetensors"));
        } else if (entry.step > step) {
            retire(file);
        }
    }
    sweep(run, Value::kMost);
    syncFolder(checkpointFolder(run));
}

} // namespace thaw
