#include "core/steer/catalogue.h"

namespace thaw {

namespace {

void startRotation(Steering& steering, const Outline& outline, const Command& command) {
    const Turns turns = Turns::of(command);
    if (!turns.members.empty()) {
        command.option("start").asInteger(0, std::ssize(turns.members) - 1);
    }
    steering.rotation = Rotation(turns, outline.names);
    steering.claim(steering.rotation.variables());
}

std::string describeRotation(const Command& command, Tense tense) {
    const Turns turns = Turns::of(command);
    if (turns.members.empty()) {
        return verb(tense, "End", "Ended") + "the rotation";
    }
    Names members;
    for (const Names& member : turns.members) {
        members.push_back(fmt::format("{}", fmt::join(member, "+")));
    }
    return fmt::format("{}{} every {}", verb(tense, "Rotate", "Rotated"),
                       listNames(shortMembers(members)),
                       turns.every == 1 ? "step" : fmt::format("{} steps", turns.every));
}

void leadRotation(const Steering& from, const Steering& to, const Outline& /*outline*/,
                  std::vector<Command>& commands) {
    if (Turns turns = to.rotation.turns(); turns != from.rotation.turns()) {
        turns.start = std::max(to.rotation.nextTurn(), 0);
        commands.push_back(turns.command());
    }
}

} // namespace

CommandType rotateCommand() {
    return {.key = "rotate",
            .takes = CommandType::Takes::Members,
            .title = "Rotate",
            .marker = "Turns {}",
            .help =
                "The members take turns. A member may be a list of names; `[]` ends the rotation",
            .number = "Steps a turn",
            .options = {{"every", Turns().every, "The length of a turn", 1},
                        {"start", 0, "The index of the member that goes first"}},
            .apply = startRotation,
            .describe = describeRotation,
            .lead = leadRotation};
}

} // namespace thaw
