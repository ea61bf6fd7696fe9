#include "core/session/request_files.h"

#include "core/base/files.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/checksum.h"
#include "core/record/journal.h"
#include "core/record/run_files.h"
#include "core/record/run_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cfloat>
#include <random>

namespace thaw {

namespace fs = std::filesystem;

namespace {

constexpr std::size_t kMostRequestBytes = std::size_t{16} << 20;
constexpr std::string_view kRequestPrefix = "request-";

/// Of the kinds that can be a file, in their order.
const Names& requestWords() {
    static const Names kWords{"command", "edit", "limit",  "note",   "continue", "step", "save",
                              "pause",   "pace", "report", "secure", "probe",    "trial"};
    return kWords;
}

fs::path requestFile(const fs::path& run, const std::string& id, std::string_view state) {
    return run / fmt::format("{}{}.{}", kRequestPrefix, id, state);
}

/// In order. Listing a folder also makes NFS forget what it knew of the files in it.
Names requestsIn(const fs::path& run, std::string_view state) {
    Names ids;
    for (const fs::path& file : entriesOf(run)) {
        if (file.filename().string().starts_with(kRequestPrefix) &&
            file.extension().string() == fmt::format(".{}", state)) {
            ids.push_back(file.stem().string().substr(kRequestPrefix.size()));
        }
    }
    std::ranges::sort(ids);
    return ids;
}

std::string freshId() {
    std::random_device entropy;
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return fmt::format("{:016x}-{:08x}", std::chrono::nanoseconds(now).count(), entropy());
}

/// A file that appears whole, without the wait for the disk: it need not outlast a power cut.
/// Others may write in this folder, so it follows no link, and whoever may enter the folder can
/// read it.
void publishFile(const fs::path& file, const Value& table) {
    const std::string bytes = sealedLine(table);
    const fs::path partial = file.parent_path() / fmt::format(".thaw-{}.partial", freshId());
    const int descriptor = open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (descriptor < 0) {
        throw WriteError(file.parent_path(), errno);
    }
    struct stat folder{};
    stat(file.parent_path().c_str(), &folder);
    fchmod(descriptor, S_IRUSR | S_IWUSR | (folder.st_mode & (S_IRGRP | S_IROTH)));
    errno = ENOSPC; // What a short write means.
    const bool written = write(descriptor, bytes.data(), bytes.size()) == std::ssize(bytes);
    if (close(descriptor) != 0 || !written || rename(partial.c_str(), file.c_str()) != 0) {
        const int reason = errno;
        unlink(partial.c_str());
        throw WriteError(file.parent_path(), reason);
    }
}

Value tableIn(std::string_view bytes, const std::string& file) {
    std::optional<Value> table = unsealLine(bytes, file);
    if (!table) {
        fail({file}, "is damaged: its checksum does not match its contents");
    }
    return std::move(*table);
}

Value requestTable(const Request& request) {
    return Value::Table{{"request", requestWords().at(static_cast<std::size_t>(request.kind))},
                        {"argument", request.argument}};
}

} // namespace

std::string requestText(const Request& request) {
    return sealedLine(requestTable(request));
}

Request requestFrom(std::string_view bytes, const std::string& file) {
    const Value table = tableIn(bytes, file);
    const Names& words = requestWords();
    const auto word = std::ranges::find(words, table.at("request").asChoice(words));
    return {static_cast<Request::Kind>(word - words.begin()), table.at("argument")};
}

SentRequest::SentRequest(const fs::path& run, const Request& request)
    : m_run(run), m_id(freshId()), m_kind(request.kind) {
    if (!RunLock::held(run) && !RunLock::heldForCertain(run)) {
        fail({run.string()}, "nobody is training this run; \"thaw resume\" or the window does");
    }
    publishFile(requestFile(run, m_id, "sent"), requestTable(request));
    std::error_code ignored;
    m_time = last_write_time(run, ignored);
}

void SentRequest::withdraw() {
    unlink(requestFile(m_run, m_id, "sent").c_str());
}

std::optional<Reply> SentRequest::poll() {
    // A mount may go on showing a name that has gone, but it finds a new one when asked.
    if (std::optional<Reply> reply = takeReply()) {
        return reply;
    }
    // A request only moves on through these states, so looking in this order cannot miss it.
    const bool trained = RunLock::held(m_run);
    if (!trained) {
        withdraw();
    }
    entriesOf(m_run);
    std::error_code ignored;
    if (trained && (exists(requestFile(m_run, m_id, "sent"), ignored) ||
                    exists(requestFile(m_run, m_id, "taken"), ignored))) {
        return std::nullopt;
    }
    if (!trained && exists(requestFile(m_run, m_id, "taken"), ignored) &&
        RunLock::heldForCertain(m_run)) {
        return std::nullopt; // A trainer was quicker than the withdrawal.
    }
    const std::optional<Reply> reply = takeReply();
    return reply ? reply : replyFromRecords();
}

std::optional<Reply> SentRequest::takeReply() const {
    const fs::path file = requestFile(m_run, m_id, "reply");
    try {
        const Value table = tableIn(readFile(file, kMostRequestBytes), file.string());
        std::error_code ignored;
        remove(file, ignored);
        const std::string& written = table.at("file").asString();
        return Reply{.error = table.at("error").asString(),
                     .step = table.at("step").asInteger(0),
                     .file = written.empty() ? "" : (m_run / written).string(),
                     .answer = table.find("answer") != nullptr ? table.at("answer") : Value()};
    } catch (const Error&) {
        return std::nullopt;
    }
}

Reply SentRequest::replyFromRecords() const {
    for (const JournalRecord& record : JournalReader(journalFile(m_run)).read()) {
        if (record.request == m_id) {
            return {.step = record.step};
        }
    }
    for (const CheckpointEntry entry : listCheckpoints(m_run)) {
        std::error_code ignored;
        const fs::path file = checkpointFile(m_run, entry);
        if (m_kind == Request::Kind::Save && entry.saved &&
            last_write_time(file, ignored) >= m_time) {
            return {.step = entry.step, .file = file.string()};
        }
    }
    return {
        "the request was not obeyed, and never will be: it was withdrawn, or the run's training "
        "ended first"};
}

std::vector<TakenRequest> takeRequests(const fs::path& run) {
    std::vector<TakenRequest> taken;
    const Names first = requestsIn(run, "sent");
    // A listing can show a sender's second request and miss the first, but the next one cannot.
    for (const std::string& id : first.empty() ? first : requestsIn(run, "sent")) {
        if (id > first.back()) {
            break;
        }
        // Over NFS a rename can succeed and still report a failure, so the file is the judge.
        const fs::path sent = requestFile(run, id, "sent");
        const fs::path file = requestFile(run, id, "taken");
        std::error_code ignored;
        rename(sent, file, ignored);
        const fs::file_status status = symlink_status(file, ignored);
        if (!exists(status)) {
            continue;
        }
        TakenRequest& one = taken.emplace_back(TakenRequest{id});
        try {
            if (!is_regular_file(status)) {
                fail({sent.string()}, "is not a plain file");
            }
            one.request = requestFrom(readFile(file, kMostRequestBytes), sent.string());
        } catch (const Error& error) {
            one.damage = error.what();
        }
    }
    return taken;
}

void answerRequest(const fs::path& run, const std::string& id, const Reply& reply) {
    try {
        publishFile(requestFile(run, id, "reply"),
                    Value::Table{{"error", reply.error},
                                 {"step", reply.step},
                                 {"answer", reply.answer},
                                 {"file", fs::path(reply.file).lexically_proximate(run).string()}});
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): as promised.
    }
    std::error_code ignored;
    remove(requestFile(run, id, "taken"), ignored);
}

void dropStaleRequests(const fs::path& run) {
    std::error_code ignored;
    for (const char* state : {"sent", "taken", "reply"}) {
        for (const std::string& id : requestsIn(run, state)) {
            // A sender may still come for a reply. After an hour it has been killed.
            const fs::path file = requestFile(run, id, state);
            if (file.extension() != ".reply" ||
                last_write_time(file, ignored) <
                    fs::file_time_type::clock::now() - std::chrono::hours(1)) {
                remove(file, ignored);
            }
        }
    }
}

void publishReport(const fs::path& run, const Report& report, const Outline& outline) {
    const RunState& state = report.state;
    try {
        Value table(Value::Table{{"training", state.training},
                                 {"pace", state.pace},
                                 {"speed", state.stepsPerSecond},
                                 {"seconds", state.secondsAStep},
                                 {"records", state.recordCount},
                                 {"watching", state.watching},
                                 {"lends", state.lends},
                                 {"seconds_before", state.secondsAStepBefore},
                                 {"peak", state.peakBytes},
                                 {"peak_before", state.peakBytesBefore},
                                 {"status", toValue(report.status, outline)}});
        if (const std::optional<BestStep>& best = state.best) {
            table.set("best", Value::Table{{"metric", best->metric},
                                           {"step", best->step},
                                           {"value", best->value},
                                           {"last", best->last}});
        }
        publishFile(reportFile(run), table);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the run does not depend on it.
    }
}

std::optional<Report> readReport(const fs::path& run, const Outline& outline) {
    try {
        const Value table = tableIn(readFile(reportFile(run), 16 * kMostRequestBytes), {});
        Report report{statusFrom(table.at("status"), outline)};
        report.state = {.stepsDone = report.status.stepsDone,
                        .training = table.at("training").asBool(),
                        .pace = table.at("pace").asNumber(0),
                        .stepsPerSecond = table.at("speed").asNumber(0),
                        .secondsAStep = table.at("seconds").asNumber(),
                        .recordCount = table.at("records").asInteger(0),
                        .watching = table.at("watching").asString()};
        if (table.find("lends") != nullptr) { // Format 2 has none of these.
            report.state.lends = table.at("lends").asBool();
            report.state.secondsAStepBefore = table.at("seconds_before").asNumber();
            report.state.peakBytes = table.at("peak").asInteger(0);
            report.state.peakBytesBefore = table.at("peak_before").asInteger(0);
        }
        if (const Value* best = table.find("best")) {
            const auto number = [&](const char* key) {
                return static_cast<float>(best->at(key).asNumber(-FLT_MAX, FLT_MAX));
            };
            report.state.best = {best->at("metric").asString(), best->at("step").asInteger(0),
                                 number("value"), number("last")};
        }
        return report;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace thaw
