#include "ui/plots/history.h"

#include "core/record/run_folder.h"
#include "ui/kit/text.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace thaw {

namespace {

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

/// The labels of the command that has this key. None for another key.
Names labelsFor(const std::string& key, const Value& table, const Names& losses) {
    static const std::map<std::string, std::string> kVerbs{{"freeze", "Froze"},
                                                           {"unfreeze", "Thawed"},
                                                           {"train_only", "Only"},
                                                           {"trains", "Trains"},
                                                           {"reset_optimizer", "Reset"}};
    const Value& value = table.at(key);
    const auto number = [](const Value& one) { return numberText(one.asNumber()).toStdString(); };
    if (const auto verb = kVerbs.find(key); verb != kVerbs.end()) {
        const Names names = value.asNames();
        Names ends = names;
        for (std::string& name : ends) {
            name.erase(0, name.rfind('.') + 1);
        }
        return {verb->second + ' ' + fewWords(names), verb->second + ' ' + fewWords(ends),
                verb->second};
    }
    if (key == "enable" || key == "disable") {
        const std::string state = key == "enable" ? "on" : "off";
        return {fewWords(value.asNames(), losses) + ' ' + state, state};
    }
    if (key == "rotate") {
        const Value* every = table.find("every");
        if (value == Value(Value::Array())) {
            return {"No turns"};
        }
        return {every != nullptr ? fmt::format("Turns of {}", every->asInteger()) : "Turns",
                "Turns"};
    }
    if (key == "loss_weight" || key == "rate_scale") {
        const Value::Table factors = value.flattened();
        const std::string brief = key == "loss_weight" ? "Weights" : "Rates";
        return {factors.size() != 1
                    ? brief
                    : fmt::format("{}{} × {}", key == "loss_weight" ? "" : "Rate of ",
                                  fewWords({factors[0].first}), number(factors[0].second)),
                brief};
    }
    if (key == "gradient") {
        const Value::Table layers = value.flattened();
        const bool cuts = !layers.empty() && layers[0].second == Value("none");
        return {cuts ? "Cut gradient" : "Straight-through", "Gradient"};
    }
    return key == "learning_rate" ? Names{"Rate " + number(value), number(value)} : Names();
}

Change changeBy(const std::string& key) {
    const auto among = [&](const Names& keys) { return std::ranges::count(keys, key) > 0; };
    if (among({"enable", "disable", "loss_weight", "gradient"})) {
        return Change::Losses;
    }
    return among({"freeze", "unfreeze", "train_only", "rotate", "trains"}) ? Change::Training
                                                                           : Change::Rates;
}

} // namespace

double Stretch::weightOf(const std::string& loss) const {
    const auto weight = weights.find(loss);
    return weight == weights.end() ? 1 : weight->second;
}

History::History(const std::filesystem::path& run, Names losses, Names layers)
    : m_journal(journalFile(run)), m_losses(std::move(losses)), m_layers(std::move(layers)) {
    Stretch& start = m_stretches.front();
    start.layers.resize(m_layers.size());
    try {
        const Experiment experiment = runExperiment(run);
        for (const LossSpec& loss : experiment.losses) {
            start.weights[loss.name] = loss.weight;
            setEnabled(loss.name, loss.enabled, start);
            const Value* type = loss.table.find("type");
            if (type != nullptr && (*type == Value("l1") || *type == Value("l2"))) {
                m_penalties.insert(loss.name);
            } else if (type != nullptr && *type == Value("si_sdr")) {
                m_decibels.insert(loss.name);
            }
        }
        for (const ObjectiveSpec& objective : experiment.objectives) {
            m_objectives[objective.name] = objective.losses;
            if (!objective.enabled) {
                start.disabled.insert(objective.name);
            }
        }
    } catch (const Error&) {
        return; // The metrics are worth showing without it.
    }
}

std::optional<std::int64_t> History::read(std::int64_t limit) {
    std::optional<std::int64_t> first;
    for (const JournalRecord& record :
         m_journal ? m_journal->read() : std::vector<JournalRecord>()) {
        const bool note = record.kind == JournalRecord::Kind::Note;
        if ((!note && record.kind != JournalRecord::Kind::Applied) || record.step >= limit) {
            continue;
        }
        const std::string text = describe(record);
        m_events.push_back({record.step, text, {text}, note});
        if (note) {
            continue;
        }
        first = first.value_or(record.step);
        if (record.step > m_stretches.back().after) {
            m_stretches.push_back(m_stretches.back());
            m_stretches.back().after = record.step;
            m_stretches.back().change = Change::Rates;
        }
        const Value table = record.command.table();
        for (const auto& [key, value] : table.asTable()) {
            if (Names labels = labelsFor(key, table, m_losses); !labels.empty()) {
                m_events.back().labels = std::move(labels);
            }
            apply(key, value, m_stretches.back());
        }
    }
    return first;
}

void History::apply(const std::string& key, const Value& value, Stretch& stretch) const {
    stretch.change = std::max(stretch.change, changeBy(key));
    if (key == "train_only") {
        std::ranges::fill(stretch.layers, LayerFlags{true, true});
    }
    if (key == "freeze" || key == "unfreeze" || key == "train_only") {
        setFrozen(value.asNames(), key == "freeze", stretch);
    } else if (key == "rotate") {
        stretch.rotates = value != Value(Value::Array());
    } else if (key == "enable" || key == "disable") {
        for (const std::string& name : value.asNames()) {
            setEnabled(name, key == "enable", stretch);
        }
    } else if (key == "loss_weight") {
        for (const auto& [name, weight] : value.flattened()) {
            stretch.weights[name] = weight.asNumber();
        }
    }
}

void History::setFrozen(const Names& names, bool frozen, Stretch& stretch) const {
    for (std::size_t index = 0; index < m_layers.size(); ++index) {
        const std::string& layer = m_layers[index];
        for (const std::string& name : names) {
            const bool bias = selects(name, layer + ".bias");
            if (bias) {
                stretch.layers[index].biasFrozen = frozen;
            }
            if (selects(name, layer + ".weight") || (!bias && parentName(name) == layer)) {
                stretch.layers[index].weightFrozen = frozen;
            }
        }
    }
}

void History::setEnabled(const std::string& name, bool enabled, Stretch& stretch) const {
    Names chosen{name};
    if (std::ranges::count(m_losses, name) == 0) {
        chosen = m_losses;
        for (const auto& objective : m_objectives) {
            chosen.push_back(objective.first);
        }
        std::erase_if(chosen, [&](const std::string& one) { return !selects(name, one); });
    }
    for (const std::string& one : chosen) {
        if (enabled) {
            stretch.disabled.erase(one);
        } else {
            stretch.disabled.insert(one);
        }
    }
}

std::size_t History::stretchOf(std::int64_t step) const {
    const auto next = std::ranges::lower_bound(m_stretches, step, {}, &Stretch::after);
    return static_cast<std::size_t>(std::max<std::ptrdiff_t>(next - m_stretches.begin() - 1, 0));
}

bool History::isOff(const std::string& loss, const Stretch& stretch) const {
    bool listed = false;
    bool used = false;
    for (const auto& [objective, losses] : m_objectives) {
        const bool lists = std::ranges::count(losses, loss) > 0;
        listed = listed || lists;
        used = used || (lists && !stretch.disabled.contains(objective));
    }
    return stretch.disabled.contains(loss) || stretch.weightOf(loss) == 0 || (listed && !used);
}

} // namespace thaw
