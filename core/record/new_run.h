#pragma once

#include "core/record/checkpoint.h"
#include "core/record/column.h"
#include "core/record/journal.h"
#include "core/record/run_files.h"
#include "core/record/run_lock.h"
#include "core/record/run_manifest.h"

#include <functional>
#include <memory>

namespace thaw {

/// Throws unless a run may be made there: the folder is missing or empty, or its run was never
/// finished.
void requireFreeFolder(const std::filesystem::path& folder);

/// A run's folder in the making. It appears whole, at `finish`, or not at all.
class NewRun {
public:
    /// Writes the experiment, the first checkpoint, and metrics of these columns without rows. The
    /// run is no more readable than that checkpoint's sources.
    NewRun(const std::filesystem::path& folder, Checkpoint first,
           const std::vector<Column>& columns);
    ~NewRun();
    NewRun(const NewRun&) = delete;
    NewRun& operator=(const NewRun&) = delete;

    /// Calls `write` with the folder that its files go into until `finish`. A WriteError comes out
    /// naming the run's own.
    void add(const std::function<void(const std::filesystem::path& draft)>& write) const;

    /// Writes the journal and the manifest, and hands over the lock.
    std::unique_ptr<RunLock> finish(const std::string& name,
                                    const std::vector<JournalRecord>& journal = {},
                                    const std::optional<RunParent>& parent = {});

private:
    void claimDraft();
    void removeDraft();

    std::filesystem::path m_shown; ///< As the user wrote it.
    std::filesystem::path m_folder;
    std::filesystem::path m_draft; ///< The folder itself if that was there already.
    std::unique_ptr<RunLock> m_lock;
    RunManifest m_manifest;
    Readers m_readers;
};

} // namespace thaw
