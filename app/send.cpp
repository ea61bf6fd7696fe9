#include "app/console.h"
#include "app/subcommands.h"
#include "core/record/run_manifest.h"
#include "core/session/request_files.h"

#include <thread>

namespace thaw::app {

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

int runSend(const Arguments& arguments) {
    const auto [request, done] = requestTyped(arguments.request);
    readManifest(arguments.subject); // Throws unless it is a run.
    catchStopSignals();
    SentRequest sent(arguments.subject, request);
    std::optional<Reply> reply;
    while (!(reply = sent.poll())) {
        if (stopAsked()) {
            sent.withdraw();
        }
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    if (!reply->error.empty()) {
        fail({arguments.subject}, "{}", reply->error);
    }
    say("{} at step {}{}{}", done, reply->step, reply->file.empty() ? "." : ": ", reply->file);
    return kSuccess;
}

} // namespace thaw::app
