#include "core/session/sending.h"

#include "core/record/run_manifest.h"
#include "core/session/request_files.h"

#include <thread>

namespace thaw {

namespace {

/// The request, and what is said once it has been obeyed.
std::pair<Request, std::string> requestTyped(const std::string& text) {
    const std::map<std::string, std::pair<Request::Kind, std::string>> words{
        {"pause", {Request::Kind::Pause, "Paused"}},
        {"continue", {Request::Kind::Continue, "Continued"}},
        {"save", {Request::Kind::Save, "Saved a checkpoint"}}};
    if (const auto word = words.find(text); word != words.end()) {
        return {{word->second.first}, word->second.second};
    }
    if (text.find('=') == std::string::npos) {
        fail(
            {},
            R"(expected pause, continue, save, or a command such as 'freeze = ["A"]' or 'stop = true', found "{}")",
            text);
    }
    const Command command = Command::parse(text);
    return {Request::of(command), describe(command)};
}

} // namespace

std::string sendTyped(const std::filesystem::path& run, const std::string& text,
                      const std::function<bool()>& stopAsked) {
    const auto [request, done] = requestTyped(text);
    readManifest(run); // Throws unless it is a run.
    SentRequest sent(run, request);
    std::optional<Reply> reply;
    while (!(reply = sent.poll())) {
        if (stopAsked()) {
            sent.withdraw();
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (!reply->error.empty()) {
        fail({run.string()}, "{}", reply->error);
    }
    return fmt::format("{} at step {}{}{}", done, reply->step, reply->file.empty() ? "." : ": ",
                       reply->file);
}

} // namespace thaw
