#pragma once

#include "core/session/recorder.h"
#include "core/session/session.h"

namespace thaw {

struct Session::Parts {
    Parts(const std::filesystem::path& run, Course start);

    /// Throws, with the reason, if the session is not writable.
    Recorder& writer() const;

    /// Journals something done by hand, and then does it.
    void commit(const JournalRecord& record);

    void validate(const Progress& progress);

    std::filesystem::path folder;
    Course course;
    Names warnings;

    std::unique_ptr<Recorder> recorder; ///< Null unless it is writable.
    std::int64_t nextValidation = 0;
    double validationSeconds = 0;
    bool untouched = false;

    Access access = Access::Writable;
    std::string whyReadOnly;
    JournalReader follower;
    std::vector<JournalRecord> followed; ///< The records after `shown`.
    CheckpointEntry shown;               ///< The latest checkpoint that was looked at.
};

} // namespace thaw
