#include "ui/plots/history.h"

#include "core/engine/train/inspection.h"
#include "core/record/run_folder.h"
#include "core/session/run_start.h"
#include "core/steer/catalogue.h"
#include "ui/kit/text.h"

#include <algorithm>

namespace thaw {

namespace {

/// A schedule may set a rate at every step. Past this many stretches, that begins no more of them.
constexpr std::size_t kManyStretches = 1000;

/// Its argument in few words. Empty if its description says it as well.
std::string argumentWords(const Command& command) {
    using Takes = CommandType::Takes;
    const Value& argument = command.argument();
    switch (command.type().takes) {
    case Takes::NameList:
        return namesInWords(argument.asNames());
    case Takes::Members:
        return argument.asArray().empty() ? "" : fmt::format("of {}", Turns::of(command).every);
    case Takes::Number:
        return numberText(argument.asNumber(), 9).toStdString();
    default:
        return {};
    }
}

std::string labelFor(const Command& command) {
    const std::string words = argumentWords(command);
    const bool plain = command.type().takes == CommandType::Takes::Members ||
                       command.table().asTable().size() == 1;
    return words.empty() || !plain || command.type().marker.empty()
               ? describe(command)
               : qt(command.type().marker).replace("{}", qt(words)).toStdString();
}

Change changeBy(const CommandType& type) {
    if (type.key == "restore") {
        return Change::Weights;
    }
    if (type.among == CommandType::Among::Parts) {
        return type.takes == CommandType::Takes::NumberByName ? Change::Rates : Change::Training;
    }
    return type.among == CommandType::Among::Nothing ? Change::Rates : Change::Losses;
}

} // namespace

History::History(const std::filesystem::path& run) : m_journal(journalFile(run)) {
    RunStart start = readRunStart(run, inspect);
    m_outline = std::move(start.outline);
    m_steering = std::move(start.steering);
    m_names = ShortNames(m_outline);
    describeLastStretch();
}

std::optional<std::int64_t> History::read(std::int64_t limit) {
    std::optional<std::int64_t> first;
    for (const JournalRecord& record :
         m_journal ? m_journal->read() : std::vector<JournalRecord>()) {
        if (record.step < limit && record.kind == JournalRecord::Kind::Note) {
            m_events.push_back({record.step, describe(record), describe(record), true});
        } else if (record.step < limit && record.kind == JournalRecord::Kind::Applied) {
            m_events.push_back(
                {record.step, describe(record), m_names.in(labelFor(record.command))});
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
    if (record.byHand && record.command.key() != "reseed") {
        m_byHand.emplace_back(record.step, record.command);
    }
    try {
        m_steering = change == Change::Rates || change == Change::Weights
                         ? m_steering
                         : apply(m_steering, m_outline, record.command);
    } catch (
        const Error&) { // NOLINT(bugprone-empty-catch): an outline that was worked out may lack it.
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

/// Past the end if the outline lacks it.
std::size_t History::indexOf(const std::string& loss) const {
    return static_cast<std::size_t>(
        std::ranges::find(m_outline.losses, loss, &Outline::Loss::name) - m_outline.losses.begin());
}

bool History::isOff(const std::string& loss, const Stretch& stretch) const {
    return indexOf(loss) < stretch.off.size() && stretch.off[indexOf(loss)];
}

std::optional<double> History::penaltyWeight(const std::string& loss,
                                             const Stretch& stretch) const {
    return isPenalty(loss) ? std::optional(stretch.weights[indexOf(loss)]) : std::nullopt;
}

bool History::isPenalty(const std::string& loss) const {
    const std::size_t index = indexOf(loss);
    return index < m_outline.losses.size() &&
           (m_outline.losses[index].type == "l1" || m_outline.losses[index].type == "l2");
}

bool History::inDecibels(const std::string& loss) const {
    return indexOf(loss) < m_outline.losses.size() &&
           m_outline.losses[indexOf(loss)].type == "si_sdr";
}

} // namespace thaw
