#pragma once

#include "core/base/value.h"

#include <optional>

namespace thaw {

/// The `when` of a schedule's entry.
struct Condition {
    enum class Test { Then, Below, Above, Plateau };

    Test test = Test::Then;
    std::string metric; ///< The heading of a column.
    double threshold = 0;
    std::int64_t patience = 0; ///< The values in a row without gain that make a plateau.
    double minChange = 0.01;
    std::optional<bool> maximize; ///< Absent: as the metric's name says.
    std::int64_t average = 1;
    std::int64_t after = 0; ///< Rows up to this step do not count.

    /// Throws if it is no condition.
    static Condition from(const Value& when);
    Value toValue() const;

    bool operator==(const Condition&) const = default;
};

/// The keys of a `when` table.
const Names& conditionKeys();

/// "loss/error is below 0.1", or "then".
std::string describe(const Condition& condition);

/// What the rule that is watching has seen so far.
class Watch {
public:
    /// It sees the rows after step `since`.
    Watch(Condition condition, std::int64_t since);
    Watch(Condition condition, const Value& stored);
    Value toValue() const;

    const Condition& condition() const { return m_condition; }

    /// Whether it would take a value of that step: it takes one a step, until it is met.
    bool wants(std::int64_t step) const { return step > m_seen && !met(); }

    /// `maximize` is what the metric's name says. Not-a-number is no value.
    void see(std::int64_t step, float value, bool maximize);

    bool met() const { return !m_reason.empty(); }

    /// Why it is met: "loss/error was 0.08, below 0.1".
    const std::string& reason() const { return m_reason; }
    void meet(std::string reason) { m_reason = std::move(reason); }

    /// "2 of 3 validations without gain".
    std::string nearness() const;

private:
    void judge(double value, bool maximize);
    std::string valuesInWords(std::int64_t count) const;

    Condition m_condition;
    std::int64_t m_seen;
    double m_sum = 0; ///< Of the block that is not full yet.
    std::int64_t m_count = 0;
    std::optional<double> m_mark; ///< The value to beat, or for a threshold the last one.
    std::int64_t m_misses = 0;
    std::string m_reason;
};

} // namespace thaw
