#include "core/session/metric_checks.h"

#include "core/record/best_step.h"
#include "core/session/backend.h"

#include <algorithm>

namespace thaw {

namespace {

void requireMetric(const std::string& metric, const Place& place,
                   const std::vector<Column>& columns, bool script, Named named) {
    const bool validation = metric.starts_with("validation/");
    if (script && metric.starts_with("metric/")) {
        return; // A script may begin to log it at any step.
    }
    Names headings;
    for (const Column& column : columns) {
        headings.push_back(column.heading());
    }
    if (std::ranges::count(headings, metric) > 0 || (validation && named != Named::All) ||
        (metric.starts_with("loss/") && named == Named::Nothing)) {
        return;
    }
    if (!script && metric.starts_with("validation") && std::ranges::none_of(columns, isValidated)) {
        fail(place,
             "\"{}\" is never measured, since there is no validation data; give "
             "\"validation_split\" or [data.validation]",
             metric);
    }
    if (named != Named::All) {
        // The likeliest slip in a column that is still to come is in its prefix.
        const std::string subject = metric.substr(metric.find('/') + 1);
        headings.insert(headings.end(), {"loss/" + subject, "validation/" + subject});
        std::erase(headings, metric);
    }
    fail(place, "\"{}\" is no column of the metrics{}{}", metric, didYouMean(metric, headings),
         !script || !validation
             ? ""
             : " (to name a value that comes later, give the first run.validation a NaN for it)");
}

/// Of a column that is still to come, it is enough that its name may yet be a loss's.
bool lacksDirection(const std::string& metric, std::vector<Column> columns, Named named) {
    if (const auto found = std::ranges::find(columns, metric, &Column::heading);
        found != columns.end()) {
        return !maximizes(columns, static_cast<std::size_t>(found - columns.begin())).has_value();
    }
    columns.push_back({Column::Kind::Validation, metric.substr(metric.find('/') + 1)});
    return named != Named::Nothing && !metric.starts_with("loss/") &&
           !maximizes(columns, columns.size() - 1).has_value();
}

} // namespace

void checkMetrics(std::span<const ScheduleEntry> entries, const std::vector<Column>& columns,
                  const Experiment& experiment, Named named) {
    const bool script = !abilitiesOf(experiment).knowsColumns;
    if (const std::string& metric = experiment.training.bestBy; !metric.empty()) {
        const Place place = experiment.document.at("training").at("best_by").place();
        requireMetric(metric, place, columns, script, named);
        if (!statedMaximize(experiment).has_value() && lacksDirection(metric, columns, named)) {
            fail(place,
                 R"(the name "{0}" does not tell which way is better; write best_by = {{ metric )"
                 R"(= "{0}", maximize = true }}, or false)",
                 metric);
        }
    }
    for (const ScheduleEntry& entry : entries) {
        if (!entry.isRule() || entry.follows()) {
            continue;
        }
        const Condition& when = entry.when;
        requireMetric(when.metric, entry.place, columns, script, named);
        if (when.test == Condition::Test::Plateau && !when.maximize.has_value() &&
            (named == Named::All || !when.metric.starts_with("validation/")) && // It may be a slip.
            lacksDirection(when.metric, columns, named)) {
            fail(entry.place,
                 R"(the name "{}" does not tell which way is better; add maximize = true, or )"
                 R"(false, to the rule's "when")",
                 when.metric);
        }
        if (!script && when.metric.starts_with("validation") &&
            !experiment.training.validateEvery) {
            fail(entry.place,
                 "the rule on \"{}\" can never fire, since validation runs only at the end; give "
                 "\"validate_every\" under [training]",
                 when.metric);
        }
        const bool share =
            when.metric.starts_with("accuracy/") || when.metric.starts_with("validation_accuracy/");
        if (share && ((when.test == Condition::Test::Above && when.threshold >= 1) ||
                      (when.test == Condition::Test::Below && when.threshold <= 0))) {
            fail(entry.place, "the rule on \"{}\" can never fire, since an accuracy is from 0 to 1",
                 when.metric);
        }
    }
}

} // namespace thaw
