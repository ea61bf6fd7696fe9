#include "core/run/new_run.h"

#include "core/base/files.h"
#include "core/base/version.h"
#include "core/run/checkpoint_folder.h"

namespace thaw {

namespace fs = std::filesystem;

namespace {

void makeFolders(const fs::path& folder, const fs::path& shown) {
    std::error_code problem;
    create_directories(folder, problem);
    if (problem) {
        throw WriteError(shown, problem.value());
    }
}

Value setupOf(const Checkpoint& first) {
    Value::Table hashes;
    for (const FieldInfo& field : first.data) {
        hashes.emplace_back(field.name, field.hash);
    }
    return Value::Table{{"version", std::string(version())},
                        {"threads", first.engine.threads},
                        {"kernels", first.engine.kernels},
                        {"data", hashes}};
}

/// What does not make a folder taken: a file system's own, and the first traces of a run whose
/// process was killed before it had a checkpoint.
bool isLeftOver(const fs::path& entry) {
    std::error_code ignored;
    if (entry == checkpointFolder(entry.parent_path())) {
        return is_directory(entry, ignored) && std::ranges::all_of(entriesOf(entry), isPartialFile);
    }
    return entry.filename() == "lost+found" ||
           (entry.filename() == "lock" && fs::is_empty(entry, ignored));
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
    if (!is_directory(folder, problem) || !std::ranges::all_of(entriesOf(folder), isLeftOver)) {
        refuseTakenFolder(folder);
    }
}

NewRun::NewRun(const fs::path& folder, Checkpoint first)
    : m_folder(absoluteFolder(folder)), m_draft(m_folder), m_manifest(newManifest("")) {
    requireFreeFolder(folder);
    // A folder that is there already may be a mount point, or a shell's working folder.
    if (std::error_code ignored; !exists(m_folder, ignored)) {
        m_draft = m_folder.parent_path() / fmt::format(".thaw-{}.partial", m_manifest.id);
        makeFolders(m_draft, folder);
    }
    m_lock = std::make_unique<RunLock>(m_draft);
    if (!listCheckpoints(m_draft).empty()) {
        refuseTakenFolder(folder);
    }
    try {
        m_manifest.firstStep = first.state.stepsDone;
        m_manifest.setup = setupOf(first);
        makeFolders(checkpointFolder(m_draft), folder);
        const std::string experiment = first.experiment;
        writeCheckpoint(checkpointFile(m_draft, {m_manifest.firstStep}), std::move(first));
        writeRunExperiment(m_draft, experiment);
    } catch (const WriteError& error) {
        removeDraft();
        throw WriteError(folder, error.diskFull() ? ENOSPC : EIO);
    } catch (...) {
        removeDraft();
        throw;
    }
}

NewRun::~NewRun() {
    if (m_lock != nullptr) {
        removeDraft();
    }
}

void NewRun::removeDraft() {
    std::error_code ignored;
    removeRunFiles(m_draft);
    if (m_draft != m_folder) {
        remove(m_draft, ignored);
    }
}

std::unique_ptr<RunLock> NewRun::finish(const std::string& name,
                                        const std::vector<JournalRecord>& journal,
                                        const std::optional<RunParent>& parent) {
    JournalWriter writer(journalFile(m_draft), 0);
    for (const JournalRecord& record : journal) {
        writer.add(record);
    }
    writer.sync();
    m_manifest.name = name;
    m_manifest.parent = parent;
    writeManifest(m_draft, m_manifest);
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
