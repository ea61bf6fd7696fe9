#include "core/engine/train/assessment.h"

#include "core/data/answers.h"
#include "core/data/data.h"
#include "core/engine/train/inspection.h"
#include "core/engine/train/trainer.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

constexpr std::size_t kWorstExamples = 10;

/// Compares what one loss compares, a few examples at a time.
class LossJudge {
public:
    LossJudge(Backend& trainer, const LossSpec& loss, OutputMeaning meaning,
              Assessment::OfLoss& result)
        : m_trainer(trainer), m_data(*trainer.data()), m_result(result),
          m_meaning(std::move(meaning)),
          m_compared{loss.table.at("prediction").asString(), loss.table.at("target").asString()} {}

    const Names& compared() const { return m_compared; }

    void judge(const TensorMap& values, Index first, Index count) {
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
        const auto field = std::ranges::find(m_data.info(), m_meaning.target, &FieldInfo::name);
        const bool holed = field != m_data.info().end() && field->hasVoid;
        if (field != m_data.info().end()) {
            restoreUnits(prediction, m_trainer.experiment().data, *field);
            restoreUnits(target, m_trainer.experiment().data, *field);
        }
        std::vector<Assessment::Miss> misses(static_cast<std::size_t>(target.shape[0]));
        const Index each = target.size() / target.shape[0];
        for (Index at = 0; Assessment::Miss & miss : misses) {
            double counted = 0;
            for (const Index end = at + each; at < end; ++at) {
                if (!holed || target.data()[at] != kVoidClass) {
                    miss.size += std::abs(prediction.data()[at] - target.data()[at]);
                    ++counted;
                }
            }
            miss.size /= std::max(counted, 1.0);
            if (each == 1) {
                miss.expected = fmt::format("{:.6g}", target.data()[at - 1]);
                miss.answered = fmt::format("{:.6g}", prediction.data()[at - 1]);
            }
        }
        return misses;
    }

    std::vector<Assessment::Miss> judgeClasses(const Tensor& prediction, const Tensor& target) {
        const Tensor shares = probabilitiesOf(prediction, m_meaning);
        const std::vector<Verdict> verdicts = verdictsOf(shares, m_meaning, &target);
        const Names& names = m_result.classes =
            namesOfClasses(m_data.info(), m_meaning.target, shares.shape.back());
        std::vector<Assessment::Miss> misses(static_cast<std::size_t>(target.shape[0]));
        const std::size_t each = verdicts.size() / misses.size();
        for (std::size_t example = 0; Assessment::Miss & miss : misses) {
            double counted = 0;
            for (const Verdict& verdict : std::span(verdicts).subspan(each * example++, each)) {
                if (verdict.expected < 0) {
                    continue;
                }
                ++m_result.confusion[{verdict.expected, verdict.answered}];
                miss.size -= std::log(std::max<double>(verdict.shareOfExpected, 1e-45));
                ++counted;
                if (each == 1) {
                    miss.expected = names.begin()[verdict.expected];
                    miss.answered = fmt::format("{} ({:.0f}%)", names.begin()[verdict.answered],
                                                100 * verdict.confidence);
                }
            }
            miss.size /= std::max(counted, 1.0);
        }
        return misses;
    }

    Backend& m_trainer;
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
    const std::vector<OutputMeaning> meanings = meaningsOfLosses(trainer.experiment(), data.info());
    std::vector<LossJudge> judges;
    Onlooker onlooker{.see = [&](const TensorMap& values, Index first, Index count) {
        for (LossJudge& judge : judges) {
            judge.judge(values, first, count);
        }
    }};
    for (std::size_t i = 0; i < losses.size(); ++i) {
        const auto isName = [&](const char* key) {
            return losses[i].table.find(key) != nullptr && losses[i].table.at(key).isString();
        };
        if (isName("prediction") && isName("target")) {
            judges.emplace_back(trainer, losses[i], meanings[i], assessment.losses[i]);
            std::ranges::copy(judges.back().compared(), std::back_inserter(onlooker.values));
        }
    }
    trainer.validate(progress, onlooker);
    const std::vector<Column>& columns = trainer.columns();
    for (std::size_t i = 0; i < losses.size(); ++i) {
        const auto column =
            std::ranges::find(columns, Column{Column::Kind::Validation, losses[i].name});
        assessment.losses[i].name = losses[i].name;
        assessment.losses[i].loss =
            column != columns.end() ? trainer.row().begin()[column - columns.begin()] : NAN;
    }
    return assessment;
}

} // namespace thaw
