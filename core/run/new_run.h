#pragma once

#include "core/run/checkpoint.h"
#include "core/run/journal.h"
#include "core/run/run_files.h"
#include "core/run/run_lock.h"

#include <memory>

namespace thaw {

/// Throws unless a run may be made there: the folder is missing or empty.
void requireFreeFolder(const std::filesystem::path& folder);

/// A run's folder in the making. It appears whole, at `finish`, or not at all.
class NewRun {
public:
    /// Writes the experiment and the first checkpoint.
    NewRun(const std::filesystem::path& folder, Checkpoint first);
    ~NewRun();
    NewRun(const NewRun&) = delete;
    NewRun& operator=(const NewRun&) = delete;

    /// Where its files go until `finish`.
    const std::filesystem::path& draft() const { return m_draft; }

    /// Writes the journal and the manifest, and hands over the lock.
    std::unique_ptr<RunLock> finish(const std::string& name,
                                    const std::vector<JournalRecord>& journal = {},
                                    const std::optional<RunParent>& parent = {});

private:
    void removeDraft();

    std::filesystem::path m_folder;
    std::filesystem::path m_draft; ///< The folder itself if that was there already.
    std::unique_ptr<RunLock> m_lock;
    RunManifest m_manifest;
};

} // namespace thaw
