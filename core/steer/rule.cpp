#include "core/steer/rule.h"

#include "core/base/text.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace thaw {

const Names& conditionKeys() {
    static const Names kKeys{"metric",     "below",    "above",   "plateau",
                             "min_change", "maximize", "average", "after"};
    return kKeys;
}

Condition Condition::from(const Value& when) {
    if (when == Value("then")) {
        return {};
    }
    if (!when.isTable()) {
        when.reject(R"("then", or a table such as { metric = "loss/error", below = 0.1 })");
    }
    when.allowKeys(conditionKeys(), "a rule's \"when\"");
    const Value* below = when.find("below");
    const Value* above = when.find("above");
    const Value* plateau = when.find("plateau");
    if (std::ranges::count(std::array{below, above, plateau}, nullptr) != 2) {
        fail(when.place(), R"("when" needs exactly one of "below", "above" and "plateau")");
    }
    Condition condition{.metric = when.at("metric").asString()};
    if (plateau != nullptr) {
        condition.test = Test::Plateau;
        condition.patience = plateau->asInteger(1);
    } else {
        condition.test = below != nullptr ? Test::Below : Test::Above;
        condition.threshold = (below != nullptr ? below : above)->asNumber(-FLT_MAX, FLT_MAX);
    }
    for (const auto& [key, value] : when.asTable()) {
        if ((key == "min_change" || key == "maximize") && plateau == nullptr) {
            fail(value.place(), R"("{}" goes only with "plateau")", key);
        }
        if (key == "min_change") {
            condition.minChange = value.asNumber(0, 1);
        } else if (key == "maximize") {
            condition.maximize = value.asBool();
        } else if (key == "average") {
            condition.average = value.asInteger(1);
        } else if (key == "after") {
            condition.after = value.asInteger(0);
        }
    }
    return condition;
}

Value Condition::toValue() const {
    if (test == Test::Then) {
        return "then";
    }
    Value table(Value::Table{{"metric", metric}});
    if (test == Test::Plateau) {
        table.set("plateau", patience);
        if (minChange != Condition().minChange) {
            table.set("min_change", minChange);
        }
        if (maximize) {
            table.set("maximize", *maximize);
        }
    } else {
        table.set(test == Test::Below ? "below" : "above", threshold);
    }
    if (average > 1) {
        table.set("average", average);
    }
    if (after > 0) {
        table.set("after", after);
    }
    return table;
}

std::string describe(const Condition& condition) {
    using enum Condition::Test;
    if (condition.test == Then) {
        return "then";
    }
    std::string text = condition.metric;
    if (condition.average > 1) {
        text += fmt::format(", in means of {},", grouped(condition.average));
    }
    text += condition.test == Plateau
                ? fmt::format(" has a plateau of {}", grouped(condition.patience))
                : fmt::format(" is {} {:g}", condition.test == Below ? "below" : "above",
                              condition.threshold);
    return condition.after > 0 ? text + " after step " + grouped(condition.after) : text;
}

Watch::Watch(Condition condition, std::int64_t since)
    : m_condition(std::move(condition)), m_seen(std::max(since, m_condition.after)) {}

Watch::Watch(Condition condition, const Value& stored)
    : m_condition(std::move(condition)), m_seen(stored.at("seen").asInteger(0)),
      m_sum(stored.at("sum").asNumber()),
      m_count(stored.at("count").asInteger(0, m_condition.average - 1)),
      m_misses(stored.at("misses").asInteger(0, m_condition.patience)),
      m_reason(stored.at("reason").asString()) {
    if (const Value* mark = stored.find("mark")) {
        m_mark = mark->asNumber();
    }
}

Value Watch::toValue() const {
    Value table(Value::Table{{"seen", m_seen},
                             {"sum", m_sum},
                             {"count", m_count},
                             {"misses", m_misses},
                             {"reason", m_reason}});
    if (m_mark) {
        table.set("mark", *m_mark);
    }
    return table;
}

void Watch::see(std::int64_t step, float value, bool maximize) {
    if (std::isnan(value) || !wants(step)) {
        return;
    }
    m_seen = step;
    m_sum += std::clamp(value, -FLT_MAX, FLT_MAX); // A script's loss may overflow.
    if (++m_count == m_condition.average) {
        const double sum = std::exchange(m_sum, 0);
        judge(sum / static_cast<double>(std::exchange(m_count, 0)),
              m_condition.maximize.value_or(maximize));
    }
}

void Watch::judge(double value, bool maximize) {
    const Condition& rule = m_condition;
    if (rule.test == Condition::Test::Plateau) {
        if (!m_mark ||
            (maximize ? value - *m_mark : *m_mark - value) > rule.minChange * std::abs(*m_mark)) {
            m_mark = value;
            m_misses = 0;
        } else if (++m_misses >= rule.patience) {
            m_reason = fmt::format("{} went {} without gain", rule.metric, valuesInWords(m_misses));
        }
        return;
    }
    m_mark = value;
    // As the metrics are stored, so that an accuracy of 0.8 is not above 0.8.
    const auto now = static_cast<float>(value);
    const auto threshold = static_cast<float>(rule.threshold);
    const bool below = rule.test == Condition::Test::Below;
    if (below ? now < threshold : now > threshold) {
        m_reason =
            fmt::format("{} {} {:g}, {} {:g}", rule.metric, rule.average > 1 ? "averaged" : "was",
                        value, below ? "below" : "above", rule.threshold);
    }
}

std::string Watch::valuesInWords(std::int64_t count) const {
    const char* noun = m_condition.average > 1                        ? "mean"
                       : m_condition.metric.starts_with("validation") ? "validation"
                                                                      : "value";
    return fmt::format("{} {}{}", grouped(count), noun, count == 1 ? "" : "s");
}

std::string Watch::nearness() const {
    if (met()) {
        return "met";
    }
    if (!m_mark) {
        return "no value yet";
    }
    return m_condition.test == Condition::Test::Plateau
               ? fmt::format("{} of {} without gain", grouped(m_misses),
                             valuesInWords(m_condition.patience))
               : fmt::format("now {:.4g}", *m_mark);
}

} // namespace thaw
