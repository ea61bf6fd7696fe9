#include "core/session/trial/trial_result.h"

#include "core/formats/cell_text.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

Spread leadOf(const TrialRow& one, const TrialRow& other, bool maximize) {
    std::vector<double> leads(one.values.size());
    std::ranges::transform(one.values, other.values, leads.begin(),
                           [&](double a, double b) { return maximize ? a - b : b - a; });
    return Spread::of(leads);
}

/// By a paired t-test at 5%, since all rows have the same seeds.
bool withinChance(const Spread& lead, std::size_t seeds) {
    constexpr std::array kCritical{12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26};
    if (seeds < 2) {
        return true;
    }
    const auto count = static_cast<double>(seeds);
    const double critical =
        seeds - 2 < kCritical.size() ? kCritical[seeds - 2] : 1.96 + 2.7 / (count - 1);
    return std::abs(lead.mean) <= critical * lead.sd / std::sqrt(count);
}

Value storedNumber(double number) {
    return std::isfinite(number) ? Value(number) : Value(false);
}

double numberStored(const Value& value) {
    return value.isBool() ? NAN : value.asNumber();
}

std::string orderIn(const TrialRow& row) {
    return "“" + describe(row.command.value_or(Command()), Tense::Order) + "”";
}

/// Of the rows that help, and that the seeds cannot tell from the best of them, it advises the one
/// that trains least.
void giveVerdict(TrialResult& result) {
    const std::vector<TrialRow>& rows = result.rows;
    const std::size_t seeds = rows[0].values.size();
    std::vector<std::size_t> alike;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        if (rows[i].helps &&
            (alike.empty() ||
             withinChance(leadOf(rows[alike[0]], rows[i], result.maximize), seeds))) {
            alike.push_back(i);
        }
    }
    if (!alike.empty()) {
        result.advised =
            std::ranges::min(alike, {}, [&](std::size_t i) { return rows[i].trainedParameters; });
        const std::string advised = orderIn(rows[*result.advised]);
        const bool cheaper =
            rows[*result.advised].trainedParameters < rows[alike[0]].trainedParameters;
        result.verdict =
            alike.size() > 1 ? fmt::format("{} candidates beat the control, and the seeds cannot "
                                           "tell them apart. Of those, {} {}.",
                                           alike.size(), advised,
                                           cheaper ? "trains the fewest parameters" : "leads")
            : alike[0] == 0  ? advised + " gains most, and by more than chance."
                             : advised + " gains most of those whose gain is more than chance.";
    } else if (std::isnan(rows[0].value.mean)) {
        result.verdict = "Every branch diverged, or gave no value.";
    } else if (!rows[0].command || !(rows[0].gain.mean > 0)) {
        result.verdict = "Nothing that was tried does better than going on as it is.";
    } else {
        result.verdict = fmt::format("{} leads, but {} cannot tell that from chance. Try more "
                                     "seeds or more steps.",
                                     orderIn(rows[0]), seeds == 1 ? "one seed" : "these seeds");
    }
}

} // namespace

Value BranchOutcome::toValue() const {
    Value::Array points;
    std::ranges::transform(curve, std::back_inserter(points), storedNumber);
    return Value::Table{{"value", storedNumber(value)},
                        {"curve", points},
                        {"trained_parameters", trainedParameters},
                        {"ms_per_step", msPerStep}};
}

BranchOutcome BranchOutcome::from(const Value& stored) {
    BranchOutcome outcome{.value = numberStored(stored.at("value")),
                          .trainedParameters = stored.at("trained_parameters").asInteger(0),
                          .msPerStep = stored.at("ms_per_step").asNumber(0)};
    std::ranges::transform(stored.at("curve").asArray(), std::back_inserter(outcome.curve),
                           numberStored);
    return outcome;
}

void TrialRow::add(const BranchOutcome& outcome) {
    values.push_back(outcome.value);
    curves.push_back(outcome.curve);
    trainedParameters = outcome.trainedParameters;
    msPerStep += (outcome.msPerStep - msPerStep) / static_cast<double>(values.size());
}

Value TrialResult::toValue() const {
    Value::Array stored;
    for (const TrialRow& row : rows) {
        Value::Array branches;
        for (std::size_t seed = 0; seed < row.values.size(); ++seed) {
            branches.push_back(BranchOutcome{row.values[seed], row.curves[seed],
                                             row.trainedParameters, row.msPerStep}
                                   .toValue());
        }
        stored.emplace_back(
            Value::Table{{"command", row.command ? row.name : ""}, {"branches", branches}});
    }
    return Value::Table{{"step", firstStep},         {"records", records}, {"metric", metric},
                        {"maximize", maximize},      {"steps", steps},     {"rows", stored},
                        {"passed_over", passedOver}, {"lent", lent}};
}

TrialResult TrialResult::from(const Value& stored) {
    TrialResult result{.firstStep = stored.at("step").asInteger(0, Value::kMost / 2),
                       .records = stored.at("records").asInteger(0),
                       .metric = stored.at("metric").asString(),
                       .maximize = stored.at("maximize").asBool(),
                       .steps = stored.at("steps").asIntegers(0),
                       .passedOver = stored.at("passed_over").asNames(),
                       .lent = stored.at("lent").asBool()};
    for (const Value& each : stored.at("rows").asArray()) {
        const std::string& text = each.at("command").asString();
        TrialRow& row = result.rows.emplace_back(
            text.empty() ? TrialRow{"control"} : TrialRow{text, Command::parse(text)});
        for (const Value& branch : each.at("branches").asArray()) {
            row.add(BranchOutcome::from(branch));
        }
    }
    return result;
}

Spread Spread::of(std::span<const double> values) {
    const auto count = static_cast<double>(values.size());
    const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    double squares = 0;
    for (const double value : values) {
        squares += (value - mean) * (value - mean);
    }
    return {mean, count > 1 ? std::sqrt(squares / (count - 1)) : NAN};
}

void rankTrial(TrialResult& result) {
    std::vector<TrialRow>& rows = result.rows;
    const TrialRow control =
        *std::ranges::find_if(rows, [](const TrialRow& row) { return !row.command; });
    for (TrialRow& row : rows) {
        row.value = Spread::of(row.values);
        row.gain = leadOf(row, control, result.maximize);
        // To stay finite where the control does not is a gain too.
        row.helps = std::isnan(row.gain.mean)
                        ? !std::isnan(row.value.mean)
                        : row.gain.mean > 0 && !withinChance(row.gain, row.values.size());
    }
    std::ranges::stable_sort(rows, {}, [&](const TrialRow& row) {
        const double mean = row.value.mean;
        return std::isnan(mean) ? HUGE_VAL : result.maximize ? -mean : mean;
    });
    giveVerdict(result);
}

Value::Array trialSummary(const TrialResult& result) {
    Value::Array tables;
    for (const TrialRow& row : result.rows) {
        tables.emplace_back(Value::Table{{"trial", row.name},
                                         {"metric", result.metric},
                                         {"mean", row.value.mean},
                                         {"sd", row.value.sd},
                                         {"seeds", row.values.size()},
                                         {"trained_parameters", row.trainedParameters},
                                         {"ms_per_step", row.msPerStep}});
    }
    return tables;
}

std::string trialSummaryCsv(const TrialResult& result) {
    std::string text;
    for (const Value& row : trialSummary(result)) {
        Names headings;
        Names cells;
        for (const auto& [heading, value] : row.asTable()) {
            headings.push_back(heading);
            cells.push_back(value.isString()    ? csvCell(value.asString())
                            : value.isInteger() ? std::to_string(value.asInteger())
                            : std::isnan(value.asAnyNumber())
                                ? ""
                                : fmt::format("{}", static_cast<float>(value.asAnyNumber())));
        }
        text += text.empty() ? fmt::format("{}\n", fmt::join(headings, ",")) : "";
        text += fmt::format("{}\n", fmt::join(cells, ","));
    }
    return text;
}

} // namespace thaw
