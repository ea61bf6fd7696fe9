#pragma once

#include "core/steer/schedule_entry.h"

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace thaw {

/// Replaces the entries `removed`, which begin at `index` of those still to come, by `added`.
struct ScheduleEdit {
    std::int64_t index = 0;
    std::vector<ScheduleEntry> removed;
    std::vector<ScheduleEntry> added;

    bool operator==(const ScheduleEdit&) const = default;
};

/// One thing that happened to a run. Only the member that `kind` names has a meaning.
struct JournalRecord {
    enum class Kind { Applied, ScheduleEdit, StepLimit, Note, Kernels };

    Kind kind = Kind::Applied;
    std::int64_t number = 0; ///< From 0. A jump shows that records were lost.
    std::int64_t step = 0;   ///< The steps done by then. It never falls.
    std::int64_t time = 0;   ///< Seconds since 1970.
    bool byHand = true;      ///< False for a command of the schedule.
    bool byScript = false;   ///< For a change that a script has made to its own flags or rates.
    std::string request;     ///< The ID of the request's file, if it came in one.

    Command command;    ///< Of `Applied`.
    std::string reason; ///< Why a rule gave it.
    ScheduleEdit edit;
    std::optional<std::int64_t> stepLimit; ///< Absent: until stopped.
    std::string note;
    std::string kernels; ///< What the following steps are computed with.

    bool operator==(const JournalRecord&) const = default;
};

/// "Froze B", "Scheduled for step 500: Froze B", or the text of a note.
std::string describe(const JournalRecord& record);

/// How far a journal went when it was last synced. It is kept in a file of its own, since a journal
/// that has lost its last lines looks whole.
struct JournalEnd {
    std::int64_t records = 0;
    std::int64_t step = 0; ///< Of the last one.
};

std::filesystem::path journalEndFile(const std::filesystem::path& journal);

/// Nothing if it is damaged, or the run is of format 1. Read it before the journal.
std::optional<JournalEnd> readJournalEnd(const std::filesystem::path& journal);

/// Reads a journal, and goes on reading as it grows.
class JournalReader {
public:
    explicit JournalReader(std::filesystem::path file);

    /// The intact records that were added since the last call. Never throws: a damaged record is
    /// passed over, and one that is not whole yet is left for the next call.
    std::vector<JournalRecord> read();

    /// Where the last intact record ends.
    std::uint64_t intactBytes() const { return m_intactBytes; }

private:
    std::filesystem::path m_file;
    std::uint64_t m_intactBytes = 0;
    std::int64_t m_nextNumber = 0;
    std::int64_t m_step = 0;
};

/// Replaces a journal by these records, whole or not at all.
void replaceJournal(const std::filesystem::path& file, const std::vector<JournalRecord>& records);

/// Appends to a journal. Every failure is a WriteError, after which all may be tried again.
class JournalWriter {
public:
    /// Makes the file if it is missing, and drops what follows its first `intactBytes`.
    JournalWriter(std::filesystem::path file, std::uint64_t intactBytes);
    ~JournalWriter();
    JournalWriter(const JournalWriter&) = delete;
    JournalWriter& operator=(const JournalWriter&) = delete;

    /// Keeps the record for the next flush.
    void add(const JournalRecord& record);

    /// Returns once the record is on the disk. If it throws, the record is not in the journal.
    void commit(const JournalRecord& record);

    void flush();
    void sync();

private:
    void writeEnd() const;

    std::filesystem::path m_file;
    int m_descriptor;
    std::uint64_t m_bytes;
    std::string m_waiting;
    JournalEnd m_end; ///< Of the records added.
    bool m_synced = true;
    bool m_torn = false; ///< A failed write may have left bytes past `m_bytes`.
};

} // namespace thaw
