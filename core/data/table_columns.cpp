#include "core/data/table_columns.h"

#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/classes.h"
#include "core/data/column_kinds.h"
#include "core/data/table_shelf.h"
#include "core/formats/cell_text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace thaw {

namespace {

using ColumnKind = ColumnInfo::Kind;

constexpr std::size_t kMostTextValues = 1000;

class ColumnsReader {
public:
    ColumnsReader(Source& source, const Value& keys, const SourceContext& context)
        : m_source(source), m_table(*source.table), m_keys(keys), m_context(context),
          m_options(cellOptionsFrom(keys)), m_chosen(keys.find("columns") != nullptr),
          m_trained(context.training != nullptr && !context.training->columns.empty()) {}

    void read() {
        m_trained ? planAsTrained() : planAnew();
        std::vector<NumberColumn> numbers;
        for (const Planned& each : m_plan) {
            if (each.isNumeric()) {
                numbers.push_back({each.column, each.info.format});
            }
        }
        readNumbers(m_table, numbers, m_options, m_context.progress);
        auto next = numbers.begin();
        for (Planned& each : m_plan) {
            if (each.isNumeric()) {
                takeNumbers(each, std::move(*next++));
            }
            if (each.info.kind == ColumnKind::Text) {
                takeTexts(each);
            }
        }
        fillArray();
        tellOfColumns();
        std::ranges::transform(m_plan, std::back_inserter(m_source.columns), &Planned::info);
    }

private:
    struct Planned {
        ColumnInfo info;
        std::size_t column = 0;
        bool stated = false;        ///< As text.
        std::vector<double> values; ///< Numbers, or places among the text's values. NaN for none.
        Index gaps = 0;

        bool isNumeric() const {
            return info.kind == ColumnKind::Numbers || info.kind == ColumnKind::Dates;
        }
    };

    std::string headingOf(const Planned& each) const {
        return quotedCell(m_table.header()[each.column]);
    }

    void leaveOut(Planned& each, std::string_view reason) {
        each.info.kind = ColumnKind::Unused;
        each.gaps = 0;
        m_source.remarks.push_back(
            {fmt::format("left out the column {}, {}", headingOf(each), reason)});
    }

    void planAnew() {
        std::vector<std::size_t> texts;
        for (const std::string& name : namesIn("text")) {
            texts.push_back(m_table.column(name));
        }
        const Names chosen = namesIn("columns");
        const std::size_t count = m_chosen ? chosen.size() : m_table.header().size();
        std::set<std::size_t> targets;
        for (const std::string& name : m_chosen ? Names() : m_context.targetColumns) {
            targets.insert(m_table.hasColumn(name) ? m_table.column(name) : count);
        }
        targets.erase(count);
        for (std::size_t i = 0; i < count; ++i) {
            const std::size_t column = m_chosen ? m_table.column(chosen[i]) : i;
            const bool text = std::ranges::count(texts, column) > 0;
            Planned& each = m_plan.emplace_back(
                Planned{{m_table.header()[column], text ? ColumnKind::Text : ColumnKind::Numbers},
                        column,
                        text});
            if (targets.contains(column) && targets.size() < count) {
                leaveOut(each, "which is a target");
            } else if (!m_chosen && !text && holdsRowNumbers(m_table, column)) {
                leaveOut(each, "which numbers the rows");
            }
        }
    }

    Names namesIn(std::string_view key) const {
        return m_keys.find(key) != nullptr ? m_keys.at(key).asNames() : Names();
    }

    void planAsTrained() {
        const std::vector<ColumnInfo>& trained = m_context.training->columns;
        const Names headings = headingsLike(trained, m_keys);
        // Only their places tell apart columns that have one heading.
        const bool same =
            !m_chosen && std::ranges::equal(trained, m_table.header(), {}, &ColumnInfo::heading);
        if (!m_chosen && !m_table.hasHeader() && m_table.header().size() > trained.size()) {
            fail(m_table.place(), "has {} columns without headings, and the training table had {}",
                 m_table.header().size(), trained.size());
        }
        bool ordered = true;
        const Names chosen = namesIn("columns");
        for (std::size_t i = 0; i < trained.size(); ++i) {
            if (trained[i].kind != ColumnKind::Unused) {
                const std::size_t column = same ? i : m_table.column(headings[i]);
                ordered = ordered && (m_chosen ? chosen[m_plan.size()] == headings[i]
                                               : m_plan.empty() || m_plan.back().column < column);
                m_plan.push_back({trained[i], column});
            }
        }
        if (!ordered) {
            m_source.remarks.push_back({"its columns are in another order than in training, and "
                                        "are matched by their headings"});
        }
    }

    void takeNumbers(Planned& each, NumberColumn read) {
        const bool dates = each.info.kind == ColumnKind::Dates;
        if (!m_trained && read.numbers() == 0 && !read.words.empty()) {
            each.info.kind = ColumnKind::Text;
        } else if (!m_trained && read.numbers() == 0) {
            if (m_chosen) {
                fail(m_table.place(), "the column {} has nothing but gaps", headingOf(each));
            }
            leaveOut(each, "which has nothing but gaps");
        } else if (!m_trained && !m_chosen && std::ssize(read.words) > read.numbers() &&
                   isUnique(readTexts(m_table, each.column, m_options, true))) {
            leaveOut(each, "in which no value repeats");
        } else if (!read.words.empty()) {
            const Index row = read.words.front();
            const std::string cell = quotedCell(m_table.cell(row, each.column));
            fail(m_table.placeOf(row, each.column), "expected a {}, found {}{}{}",
                 dates ? "date" : "number", cell,
                 !m_context.learning
                     ? ""
                     : fmt::format("; if that is a gap, say missing = [{}], and if the column "
                                   "holds categories, say text = [{}]",
                                   cell, headingOf(each)),
                 m_context.borrowed ? "" : m_table.rangeAdvice(row));
        } else if (m_trained && read.dates != dates && read.numbers() > 0) {
            fail(m_table.place(), "the column {} holds {}, and held {} in training",
                 headingOf(each), dates ? "numbers" : "dates", dates ? "dates" : "numbers");
        } else {
            each.info.kind = read.dates || dates ? ColumnKind::Dates : ColumnKind::Numbers;
            each.info.format = std::move(read.format);
            each.values = std::move(read.values);
            each.gaps = read.gaps;
        }
    }

    static bool isUnique(const ColumnTexts& texts) {
        return texts.values.size() + static_cast<std::size_t>(texts.gaps) == texts.ofRow.size();
    }

    void takeTexts(Planned& each) {
        const ColumnTexts texts = readTexts(m_table, each.column, m_options, true);
        if (!m_trained && !each.stated) {
            requireNoUnit(m_table, each.column, texts);
        }
        if (!m_trained && !m_chosen && !each.stated && isUnique(texts)) {
            leaveOut(each, "in which no value repeats");
            return;
        }
        if (!m_trained) {
            learnValues(each, texts);
        }
        std::map<std::string, double> placeOf;
        for (const std::string& value : each.info.values) {
            placeOf.emplace(comparedLabel(value, m_keys), placeOf.size());
        }
        std::vector<double> places;
        Names unseen;
        for (const std::string& value : texts.values) {
            const auto found = placeOf.find(comparedLabel(value, m_keys));
            places.push_back(found != placeOf.end() ? found->second : NAN);
            if (found == placeOf.end()) {
                unseen.push_back(quotedCell(value));
            }
        }
        for (const float value : texts.ofRow) {
            each.values.push_back(std::isnan(value) ? NAN
                                                    : places[static_cast<std::size_t>(value)]);
        }
        each.gaps = texts.gaps;
        if (!unseen.empty()) {
            const auto rows =
                std::ranges::count_if(each.values, [](double x) { return std::isnan(x); });
            m_source.remarks.push_back(
                {fmt::format("in {}, the column {} has a value that training never saw ({}), which "
                             "{}",
                             countOfThings(rows - each.gaps, "row"), headingOf(each),
                             listNames(unseen, 3),
                             m_context.target ? "leaves the row out" : "gives zeros"),
                 true});
        }
    }

    void learnValues(Planned& each, const ColumnTexts& texts) {
        if (!m_context.learning) {
            fail(m_table.placeOf(texts.firstRows.empty() ? 0 : texts.firstRows[0], each.column),
                 "expected a number, found text, and no training table says what it stands for");
        }
        std::map<std::string, std::string> ordered;
        for (const std::string& value : texts.values) {
            ordered.emplace(comparedLabel(value, m_keys), value);
        }
        if (ordered.size() > kMostTextValues || ordered.empty()) {
            fail(m_table.place(),
                 "the column {} has {} different texts, and must have from 1 to {}; list the "
                 "others in \"columns\"",
                 headingOf(each), grouped(std::ssize(ordered)), grouped(kMostTextValues));
        }
        for (const auto& entry : ordered) {
            each.info.values.push_back(entry.second);
        }
        const auto alike = firstDifferingInCase(each.info.values);
        if (alike && m_keys.find("match_case") == nullptr) {
            m_source.remarks.push_back(
                {fmt::format("{} and {} count as two values of the column {}; match_case = false "
                             "makes them one",
                             quotedCell(each.info.values[alike->first]),
                             quotedCell(each.info.values[alike->second]), headingOf(each)),
                 true});
        }
    }

    void fillArray() {
        Index width = 0;
        for (const Planned& each : m_plan) {
            width += each.info.width();
        }
        if (width == 0) {
            fail(m_table.place(), "has no column to learn from: {}", m_source.remarks.back().text);
        }
        Array& array = m_source.array = Array::zeros(
            {m_table.rowCount(), width},
            m_context.exact ? Array::Storage::Double : Array::Storage::Float, m_table.place());
        m_context.exact ? fillRows(array.doubles.data()) : fillRows(array.floats.data());
    }

    template <typename Number>
    void fillRows(Number* out) {
        for (Index row = 0; row < m_table.rowCount(); ++row) {
            bool gap = false;
            for (const Planned& each : m_plan) {
                if (each.info.kind == ColumnKind::Unused) {
                    continue;
                }
                const double value = each.values.begin()[row];
                gap = gap || std::isnan(value);
                if (each.info.kind == ColumnKind::Text) {
                    out[std::isnan(value) ? 0 : static_cast<Index>(value)] =
                        std::isnan(value) ? 0 : 1;
                    out += std::ssize(each.info.values);
                    continue;
                }
                if (std::isinf(static_cast<float>(value))) {
                    fail(m_table.placeOf(row, each.column), "{} is too large for float32",
                         quotedCell(m_table.cell(row, each.column)));
                }
                *out++ = static_cast<Number>(value);
            }
            if (gap) {
                (m_context.target ? m_source.lacking : m_source.filled).push_back(row);
            }
        }
    }

    void tellOfColumns() {
        Names medians;
        Names zeros;
        for (const Planned& each : m_plan) {
            if (each.gaps > 0) {
                (each.isNumeric() || m_context.target ? medians : zeros)
                    .push_back(fmt::format("{} in {}", grouped(each.gaps), headingOf(each)));
            }
            if (!m_trained && each.info.kind == ColumnKind::Dates) {
                m_source.remarks.push_back(
                    {fmt::format("the column {} gives days since 1970, read as {}", headingOf(each),
                                 each.info.format)});
            } else if (!m_trained && each.info.kind == ColumnKind::Text) {
                m_source.remarks.push_back({fmt::format(
                    "the column {} gives {} of 0 or 1, for {}", headingOf(each),
                    countOfThings(each.info.width(), "column"), listNames(each.info.values))});
            }
        }
        if (!medians.empty()) {
            m_source.remarks.push_back(
                {fmt::format("{}: {}",
                             m_context.target ? "left out the rows whose target has a gap"
                                              : "filled in gaps with the training median",
                             listNames(medians, 20)),
                 true});
        }
        if (!zeros.empty()) {
            m_source.remarks.push_back(
                {"filled in gaps among text with zeros: " + listNames(zeros, 20), true});
        }
    }

    Source& m_source;
    const Table& m_table;
    const Value& m_keys;
    const SourceContext& m_context;
    CellOptions m_options;
    bool m_chosen; ///< Whether the keys list the columns.
    bool m_trained;
    std::vector<Planned> m_plan;
};

} // namespace

void readColumns(Source& source, const Value& keys, const SourceContext& context) {
    ColumnsReader(source, keys, context).read();
}

} // namespace thaw
