#include "core/record/new_run.h"

#include "core/base/files.h"
#include "core/base/version.h"
#include "core/record/checkpoint_store.h"
#include "core/record/checksum.h"
#include "core/record/metrics_format.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

Value setupOf(const Checkpoint& first) {
    Value::Table hashes;
    for (const FieldInfo& field : first.data) {
        hashes.emplace_back(field.name, field.hash);
    }
    return Value::Table{
        {"version", std::string(version())}, {"kernels", first.kernels}, {"data", hashes}};
}

/// Whether it holds no more than a file system's own, and what a process left that was killed
/// while it made a run there.
bool holdsOnlyLeftOvers(const fs::path& folder) {
    const bool unfinished = isUnfinished(folder);
    const std::vector<fs::path> own = runFiles(folder);
    return std::ranges::all_of(entriesOf(folder), [&](const fs::path& entry) {
        return entry.filename() == "lost+found" || isPartialFile(entry) ||
               (entry == lockFile(folder) && RunLock::isOwnFile(entry)) ||
               (unfinished && std::ranges::count(own, entry) > 0);
    });
}

[[noreturn]] void refuseTakenFolder(const fs::path& folder) {
    std::error_code ignored;
    if (exists(manifestFile(folder), ignored)) {
        fail({folder.string()}, "already holds a run, and a run is never overwritten; resume it, "
                                "or choose another folder");
    }
    fail({folder.string()}, "already exists, and a run needs a new or empty folder");
}

} // namespace

void requireFreeFolder(const fs::path& folder) {
    if (folder.empty()) {
        fail({}, "expected the name of a folder for the run, found none");
    }
    std::error_code problem;
    if (!exists(symlink_status(folder, problem))) {
        return;
    }
    if (!is_directory(folder, problem) || !holdsOnlyLeftOvers(folder)) {
        refuseTakenFolder(folder);
    }
}

NewRun::NewRun(const fs::path& folder, Checkpoint first, const std::vector<Column>& columns)
    : m_shown(folder), m_folder(absoluteFolder(folder)), m_draft(m_folder),
      m_manifest(newManifest("")), m_readers(readersAllowed(first.sources, folder)) {
    requireFreeFolder(folder);
    try {
        claimDraft();
        m_manifest.firstStep = first.state.stepsDone;
        m_manifest.setup = setupOf(first);
        makeFolders(checkpointFolder(m_draft));
        limitReadersOfRun(m_draft, m_readers);
        writeRunExperiment(m_draft, first.experiment);
        storeCheckpoint(m_draft, {m_manifest.firstStep}, std::move(first));
        writeFile(metricsFile(m_draft), metrics::encodeHeader(columns));
    } catch (const WriteError& error) {
        removeDraft();
        throw WriteError(folder, error.errorNumber());
    } catch (const RunInUse& error) {
        throw RunInUse({folder.string()}, error.cause());
    } catch (...) {
        removeDraft();
        throw;
    }
}

void NewRun::claimDraft() {
    std::error_code ignored;
    // A folder that is there already may be a mount point, or a shell's working folder.
    if (!exists(m_folder, ignored)) {
        // Named after the folder, so that the next try clears away what a killed one left.
        m_draft = m_folder.parent_path() /
                  fmt::format(".thaw-{}.partial", textChecksum(m_folder.filename().string()));
        makeFolders(m_draft);
    }
    auto lock = std::make_unique<RunLock>(m_draft);
    requireFreeFolder(m_folder); // Another process may have been quicker.
    m_lock = std::move(lock);
    writeFile(unfinishedMark(m_draft), "");
    for (const fs::path& entry : runFiles(m_draft)) {
        if (entry != lockFile(m_draft)) {
            remove_all(entry, ignored);
        }
    }
}

NewRun::~NewRun() {
    if (m_lock != nullptr) {
        removeDraft();
    }
}

void NewRun::removeDraft() {
    if (m_lock != nullptr) {
        removeRunFiles(m_draft);
    }
    if (std::error_code ignored; m_draft != m_folder) {
        remove(m_draft, ignored);
    }
}

void NewRun::add(const std::function<void(const fs::path& draft)>& write) const {
    try {
        write(m_draft);
    } catch (const WriteError& error) {
        throw WriteError(m_shown, error.errorNumber());
    }
}

std::unique_ptr<RunLock> NewRun::finish(const std::string& name,
                                        const std::vector<JournalRecord>& journal,
                                        const std::optional<RunParent>& parent) {
    m_manifest.name = name;
    m_manifest.parent = parent;
    add([&](const fs::path& draft) {
        JournalWriter writer(journalFile(draft), 0);
        for (const JournalRecord& record : journal) {
            writer.add(record);
        }
        writer.sync();
        writeManifest(draft, m_manifest);
        limitReadersOfRun(draft, m_readers);
    });
    std::error_code ignored;
    remove(unfinishedMark(m_draft), ignored);
    if (m_draft != m_folder && std::rename(m_draft.c_str(), m_folder.c_str()) != 0) {
        if (errno == ENOTEMPTY || errno == EEXIST) {
            refuseTakenFolder(m_folder);
        }
        throw WriteError(m_folder, errno);
    }
    syncFolder(m_folder.parent_path());
    return std::move(m_lock);
}

} // namespace thaw
