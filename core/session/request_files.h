#pragma once

#include "core/session/request.h"

#include <filesystem>

// How requests and reports travel through a run's folder. It takes only what NFS and sshfs have
// too: listing a folder, and renaming.
//
// A request is the file "request-ID.sent". Whoever first takes that name away decides its fate:
// the trainer by renaming it to ".taken", or the sender by removing it. The trainer acts, writes
// ".reply", and removes ".taken". It never acts on a ".taken" that it finds, and the journal has
// the ID, so a sender whose trainer has died can still tell what happened.

namespace thaw {

/// The sender's side of one request.
class SentRequest {
public:
    /// Throws if nobody trains the run, or if its folder cannot be written.
    SentRequest(const std::filesystem::path& run, const Request& request);

    /// The reply, once it is certain.
    std::optional<Reply> poll();

    /// Takes it back, unless the trainer has it already. Either way `poll` says how it ends.
    void withdraw();

private:
    std::optional<Reply> takeReply() const;
    Reply replyFromRecords() const;

    std::filesystem::path m_run;
    std::string m_id;
    Request::Kind m_kind;
    std::filesystem::file_time_type m_time; ///< By the file system's clock.
};

/// A request that the trainer has taken.
struct TakenRequest {
    std::string id;
    Request request;
    std::string damage; ///< Why it could not be read, if so.
};

/// Takes those that wait, in the order in which each sender sent them. Never throws.
std::vector<TakenRequest> takeRequests(const std::filesystem::path& run);

/// Never throws: a sender who gets no reply looks into the journal.
void answerRequest(const std::filesystem::path& run, const std::string& id, const Reply& reply);

/// For whoever has just locked a run: removes what was meant for the trainer before.
void dropStaleRequests(const std::filesystem::path& run);

/// Reads the bytes of a request's file, or throws.
Request requestFrom(std::string_view bytes, const std::string& file);
std::string requestText(const Request& request);

/// The run's latest report, without its schedule. Neither throws.
void publishReport(const std::filesystem::path& run, const Report& report, const Outline& outline);
std::optional<Report> readReport(const std::filesystem::path& run, const Outline& outline);

} // namespace thaw
