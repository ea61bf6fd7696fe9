#include "core/record/journal.h"

#include "core/base/cpu_settings.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/record/checksum.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

namespace thaw {

namespace {

std::string journalLine(const JournalRecord& record) {
    Value table(Value::Table{{"number", record.number},
                             {"step", record.step},
                             {"time", record.time},
                             {"by", record.byScript ? "script"
                                    : record.byHand ? "hand"
                                                    : "schedule"}});
    switch (record.kind) {
    case JournalRecord::Kind::Applied:
        table.set("command", record.command.table());
        if (!record.reason.empty()) {
            table.set("reason", record.reason);
        }
        break;
    case JournalRecord::Kind::ScheduleEdit:
        table.set("edit", Value::Table{{"index", record.edit.index},
                                       {"removed", toValue(record.edit.removed)},
                                       {"added", toValue(record.edit.added)}});
        break;
    case JournalRecord::Kind::StepLimit:
        table.set("limit", record.stepLimit ? Value(*record.stepLimit) : Value("none"));
        break;
    case JournalRecord::Kind::Note:
        table.set("note", record.note);
        break;
    case JournalRecord::Kind::Kernels:
        table.set("engine", Value::Table{{"kernels", record.kernels}});
        break;
    }
    if (!record.request.empty()) {
        table.set("request", record.request);
    }
    return sealedLine(table);
}

JournalRecord journalRecordFrom(const Value& table) {
    JournalRecord record{.number = table.at("number").asInteger(0, Value::kMost / 2),
                         .step = table.at("step").asInteger(0, Value::kMost / 2),
                         .time = table.at("time").asInteger(),
                         .byHand =
                             table.at("by").asChoice({"hand", "schedule", "script"}) != "schedule",
                         .byScript = table.at("by").asString() == "script"};
    if (const Value* request = table.find("request")) {
        record.request = request->asString();
    }
    if (const Value* command = table.find("command")) {
        record.command = Command(*command);
        if (const Value* reason = table.find("reason")) {
            record.reason = reason->asString();
        }
    } else if (const Value* edit = table.find("edit")) {
        record.kind = JournalRecord::Kind::ScheduleEdit;
        record.edit = {edit->at("index").asInteger(0), entriesFrom(edit->at("removed")),
                       entriesFrom(edit->at("added"))};
    } else if (const Value* limit = table.find("limit")) {
        record.kind = JournalRecord::Kind::StepLimit;
        if (*limit != Value("none")) {
            record.stepLimit = limit->asInteger(0);
        }
    } else if (const Value* engine = table.find("engine")) {
        record.kind = JournalRecord::Kind::Kernels;
        record.kernels = engine->at("kernels").asString();
    } else {
        record.kind = JournalRecord::Kind::Note;
        record.note = table.at("note").asString();
    }
    return record;
}

std::optional<JournalRecord> intactRecord(std::string_view line, const std::string& file) {
    try {
        const std::optional<Value> table = unsealLine(line, file);
        return table ? std::optional(journalRecordFrom(*table)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::string editInWords(const ScheduleEdit& edit) {
    const auto one = [](std::string_view verb, const ScheduleEntry& entry) {
        if (entry.isRule()) {
            return fmt::format("{} \"{}\": {}", verb, momentInWords(entry),
                               describe(entry.command));
        }
        return fmt::format("{} step {}: {}", verb, grouped(entry.at), describe(entry.command));
    };
    const std::int64_t added = std::ssize(edit.added);
    const std::int64_t removed = std::ssize(edit.removed);
    if (added == 1 && removed <= 1) {
        return one(removed == 0 ? "Scheduled for" : "Changed the entry for", edit.added[0]);
    }
    if (added == 0) {
        return removed == 1 ? one("Removed the entry for", edit.removed[0])
                            : fmt::format("Removed {} scheduled commands", grouped(removed));
    }
    return removed == 0 ? fmt::format("Scheduled {} commands", grouped(added))
                        : "Edited the schedule";
}

} // namespace

std::string describe(const JournalRecord& record) {
    switch (record.kind) {
    case JournalRecord::Kind::Applied:
        return describe(record.command) + (record.reason.empty() ? "" : ", as " + record.reason) +
               (record.byScript ? " (by the script)" : "");
    case JournalRecord::Kind::ScheduleEdit:
        return editInWords(record.edit);
    case JournalRecord::Kind::StepLimit:
        return record.stepLimit ? "Set the end to step " + grouped(*record.stepLimit)
                                : "Set to train until stopped";
    case JournalRecord::Kind::Kernels:
        return fmt::format("Went on with the {} kernels", record.kernels);
    case JournalRecord::Kind::Note:
        break;
    }
    return record.note;
}

std::filesystem::path journalEndFile(const std::filesystem::path& journal) {
    return std::filesystem::path(journal).replace_extension(".end");
}

std::optional<JournalEnd> readJournalEnd(const std::filesystem::path& journal) {
    try {
        const std::string text = readFile(journalEndFile(journal), 4096);
        if (const auto table = unsealLine(text.substr(0, text.find('\n') + 1), journal.string())) {
            return JournalEnd{table->at("records").asInteger(0), table->at("step").asInteger(0)};
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the metrics are a witness too.
    }
    return std::nullopt;
}

JournalReader::JournalReader(std::filesystem::path file) : m_file(std::move(file)) {}

std::vector<JournalRecord> JournalReader::read() {
    std::vector<JournalRecord> records;
    std::error_code problem;
    // Its size is not asked for: over NFS only opening it gives the present one.
    if (!is_regular_file(m_file, problem)) {
        return records;
    }
    std::ifstream stream(m_file, std::ios::binary);
    stream.seekg(static_cast<std::streamoff>(m_intactBytes));
    std::uint64_t end = m_intactBytes;
    for (std::string line; std::getline(stream, line) && !stream.eof();) {
        line += '\n';
        end += line.size();
        std::optional<JournalRecord> record = intactRecord(line, m_file.string());
        if (record && record->number >= m_nextNumber && record->step >= m_step) {
            m_nextNumber = record->number + 1;
            m_step = record->step;
            m_intactBytes = end;
            records.push_back(std::move(*record));
        }
    }
    return records;
}

void replaceJournal(const std::filesystem::path& file, const std::vector<JournalRecord>& records) {
    std::string text;
    for (const JournalRecord& record : records) {
        text += journalLine(record);
    }
    std::error_code ignored;
    remove(journalEndFile(file), ignored); // It must never be ahead.
    writeFile(file, text);
}

JournalWriter::JournalWriter(std::filesystem::path file, std::uint64_t intactBytes)
    : m_file(std::move(file)),
      m_descriptor(open(m_file.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)),
      m_bytes(intactBytes) {
    if (m_descriptor < 0 || ftruncate(m_descriptor, static_cast<off_t>(m_bytes)) != 0) {
        const int reason = errno;
        close(m_descriptor);
        throw WriteError(m_file, reason);
    }
    // An empty journal gets its end at the first sync too.
    m_synced = m_bytes > 0 || readJournalEnd(m_file);
}

JournalWriter::~JournalWriter() {
    close(m_descriptor);
}

void JournalWriter::add(const JournalRecord& record) {
    m_waiting += journalLine(record);
    m_end = {record.number + 1, record.step};
}

void JournalWriter::commit(const JournalRecord& record) {
    flush();
    const std::uint64_t before = m_bytes;
    const JournalEnd end = m_end;
    add(record);
    try {
        sync();
    } catch (const WriteError&) {
        m_waiting.clear();
        m_bytes = before;
        m_end = end;
        m_torn = ftruncate(m_descriptor, static_cast<off_t>(m_bytes)) != 0;
        throw;
    }
}

void JournalWriter::flush() {
    if (m_torn && ftruncate(m_descriptor, static_cast<off_t>(m_bytes)) != 0) {
        throw WriteError(m_file, errno);
    }
    m_torn = true;
    m_synced = m_synced && m_waiting.empty();
    writeAll(m_descriptor, m_waiting, m_file);
    m_torn = false;
    m_bytes += m_waiting.size();
    m_waiting.clear();
}

void JournalWriter::sync() {
    flush();
    if (m_synced) {
        return;
    }
    if (fdatasync(m_descriptor) != 0) {
        throw WriteError(m_file, errno);
    }
    writeEnd();
    m_synced = true;
}

void JournalWriter::writeEnd() const {
    // In place, which a full disk allows, and unsynced: it may lag, but is never ahead.
    const std::filesystem::path file = journalEndFile(m_file);
    const std::string line =
        sealedLine(Value::Table{{"records", m_end.records}, {"step", m_end.step}});
    const int descriptor = open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    const bool written =
        descriptor >= 0 && write(descriptor, line.data(), line.size()) == std::ssize(line);
    const int reason = errno;
    close(descriptor);
    if (!written) {
        throw WriteError(file, reason);
    }
}

} // namespace thaw
