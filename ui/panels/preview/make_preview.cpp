#include "ui/panels/preview/make_preview.h"

#include "core/base/text.h"
#include "core/engine/train/inspection.h"
#include "ui/kit/text.h"
#include "ui/panels/preview/preview_measures.h"
#include "ui/panels/preview/preview_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace thaw {

namespace {

using PreviewKind = PreviewChoice::Kind;
using Track = SoundContents::Track;

constexpr Index kMostJudged = 2000;
constexpr Index kMostPoints = 800;
constexpr Index kMostGenerated = 500;
constexpr int kMostClasses = 60;
constexpr std::array<Index, 4> kGridSides{112, 56, 32, 20};
constexpr int kAssumedRate = 16000;

class PreviewMaker {
public:
    PreviewMaker(const RunFacts& run, const Asker& ask, PreviewJob& job)
        : m_run(run), m_job(job), m_choice(job.choice), m_pair(m_choice.pairs[0]),
          m_sampler(run, ask, job), m_values(job.values) {}

    /// False if that needs another slice.
    bool runModel() {
        const Index most = m_choice.paged                            ? m_job.count
                           : m_choice.kind == PreviewKind::Confusion ? kMostJudged
                           : m_choice.kind == PreviewKind::Samples   ? kMostGenerated
                                                                     : kMostPoints;
        if (!m_sampler.sample(m_choice.paged ? m_job.first : 0, most)) {
            return false;
        }
        if (m_choice.kind == PreviewKind::Boundary && m_job.grid.shape.empty()) {
            layGrid();
        }
        return m_job.grid.shape.empty() || m_sampler.predictOnGrid();
    }

    PreviewContents make() {
        m_meaning = meaningsOfLosses(m_run.experiment, m_run.data->info())[m_pair.loss];
        if (m_meaning.kind != OutputMeaning::Kind::Numbers &&
            m_choice.kind != PreviewKind::Samples) {
            const Tensor shares = probabilitiesOf(prediction(), m_meaning);
            m_verdicts = verdictsOf(shares, m_meaning, &target());
            m_classes = namesOfClasses(m_run.data->info(), m_pair.target, shares.shape.back());
            // Where numbers are shown, they are the probabilities of yes.
            for (Index i = 0; !m_meaning.classAxis() && i < prediction().size(); ++i) {
                prediction().data()[i] = shares.data()[2 * i + 1];
            }
        }
        switch (m_choice.kind) {
        case PreviewKind::Sound:
            return sound();
        case PreviewKind::Samples:
            return samples();
        case PreviewKind::Boundary:
            return boundary();
        case PreviewKind::Images:
            return images();
        case PreviewKind::Masks:
            return masks();
        case PreviewKind::Reconstructions:
            return galleries("True", "Predicted");
        case PreviewKind::Confusion:
            return confusion();
        case PreviewKind::Curve:
        case PreviewKind::Scatter:
            break;
        }
        return regression();
    }

private:
    Tensor& prediction() { return m_values.at(m_pair.prediction); }
    Tensor& target() { return m_values.at(m_pair.target); }
    QString examples() { return countText(target().shape[0], m_sampler.noun()); }

    void restoreUnits() {
        m_sampler.restoreUnits(prediction(), m_pair.target);
        m_sampler.restoreUnits(target(), m_pair.target);
    }

    int classCount() const { return static_cast<int>(m_classes.size()); }

    QString accuracyText() {
        double right = 0;
        double judged = 0;
        for (const Verdict& verdict : m_verdicts) {
            right += verdict.answered == verdict.expected ? 1 : 0;
            judged += verdict.expected >= 0 ? 1 : 0;
        }
        return judged > 0
                   ? QString("%1% right on %2").arg(numberText(100 * right / judged), examples())
                   : "nothing but void in " + examples();
    }

    /// A column's heading, if the field is of a table.
    QString axisName(const std::string& name, std::size_t column, std::size_t columns) const {
        for (const FieldSpec& spec : m_run.experiment.data.train) {
            const Value* headings = spec.name == name ? spec.source.find("columns") : nullptr;
            if (headings != nullptr && headings->asNames().size() == columns) {
                return qt(headings->asNames()[column]);
            }
        }
        return columns == 1 ? qt(name) : qt(fmt::format("{}[{}]", name, column));
    }

    std::vector<Track> tracksOf(const std::string& name, Track::Kind kind) const {
        constexpr Index kMostChannels = 8;
        const Tensor& values = m_values.at(name);
        const Index length = values.shape.back();
        std::vector<Track> tracks;
        for (Index row = 0; row < std::min(values.size() / length, kMostChannels); ++row) {
            const float* start = values.data() + row * length;
            tracks.push_back({kind,
                              values.size() > length ? fmt::format("{}[{}]", name, row) : name, 0,
                              std::vector<float>(start, start + length)});
        }
        return tracks;
    }

    PreviewContents sound() {
        SoundContents contents;
        if (!m_choice.input.empty()) {
            contents.tracks = tracksOf(m_choice.input, Track::Kind::Mixture);
        }
        std::vector<Track> targets;
        std::vector<Track> outputs;
        bool permute = false;
        for (const auto& pair : m_choice.pairs) {
            std::ranges::move(tracksOf(pair.target, Track::Kind::Target), back_inserter(targets));
            std::ranges::move(tracksOf(pair.prediction, Track::Kind::Output),
                              back_inserter(outputs));
            const Value* setting = m_run.experiment.losses[pair.loss].table.find("permute");
            permute = permute || (setting != nullptr && setting->asBool());
        }
        for (std::size_t i = 0; i < std::min(targets.size(), outputs.size()); ++i) {
            const auto score = [&](const Track& output) {
                return output.samples.size() == targets[i].samples.size()
                           ? siSdrOf(output.samples, targets[i].samples)
                           : -HUGE_VAL;
            };
            if (permute) {
                const auto rest = std::span(outputs).subspan(i);
                std::swap(outputs[i], *std::ranges::max_element(rest, {}, score));
            }
            outputs[i].siSdr = score(outputs[i]);
            targets[i].source = outputs[i].source = static_cast<int>(i);
            contents.tracks.insert(contents.tracks.end(), {targets[i], outputs[i]});
        }
        for (const auto& name : m_choice.fields) {
            contents.sampleRate = std::max(contents.sampleRate, m_sampler.field(name)->sampleRate);
        }
        const bool known = contents.sampleRate > 0;
        contents.sampleRate = known ? contents.sampleRate : kAssumedRate;
        const QString summary =
            qt(fmt::format("{} {}{}", m_sampler.noun(), m_job.first % m_sampler.available() + 1,
                           known ? "" : ", taken as 16 kHz"));
        return {summary, contents};
    }

    PictureLayout layoutOf(const std::string& name) const {
        return pictureLayout(exampleShape(m_values.at(name).shape), m_sampler.field(name));
    }

    std::vector<PictureContents::Picture> inputPictures() {
        Tensor& input = m_values.at(m_choice.input);
        m_sampler.restoreUnits(input, m_choice.input);
        return picturesOf(input, layoutOf(m_choice.input), finiteRange(input.values));
    }

    PreviewContents images() {
        auto pictures = inputPictures();
        for (std::size_t i = 0; i < pictures.size(); ++i) {
            const Verdict& verdict = m_verdicts[i];
            const std::string& answer = m_classes[verdict.answered];
            pictures[i].caption = qt(answer);
            pictures[i].wrong = verdict.answered != verdict.expected;
            pictures[i].tip = qt(
                fmt::format("Predicted: {} ({:.0f}%)\nTrue: {}", answer, 100 * verdict.confidence,
                            verdict.expected < 0 ? "void" : m_classes[verdict.expected]));
        }
        return {accuracyText(), PictureContents{{{{}, std::move(pictures)}}}};
    }

    PreviewContents masks() {
        Shape size = prediction().shape;
        if (const std::optional<Index> axis = m_meaning.classAxis()) {
            size.erase((*axis < 0 ? size.end() : size.begin()) + *axis);
        }
        size = exampleShape(size);
        std::erase(size, 1);
        PictureContents contents{{{"True"}, {"Predicted"}}};
        for (std::size_t first = 0; first < m_verdicts.size(); first += elementCount(size)) {
            const auto pixels = std::span(m_verdicts).subspan(first, elementCount(size));
            const auto count = [&](auto which) { return std::ranges::count_if(pixels, which); };
            const QString tip =
                QString("%1 of %2 right")
                    .arg(qt(grouped(count([](auto& one) { return one.answered == one.expected; }))),
                         countText(count([](auto& one) { return one.expected >= 0; }), "pixel"));
            contents.galleries[0].pictures.push_back(
                {maskImage(size[0], size[1], [&](Index i) { return pixels[i].expected; }),
                 {},
                 tip});
            contents.galleries[1].pictures.push_back(
                {maskImage(size[0], size[1], [&](Index i) { return pixels[i].answered; }),
                 {},
                 tip});
        }
        if (!m_choice.input.empty()) {
            contents.galleries.insert(contents.galleries.begin(), {"Input", inputPictures()});
        }
        return {accuracyText(), contents};
    }

    PreviewContents galleries(const QString& real, const QString& made) {
        restoreUnits();
        const PictureLayout shape = layoutOf(m_pair.target);
        const auto range = finiteRange(target().values);
        return {made.toLower() + " images beside " + examples(),
                PictureContents{{{real, picturesOf(target(), shape, range)},
                                 {made, picturesOf(prediction(), shape, range)}}}};
    }

    PreviewContents confusion() {
        // Past the limit, the rarest classes share the last row and column.
        std::vector<int> seen(classCount());
        std::vector<Verdict> verdicts = m_verdicts;
        std::erase_if(verdicts, [](const Verdict& verdict) { return verdict.expected < 0; });
        for (const Verdict& verdict : verdicts) {
            ++seen[verdict.expected];
        }
        std::vector<int> order(seen.size());
        std::iota(order.begin(), order.end(), 0);
        const int shown = std::min(classCount(), kMostClasses);
        if (shown < classCount()) {
            std::ranges::stable_sort(order, std::greater(), [&](int label) { return seen[label]; });
        }
        ConfusionContents contents{{}, std::vector<int>(static_cast<std::size_t>(shown) * shown)};
        std::vector<int> place(seen.size(), shown - 1);
        for (int i = 0; i < shown; ++i) {
            place[order[i]] = i;
            contents.classes.push_back(
                i == shown - 1 && shown < classCount() ? "(others)" : m_classes[order[i]]);
        }
        for (const Verdict& verdict : verdicts) {
            ++contents.counts[place[verdict.expected] * shown + place[verdict.answered]];
        }
        return {accuracyText(), contents};
    }

    /// The points of a field of two numbers, by their true class once that is known.
    std::vector<PointContents::Series> pointsByClass(const Tensor& points) const {
        std::vector<PointContents::Series> series(std::max(classCount(), 1));
        for (Index i = 0; i < points.shape[0]; ++i) {
            series[m_verdicts.empty() ? 0 : std::max<Index>(m_verdicts[i].expected, 0)]
                .points.emplace_back(points.values[2 * i], points.values[2 * i + 1]);
        }
        return series;
    }

    /// As fine as there is time for, in a few sizes so that it does not change at every look.
    void layGrid() {
        const Index affordable = m_sampler.examplesIn(m_job.patience);
        const Index side = *std::find_if(kGridSides.begin(), kGridSides.end() - 1,
                                         [&](Index one) { return one * one <= affordable; });
        const Tensor& input = m_values.at(m_choice.input);
        const QRectF bounds = boundsOf(pointsByClass(input), false);
        const QSizeF cell = bounds.size() / static_cast<double>(side);
        m_job.grid = Tensor::zeros(withBatch(side * side, exampleShape(input.shape)));
        float* next = m_job.grid.data();
        for (int row = 0; row < side; ++row) {
            for (int column = 0; column < side; ++column) {
                *next++ = static_cast<float>(bounds.left() + (column + 0.5) * cell.width());
                *next++ = static_cast<float>(bounds.bottom() - (row + 0.5) * cell.height());
            }
        }
    }

    PreviewContents boundary() {
        Tensor& input = m_values.at(m_choice.input);
        m_sampler.restoreUnits(input, m_choice.input);
        PointContents contents{axisName(m_choice.input, 0, 2), axisName(m_choice.input, 1, 2)};
        contents.series = pointsByClass(input);
        contents.bounds = boundsOf(contents.series, false);
        contents.regions.side = qRound(std::sqrt(m_job.grid.shape[0]));
        for (const Verdict& verdict :
             verdictsOf(probabilitiesOf(m_job.regions, m_meaning), m_meaning)) {
            contents.regions.classes.push_back(static_cast<int>(verdict.answered));
            contents.regions.confidence.push_back(verdict.confidence);
        }
        for (int label = 0; label < classCount(); ++label) {
            contents.series[label].name = qt(m_classes[label]);
        }
        return {accuracyText(), contents};
    }

    PreviewContents regression() {
        restoreUnits();
        const Floats& truth = target().values;
        const Floats& guess = prediction().values;
        const std::size_t count = std::min(truth.size(), guess.size());
        const std::size_t width = count / target().shape[0];
        const FieldInfo* field = m_sampler.field(m_pair.target);
        const auto counts = [&](std::size_t i) {
            return field == nullptr || !field->hasVoid || truth[i] != kVoidClass;
        };
        double error = 0;
        double judged = 0;
        for (std::size_t i = 0; i < count; ++i) {
            error += counts(i) ? std::pow(guess[i] - truth[i], 2) : 0;
            judged += counts(i) ? 1 : 0;
        }
        error /= std::max(judged, 1.0);
        PointContents contents;
        if (m_choice.kind == PreviewKind::Curve) {
            Tensor& input = m_values.at(m_choice.input);
            m_sampler.restoreUnits(input, m_choice.input);
            contents = {axisName(m_choice.input, 0, 1),
                        axisName(m_pair.target, 0, 1),
                        {},
                        {{"true"}, {"predicted", {}, true}}};
            for (std::size_t i = 0; i < count; ++i) {
                contents.series[0].points.emplace_back(input.values[i], truth[i]);
                contents.series[1].points.emplace_back(input.values[i], guess[i]);
            }
            std::ranges::sort(contents.series[1].points, {}, &QPointF::x);
        } else {
            const std::size_t columns = width <= 6 ? width : 1;
            const QString name = axisName(m_pair.target, 0, 1);
            contents = {.across = "true " + name, .up = "predicted", .diagonal = true};
            for (std::size_t column = 0; column < columns; ++column) {
                contents.series.push_back({axisName(m_pair.target, column, columns)});
            }
            const std::size_t stride = count / (4 * kMostPoints) | 1;
            for (std::size_t i = 0; i < count; i += stride) {
                if (counts(i)) {
                    contents.series[i % columns].points.emplace_back(truth[i], guess[i]);
                }
            }
        }
        contents.bounds = boundsOf(contents.series, contents.diagonal);
        return {QString("RMS error %1 on %2").arg(numberText(std::sqrt(error)), examples()),
                contents};
    }

    PreviewContents samples() {
        if (m_choice.paged) {
            return galleries("Real", "Generated");
        }
        restoreUnits();
        const auto width = static_cast<std::size_t>(target().size() / target().shape[0]);
        PointContents contents{width == 1 ? "quantile" : axisName(m_pair.target, 0, width),
                               axisName(m_pair.target, width == 1 ? 0 : 1, width),
                               {},
                               {{"real"}, {"generated"}}};
        contents.sameUnits = width > 1;
        for (std::size_t side = 0; side < 2; ++side) {
            Floats& values = (side == 0 ? target() : prediction()).values;
            if (width == 1) {
                std::erase_if(values, [](float value) { return std::isnan(value); });
                std::ranges::sort(values);
            }
            for (std::size_t i = 0; i < values.size(); i += width) {
                contents.series[side].points.emplace_back(
                    width == 1 ? static_cast<double>(i) / static_cast<double>(values.size())
                               : values[i],
                    values[width == 1 ? i : i + 1]);
            }
        }
        contents.bounds = boundsOf(contents.series, false);
        return {"generated points beside " + examples(), contents};
    }

    const RunFacts& m_run;
    PreviewJob& m_job;
    const PreviewChoice& m_choice;
    const PreviewChoice::Pair& m_pair;
    PreviewSampler m_sampler;
    TensorMap& m_values;
    OutputMeaning m_meaning;
    std::vector<Verdict> m_verdicts; ///< Of a classifier, for each example or pixel.
    Names m_classes;
};

} // namespace

std::optional<PreviewContents> advancePreview(const RunFacts& run, const Asker& ask,
                                              PreviewJob& job) {
    PreviewMaker maker(run, ask, job);
    if (!maker.runModel()) {
        return std::nullopt;
    }
    PreviewContents contents = maker.make();
    contents.summary.prepend("Step " + qt(grouped(job.step.value_or(0))) + ": ");
    return contents;
}

} // namespace thaw
