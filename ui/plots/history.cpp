#include "ui/plots/history.h"

#include "core/experiment/start_steering.h"
#include "core/record/run_folder.h"
#include "core/steer/catalogue.h"
#include "ui/kit/text.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace thaw {

namespace {

/// A schedule may set a rate at every step. Past this many stretches, that begins no more of them.
constexpr std::size_t kManyStretches = 1000;

/// "B", "A, B" or "A +3"; or "si_sdr_*" if that stands for just these among `all`.
std::string fewWords(const Names& names, const Names& all = {}) {
    constexpr std::size_t kShort = 16;
    std::string joined = fmt::format("{}", fmt::join(names, ", "));
    if (names.size() < 2 || joined.size() <= kShort) {
        return joined == "*" ? "all" : joined;
    }
    std::string_view shared = names.front();
    for (const std::string& name : names) {
        shared = {shared.begin(), std::ranges::mismatch(shared, name).in1};
    }
    shared = shared.substr(0, shared.find_last_of("._") + 1);
    const auto begins = [&](const std::string& name) { return name.starts_with(shared); };
    return !shared.empty() && std::ranges::count_if(all, begins) == std::ssize(names)
               ? fmt::format("{}*", shared)
               : fmt::format("{} +{}", names.front(), names.size() - 1);
}

/// Its argument in ever fewer words.
Names argumentWords(const Command& command, const Names& losses) {
    using Takes = CommandType::Takes;
    const Value& argument = command.argument();
    const auto word = [](const Value& one) {
        return one.isNumber() ? "× " + numberText(one.asNumber()).toStdString() : one.asString();
    };
    switch (command.type().takes) {
    case Takes::NameList: {
        Names ends = argument.asNames();
        for (std::string& name : ends) {
            name.erase(0, name.rfind('.') + 1);
        }
        return {fewWords(argument.asNames(), losses), fewWords(ends)};
    }
    case Takes::Members:
        return {argument.asArray().empty() ? "ended"
                                           : fmt::format("of {}", Turns::of(command).every)};
    case Takes::Number:
    case Takes::Integer:
        return {numberText(argument.asNumber(), 9).toStdString()};
    case Takes::NumberByName:
    case Takes::WordByName:
        if (const Value::Table& entries = argument.asTable(); entries.size() == 1) {
            return {fewWords({entries[0].first}) + ' ' + word(entries[0].second),
                    word(entries[0].second)};
        }
        break;
    case Takes::True:
        break;
    }
    return {};
}

Names labelsFor(const Command& command, const Names& losses) {
    const QString pattern = qt(command.type().marker);
    if (pattern.isEmpty()) {
        return {describe(command)};
    }
    Names labels = argumentWords(command, losses);
    labels.emplace_back();
    for (std::string& label : labels) {
        label = QString(pattern).replace("{}", qt(label)).trimmed().toStdString();
    }
    return labels;
}

Change changeBy(const CommandType& type) {
    if (type.among == CommandType::Among::Parts) {
        return type.takes == CommandType::Takes::NumberByName ? Change::Rates : Change::Training;
    }
    return type.among == CommandType::Among::Nothing ? Change::Rates : Change::Losses;
}

Experiment experimentIfReadable(const std::filesystem::path& run) {
    try {
        return runExperiment(run);
    } catch (const Error&) {
        return {}; // The metrics are worth showing without it.
    }
}

} // namespace

History::History(const std::filesystem::path& run, const Names& losses, const Names& objectives,
                 const Names& layers, const Names& frozen)
    : m_journal(journalFile(run)) {
    const Experiment experiment = experimentIfReadable(run);
    for (const std::string& layer : layers) {
        m_outline.layers.push_back({layer});
        for (const char* part : {".bias", ".weight"}) {
            m_outline.names.addVariable(layer + part, static_cast<int>(m_outline.variables.size()));
            m_outline.variables.push_back({layer + part});
        }
    }
    for (const std::string& loss : losses) {
        const auto spec = std::ranges::find(experiment.losses, loss, &LossSpec::name);
        const Value* type = spec == experiment.losses.end() ? nullptr : spec->table.find("type");
        m_outline.losses.push_back(
            {loss, type != nullptr && type->isString() ? type->asString() : ""});
    }
    for (const ObjectiveSpec& spec : experiment.objectives) {
        learnNames(spec.trains);
        Outline::Objective& objective =
            m_outline.objectives.emplace_back(Outline::Objective{spec.name});
        for (int loss = 0; loss < std::ssize(losses); ++loss) {
            if (std::ranges::count(spec.losses, losses[loss]) > 0) {
                objective.losses.push_back(loss);
            }
        }
    }
    for (const std::string& objective : objectives) {
        if (std::ranges::count(m_outline.objectives, objective, &Outline::Objective::name) == 0) {
            m_outline.objectives.push_back({objective});
        }
    }
    m_steering = startSteering(experiment, m_outline);
    m_steering.frozen = m_outline.names.select(frozen);
    describeLastStretch();
}

/// The run knows names that the columns lack. One below a layer stands for its weight, and any
/// other for nothing.
void History::learnNames(const Value& names) {
    if (names.isArray()) {
        std::ranges::for_each(names.asArray(), [this](const Value& item) { learnNames(item); });
    } else if (names.isString()) {
        const std::string& name = names.asString();
        const auto layer =
            std::ranges::find(m_outline.layers, parentName(name), &Outline::Layer::name);
        if (layer == m_outline.layers.end() || name.ends_with(".bias") || name.ends_with('*') ||
            std::ranges::any_of(m_outline.layers,
                                [&](const auto& one) { return selects(name, one.name); })) {
            m_outline.names.addLayer(name);
        } else {
            m_outline.names.addVariable(
                name, static_cast<int>(2 * (layer - m_outline.layers.begin()) + 1));
        }
    }
}

std::optional<std::int64_t> History::read(std::int64_t limit) {
    std::optional<std::int64_t> first;
    for (const JournalRecord& record :
         m_journal ? m_journal->read() : std::vector<JournalRecord>()) {
        if (record.step < limit && record.kind == JournalRecord::Kind::Note) {
            m_events.push_back({record.step, describe(record), {describe(record)}, true});
        } else if (record.step < limit && record.kind == JournalRecord::Kind::Applied) {
            m_events.push_back({record.step, describe(record),
                                labelsFor(record.command, namesIn(m_outline.losses))});
            first = first.value_or(record.step);
            take(record);
        }
    }
    return first;
}

void History::take(const JournalRecord& record) {
    const Change change = changeBy(record.command.type());
    if (record.step > m_stretches.back().after &&
        (change > Change::Rates || m_stretches.size() < kManyStretches)) {
        m_stretches.push_back({record.step});
    }
    m_stretches.back().change = std::max(m_stretches.back().change, change);
    if (change == Change::Training) {
        learnNames(record.command.argument());
    }
    try {
        m_steering =
            change == Change::Rates ? m_steering : apply(m_steering, m_outline, record.command);
    } catch (
        const Error&) { // NOLINT(bugprone-empty-catch): it is about something that is not drawn.
    }
    describeLastStretch();
}

void History::describeLastStretch() {
    Stretch& stretch = m_stretches.back();
    stretch.rotates = !m_steering.rotation.turns().members.empty();
    stretch.weights = m_steering.lossWeights;
    stretch.frozen = m_steering.frozen;
    stretch.off.clear();
    for (int loss = 0; loss < std::ssize(m_outline.losses); ++loss) {
        bool listed = false;
        bool used = false;
        for (std::size_t index = 0; index < m_outline.objectives.size(); ++index) {
            const bool lists = std::ranges::count(m_outline.objectives[index].losses, loss) > 0;
            listed = listed || lists;
            used = used || (lists && m_steering.objectives[index].enabled);
        }
        stretch.off.push_back(!m_steering.lossEnabled[loss] || stretch.weights[loss] == 0 ||
                              (listed && !used));
    }
}

std::size_t History::stretchOf(std::int64_t step) const {
    const auto next = std::ranges::lower_bound(m_stretches, step, {}, &Stretch::after);
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(next - m_stretches.begin() - 1, 0));
}

bool History::isPenalty(const std::string& loss) const {
    const std::string& type = m_outline.losses[indexOf(loss)].type;
    return type == "l1" || type == "l2";
}

bool History::inDecibels(const std::string& loss) const {
    return m_outline.losses[indexOf(loss)].type == "si_sdr";
}

} // namespace thaw
