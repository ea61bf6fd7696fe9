#include "core/session/request_files.h"
#include "core/steer/steering.h"
#include "tests/fuzz/support.h"

namespace {

using namespace thaw;

Outline smallOutline() {
    Outline outline{.variables = {{"A.weight", {2}}, {"B.in.weight", {2}}, {"C.bias", {2}}},
                    .layers = {{.name = "A", .bindings = {{"A.weight", 0}}},
                               {.name = "B.in", .bindings = {{"B.in.weight", 1}}},
                               {.name = "pick", .switchable = true},
                               {.name = "C", .bindings = {{"C.bias", 2}}}},
                    .losses = {{"error"}, {"error.low"}},
                    .objectives = {{"total", {0, 1}}}};
    outline.index();
    return outline;
}

/// Whatever a run accepts must be fit for its journal and its checkpoints.
void obey(const Command& command) {
    static const Outline kOutline = smallOutline();
    describe(command);
    const Steering steering = apply(Steering(kOutline), kOutline, command);
    try {
        THAW_ASSERT(Command(requestFrom(requestText(Request::of(command)), "").argument) ==
                    command);
        const Value stored = toValue(steering, kOutline);
        THAW_ASSERT(toValue(steeringFrom(stored, kOutline), kOutline) == stored);
    } catch (const Error&) {
        THAW_ASSERT(!"what was accepted reads back");
    }
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    return fuzz::tryReading(data, size, [](std::string_view bytes) {
        if (!bytes.starts_with('{')) {
            obey(Command::parse(std::string(bytes))); // As it is typed for `thaw send`.
            return;
        }
        const Request request = requestFrom(bytes, "request");
        if (request.kind == Request::Kind::Command) {
            obey(Command(request.argument));
        } else if (request.kind == Request::Kind::Edit) {
            for (const ScheduleEntry& entry : scheduleFrom(request.argument.at("added"))) {
                obey(entry.command);
            }
        }
    });
}
