#include "core/session/trial_result.h"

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
        return false;
    }
    const auto count = static_cast<double>(seeds);
    const double critical =
        seeds - 2 < kCritical.size() ? kCritical[seeds - 2] : 1.96 + 2.7 / (count - 1);
    return std::abs(lead.mean) <= critical * lead.sd / std::sqrt(count);
}

} // namespace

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
    for (TrialRow& row : rows) {
        row.value = Spread::of(row.values);
        row.gain = leadOf(row, rows.front(), result.maximize);
    }
    std::ranges::stable_sort(rows, {}, [&](const TrialRow& row) {
        const double mean = row.value.mean;
        return std::isnan(mean) ? HUGE_VAL : result.maximize ? -mean : mean;
    });
    for (std::size_t i = 0; i < rows.size(); ++i) {
        TrialRow& row = rows[i];
        const std::size_t seeds = row.values.size();
        Names alike;
        if (i + 1 < rows.size() && row.command && rows[i + 1].command &&
            withinChance(leadOf(row, rows[i + 1], result.maximize), seeds)) {
            alike.emplace_back("the next");
        }
        if (row.command && withinChance(row.gain, seeds)) {
            alike.emplace_back("the control");
        }
        if (std::isnan(row.value.mean)) {
            row.verdict = "diverged, or gave no value";
        } else if (!alike.empty()) {
            row.verdict = fmt::format("the seeds cannot tell it from {}", fmt::join(alike, " or "));
        }
    }
}

std::string trialSummaryCsv(const TrialResult& result) {
    const auto cell = [](double number) {
        return std::isnan(number) ? "" : fmt::format("{}", static_cast<float>(number));
    };
    std::string text = "trial,metric,mean,sd,seeds,trained_parameters,ms_per_step\n";
    for (const TrialRow& row : result.rows) {
        text += fmt::format("{},{},{},{},{},{},{:.4g}\n", csvCell(row.name), csvCell(result.metric),
                            cell(row.value.mean), cell(row.value.sd), row.values.size(),
                            row.trainedParameters, row.msPerStep);
    }
    return text;
}

} // namespace thaw
