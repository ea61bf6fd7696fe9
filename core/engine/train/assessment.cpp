#include "core/engine/train/assessment.h"

#include "core/base/files.h"
#include "core/data/answers.h"
#include "core/data/data.h"
#include "core/formats/cell_text.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

constexpr std::size_t kWorstExamples = 10;

/// Compares what one loss compares, a few examples at a time.
class LossJudge {
public:
    LossJudge(Trainer& trainer, const LossSpec& loss, Assessment::OfLoss& result)
        : m_trainer(trainer), m_data(*trainer.data()), m_result(result),
          m_meaning(meaningForLoss(trainer.experiment(), loss)),
          m_compared{loss.table.at("prediction").asString(), loss.table.at("target").asString()} {}

    void judge(const TensorMap& examples, Index first, Index count) {
        TensorMap values = m_trainer.evaluate(examples, m_compared);
        const Tensor& prediction = values.at(m_compared[0]);
        const Tensor& target = values.at(m_compared[1]);
        if (prediction.shape[0] != count || target.shape[0] != count) {
            return;
        }
        std::vector<Assessment::Miss> misses = m_meaning.kind == OutputMeaning::Kind::Numbers
                                                   ? judgeNumbers(prediction, target)
                                                   : judgeClasses(prediction, target);
        for (Index i = 0; i < count; ++i) {
            misses.begin()[i].example = m_data.exampleName(Split::Validation, first + i);
        }
        std::vector<Assessment::Miss>& worst = m_result.worst;
        std::ranges::move(misses, std::back_inserter(worst));
        std::ranges::stable_sort(worst, std::greater(), [](const Assessment::Miss& miss) {
            return std::isnan(miss.size) ? INFINITY : miss.size;
        });
        worst.resize(std::min(worst.size(), kWorstExamples));
    }

private:
    std::vector<Assessment::Miss> judgeNumbers(Tensor prediction, Tensor target) const {
        const DataSpec& spec = m_trainer.experiment().data;
        if (isGivenUnits(spec, m_meaning.target)) {
            const FieldInfo& field =
                *std::ranges::find(m_data.info(), m_meaning.target, &FieldInfo::name);
            restoreUnits(prediction, spec, field);
            restoreUnits(target, spec, field);
        }
        std::vector<Assessment::Miss> misses(static_cast<std::size_t>(target.shape[0]));
        const Index each = target.size() / target.shape[0];
        for (Index i = 0; i < target.size(); ++i) {
            Assessment::Miss& miss = misses.begin()[i / each];
            miss.size +=
                std::abs(prediction.data()[i] - target.data()[i]) / static_cast<double>(each);
            if (each == 1) {
                miss.expected = fmt::format("{:.6g}", target.data()[i]);
                miss.answered = fmt::format("{:.6g}", prediction.data()[i]);
            }
        }
        return misses;
    }

    std::vector<Assessment::Miss> judgeClasses(const Tensor& prediction, const Tensor& target) {
        const Tensor shares = probabilitiesOf(prediction, m_meaning);
        const Index classes = shares.shape.back();
        const Index cases = shares.size() / classes;
        const Index each = cases / target.shape[0];
        m_result.classes = namesOfClasses(m_data.info(), m_meaning.target, classes);
        // A target may hold probabilities, and its likeliest class is then the right one.
        OutputMeaning asGiven = m_meaning;
        asGiven.probabilities = true;
        const bool soft =
            m_meaning.kind == OutputMeaning::Kind::TwoClasses || target.size() != cases;
        const Tensor given = soft ? probabilitiesOf(target, asGiven) : Tensor();
        const auto likeliest = [&](const Tensor& all, Index at) {
            const float* row = all.data() + at * classes;
            return std::max_element(row, row + classes) - row;
        };
        std::vector<Assessment::Miss> misses(static_cast<std::size_t>(target.shape[0]));
        for (Index i = 0; i < cases; ++i) {
            const Index expected =
                soft ? likeliest(given, i)
                     : std::clamp<Index>(std::lrint(target.data()[i]), 0, classes - 1);
            const Index answered = likeliest(shares, i);
            ++m_result.confusion[{expected, answered}];
            Assessment::Miss& miss = misses.begin()[i / each];
            miss.size -= std::log(std::max<double>(shares.data()[i * classes + expected], 1e-45)) /
                         static_cast<double>(each);
            if (each == 1) {
                miss.expected = m_result.classes.begin()[expected];
                miss.answered = fmt::format("{} ({:.0f}%)", m_result.classes.begin()[answered],
                                            100 * shares.data()[i * classes + answered]);
            }
        }
        return misses;
    }

    Trainer& m_trainer;
    const Data& m_data;
    Assessment::OfLoss& m_result;
    OutputMeaning m_meaning;
    Names m_compared;
};

/// The share of right answers among the cases that `counts` chooses.
template <typename Chooses>
double shareRight(const Assessment::OfLoss& result, Chooses counts) {
    double right = 0;
    double all = 0;
    for (const auto& [classes, count] : result.confusion) {
        all += counts(classes.first, classes.second) ? static_cast<double>(count) : 0;
        right += counts(classes.first, classes.second) && classes.first == classes.second
                     ? static_cast<double>(count)
                     : 0;
    }
    return all > 0 ? right / all : NAN;
}

} // namespace

Index Assessment::OfLoss::count(Index expected, Index answered) const {
    const auto found = confusion.find({expected, answered});
    return found != confusion.end() ? found->second : 0;
}

std::vector<std::pair<Index, Index>> Assessment::OfLoss::commonestConfusions(Index most) const {
    std::vector<std::pair<Index, Index>> wrong;
    for (const auto& entry : confusion) {
        if (entry.first.first != entry.first.second) {
            wrong.push_back(entry.first);
        }
    }
    std::ranges::stable_sort(wrong, std::greater(),
                             [&](const auto& pair) { return confusion.at(pair); });
    wrong.resize(std::min(wrong.size(), static_cast<std::size_t>(most)));
    return wrong;
}

double Assessment::OfLoss::accuracy() const {
    return shareRight(*this, [](Index, Index) { return true; });
}

double Assessment::OfLoss::precision(Index ofClass) const {
    return shareRight(*this, [&](Index, Index answered) { return answered == ofClass; });
}

double Assessment::OfLoss::recall(Index ofClass) const {
    return shareRight(*this, [&](Index expected, Index) { return expected == ofClass; });
}

Assessment assess(Trainer& trainer, const Progress& progress) {
    const Data& data = *trainer.data();
    const std::vector<LossSpec>& losses = trainer.experiment().losses;
    Assessment assessment{
        std::ranges::max(data.info(), {}, &FieldInfo::validationCount).validationCount,
        std::vector<Assessment::OfLoss>(losses.size())};
    trainer.validate(progress);
    std::vector<LossJudge> judges;
    for (std::size_t i = 0; i < losses.size(); ++i) {
        const std::vector<Column>& columns = trainer.columns();
        const auto column =
            std::ranges::find(columns, Column{Column::Kind::Validation, losses[i].name});
        assessment.losses[i] = {
            losses[i].name,
            column != columns.end() ? trainer.row().begin()[column - columns.begin()] : NAN};
        const auto isName = [&](const char* key) {
            return losses[i].table.find(key) != nullptr && losses[i].table.at(key).isString();
        };
        if (isName("prediction") && isName("target")) {
            judges.emplace_back(trainer, losses[i], assessment.losses[i]);
        }
    }
    // Whole batches, so that a model that mixes a batch's examples sees those of validation.
    const Index atOnce = 4 * trainer.outline().batchSize;
    for (Index first = 0; first < assessment.examples && !judges.empty(); first += atOnce) {
        progress.report("Comparing",
                        static_cast<double>(first) / static_cast<double>(assessment.examples));
        const Index count = std::min(atOnce, assessment.examples - first);
        const TensorMap examples = data.examples(Split::Validation, first, count);
        for (LossJudge& judge : judges) {
            judge.judge(examples, first, count);
        }
    }
    return assessment;
}

void writeAssessment(const std::filesystem::path& file, const Assessment& assessment) {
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
    writeFile(file, fmt::format("{}\n{}\n", fmt::join(headings, ","), fmt::join(cells, ",")));
}

} // namespace thaw
