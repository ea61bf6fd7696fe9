#include "core/record/migration.h"

#include "core/experiment/earlier_readings.h"

#include <algorithm>

namespace thaw {

namespace {

/// In format 1, a whole name switched all below it too, and an objective of the same name.
bool switchedWidely(const Value& document, const Value& steering,
                    const std::vector<JournalRecord>& journal) {
    Names known;
    for (const char* kind : {"losses", "objectives"}) {
        for (const auto& entry : steering.at(kind).asTable()) {
            known.push_back(entry.first);
        }
    }
    const Value* schedule = document.find("schedule");
    Value::Array commands = schedule != nullptr ? schedule->asArray() : Value::Array();
    for (const JournalRecord& record : journal) {
        commands.push_back(record.command.table());
        std::ranges::copy(toValue(record.edit.added).asArray(), std::back_inserter(commands));
    }
    const auto wide = [&](const std::string& name) {
        const auto below = [&](const std::string& one) { return selects(name, one); };
        return std::ranges::count(known, name) > 0 && std::ranges::count_if(known, below) > 1;
    };
    return std::ranges::any_of(commands, [&](const Value& command) {
        const Value* names = command.find(command.find("enable") != nullptr ? "enable" : "disable");
        return names != nullptr && std::ranges::any_of(names->asNames(), wide);
    });
}

} // namespace

bool migrateExperiment(std::int64_t format, Value& document, const Value& steering,
                       const std::vector<JournalRecord>& journal) {
    keepEarlierReadings(document);
    return format == 1 && switchedWidely(document, steering, journal);
}

std::string whyMisread(std::string_view run) {
    return fmt::format(
        "cannot be trained on as it was, since the version of Thaw that made it read the "
        "experiment otherwise than this one does. To go on from its weights, write them with "
        "\"thaw export {} --to weights.safetensors\", name that file as \"weights\" under the "
        "experiment's [model], and train a new run",
        run);
}

} // namespace thaw
