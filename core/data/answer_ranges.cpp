#include "core/data/answer_ranges.h"

#include "core/base/text.h"
#include "core/data/answers.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

/// The heading of the column that gives one of an example's numbers. Empty if that is a 0-or-1
/// column of text, or if the field is no table.
std::string headingOfNumber(const FieldInfo& field, Index number) {
    for (const ColumnInfo& column : field.columns) {
        if ((number -= column.width()) < 0) {
            return column.kind == ColumnInfo::Kind::Text ? "" : column.heading;
        }
    }
    return {};
}

/// How many numbers lie outside their bounds. Fixed blocks make vector code of it.
int countOutside(const float* values, const float* low, const float* high, std::size_t count) {
    constexpr std::size_t kBlock = 64;
    int outside = 0;
    std::size_t at = 0;
    for (; at + kBlock <= count; at += kBlock) {
        for (std::size_t i = 0; i < kBlock; ++i) {
            outside += int{values[at + i] < low[at + i]} + int{values[at + i] > high[at + i]};
        }
    }
    for (; at < count; ++at) {
        outside += int{values[at] < low[at]} + int{values[at] > high[at]};
    }
    return outside;
}

} // namespace

RangeWatch::RangeWatch(const FieldInfo& field) : m_field(field) {
    const std::size_t ranges = field.least.size();
    const auto each = static_cast<std::size_t>(elementCount(field.shape));
    for (std::size_t i = 0; i < each && (ranges == 1 || ranges == each); ++i) {
        const double least = field.least[ranges == 1 ? 0 : i];
        const double most = field.most[ranges == 1 ? 0 : i];
        const double width = most > least ? most - least : HUGE_VAL;
        m_low.push_back(static_cast<float>(least - width));
        m_high.push_back(static_cast<float>(most + width));
    }
}

void RangeWatch::see(std::span<const Index> rows, const float* values) {
    for (const Index row : rows) {
        const bool any = countOutside(values, m_low.data(), m_high.data(), m_low.size()) > 0;
        for (std::size_t i = 0; any && i < m_low.size(); ++i) {
            if (const double beyond = std::max(m_low[i] - values[i], values[i] - m_high[i]);
                beyond > 0) {
                Far& far = m_far[i % m_field.least.size()];
                far.examples.insert(row);
                if (const double widths = beyond / (m_high[i] - m_low[i]); widths >= far.widths) {
                    far = {widths, values[i], row, static_cast<Index>(i), std::move(far.examples)};
                }
            }
        }
        values += m_low.size();
    }
}

Names RangeWatch::warnings(const DataSpec& spec, const Data& data) const {
    constexpr std::size_t kMostNamed = 3;
    std::vector<std::pair<std::size_t, Far>> ranked(m_far.begin(), m_far.end());
    std::ranges::stable_sort(ranked, std::greater(), [](auto& one) { return one.second.widths; });
    ranked.resize(std::min(ranked.size(), kMostNamed));
    Names warnings;
    for (const auto& [range, far] : ranked) {
        const auto inOwnUnits = [&, number = far.number](double value) {
            Tensor example = Tensor::zeros(withBatch(1, m_field.shape));
            example.data()[number] = static_cast<float>(value);
            restoreUnits(example, spec, m_field);
            // Undoing the statistics leaves a little rounding where there was a 0.
            const float own = example.data()[number];
            return std::abs(own) <
                           1e-6 * std::abs(m_field.mean.empty()
                                               ? 0
                                               : m_field.mean[number / m_field.statisticRun %
                                                              m_field.mean.size()])
                       ? 0
                       : own;
        };
        const std::string heading =
            m_field.least.size() == m_low.size() ? headingOfNumber(m_field, far.number) : "";
        warnings.push_back(fmt::format(
            "field \"{}\"{}: {} of {} examples {} far outside the training range of {:.5g} to "
            "{:.5g}, as far as {:.5g} (example {}), so the answers there are guesses",
            m_field.name, heading.empty() ? "" : ", column \"" + heading + '"',
            grouped(std::ssize(far.examples)), grouped(m_field.validationCount),
            far.examples.size() == 1 ? "lies" : "lie", inOwnUnits(m_field.least[range]),
            inOwnUnits(m_field.most[range]), inOwnUnits(far.value),
            data.exampleName(Split::Validation, far.example)));
    }
    if (m_far.size() > kMostNamed) {
        warnings.push_back(fmt::format("field \"{}\": {} more of its columns lie far outside too",
                                       m_field.name, m_far.size() - kMostNamed));
    }
    return warnings;
}

} // namespace thaw
