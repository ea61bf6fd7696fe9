#include "core/engine/train/assessment_report.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/data/answers.h"
#include "core/formats/cell_text.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

constexpr std::size_t kWidestMatrix = 30;

ReportTable confusionTable(const Assessment::OfLoss& result) {
    const Names& names = result.classes;
    if (names.size() <= kWidestMatrix) {
        ReportTable table{"Confusion matrix: a row for each true class, a column for each answer",
                          {{""}},
                          names.size() + 1,
                          1,
                          true};
        for (Index expected = 0; expected < std::ssize(names); ++expected) {
            table.rows[0].push_back(names.begin()[expected]);
            table.rows.push_back({names.begin()[expected]});
            for (Index answered = 0; answered < std::ssize(names); ++answered) {
                table.rows.back().push_back(grouped(result.count(expected, answered)));
            }
        }
        return table;
    }
    std::vector<std::pair<std::pair<Index, Index>, Index>> wrong;
    std::ranges::copy_if(result.confusion, std::back_inserter(wrong),
                         [](const auto& entry) { return entry.first.first != entry.first.second; });
    std::ranges::stable_sort(wrong, std::greater(), [](const auto& entry) { return entry.second; });
    wrong.resize(std::min(wrong.size(), kWidestMatrix));
    ReportTable table{"The commonest confusions", {{"Class", "Taken for", "Times"}}, 3, 2};
    for (const auto& [pair, count] : wrong) {
        table.rows.push_back(
            {names.begin()[pair.first], names.begin()[pair.second], grouped(count)});
    }
    return table;
}

} // namespace

std::string percentText(double share) {
    return std::isnan(share) ? "–" : fmt::format("{:.1f}%", 100 * share);
}

std::vector<ReportTable> reportTables(const Assessment::OfLoss& result) {
    std::vector<ReportTable> tables;
    if (!result.classes.empty()) {
        tables = {{"By class", {{"Class", "Precision", "Recall"}}, 3}, confusionTable(result)};
        for (Index i = 0; i < std::ssize(result.classes); ++i) {
            tables[0].rows.push_back({result.classes.begin()[i], percentText(result.precision(i)),
                                      percentText(result.recall(i))});
        }
    }
    if (!result.worst.empty()) {
        const bool single = !result.worst[0].expected.empty();
        tables.push_back({"The worst examples",
                          {{"Example", result.classes.empty() ? "Off by" : "Loss",
                            single ? "Expected" : "", single ? "Answered" : ""}},
                          2});
        for (const Assessment::Miss& miss : result.worst) {
            tables.back().rows.push_back(
                {miss.example, fmt::format("{:.4g}", miss.size), miss.expected, miss.answered});
        }
    }
    return tables;
}

void writeAssessment(const std::filesystem::path& file, const Assessment& assessment,
                     Readers readers) {
    Names headings;
    Names cells;
    const auto add = [&](const std::string& heading, double value) {
        headings.push_back(csvCell(heading));
        cells.push_back(std::isnan(value) ? "" : fmt::format("{}", static_cast<float>(value)));
    };
    for (const Assessment::OfLoss& each : assessment.losses) {
        add("loss/" + each.name, each.loss);
        if (!each.classes.empty()) {
            add("accuracy/" + each.name, each.accuracy());
        }
        for (Index i = 0; i < std::ssize(each.classes); ++i) {
            add(fmt::format("precision/{}/{}", each.name, each.classes.begin()[i]),
                each.precision(i));
            add(fmt::format("recall/{}/{}", each.name, each.classes.begin()[i]), each.recall(i));
        }
    }
    writeFile(file, fmt::format("{}\n{}\n", fmt::join(headings, ","), fmt::join(cells, ",")),
              readers);
}

bool hasClassifier(const Assessment& assessment) {
    return std::ranges::any_of(assessment.losses,
                               [](const auto& each) { return !each.classes.empty(); });
}

void writeConfusion(const std::filesystem::path& file, const Assessment& assessment,
                    Readers readers) {
    std::string text;
    for (const Assessment::OfLoss& each : assessment.losses) {
        if (each.classes.empty()) {
            continue;
        }
        text += (text.empty() ? "" : "\n") + csvCell(each.name + ": true \\ answered");
        for (const std::string& name : each.classes) {
            text += ',' + nameAsCell(name);
        }
        for (Index expected = 0; expected < std::ssize(each.classes); ++expected) {
            text += '\n' + nameAsCell(each.classes.begin()[expected]);
            for (Index answered = 0; answered < std::ssize(each.classes); ++answered) {
                text += fmt::format(",{}", each.count(expected, answered));
            }
        }
        text += '\n';
    }
    writeFile(file, text, readers);
}

} // namespace thaw
