#include "ui/panels/preview/preview_sampler.h"

#include <QDeadlineTimer>

#include <algorithm>
#include <numeric>

namespace thaw {

namespace {

constexpr Index kMostSampledValues = Index{1} << 22;

Index countIn(const FieldInfo& field, Split split) {
    return split == Split::Train ? field.trainCount : field.validationCount;
}

} // namespace

Index spreadingStride(Index count) {
    auto stride = static_cast<Index>(static_cast<double>(count) * 0.618034) + 1;
    while (std::gcd(stride, count) != 1) {
        ++stride;
    }
    return stride;
}

PreviewSampler::PreviewSampler(Trainer& trainer, const PreviewChoice& choice)
    : m_trainer(trainer), m_choice(choice) {
    for (const auto& name : choice.fields) {
        if (field(name)->validationCount == 0) {
            m_split = Split::Train;
        }
    }
    for (const auto& name : choice.fields) {
        m_available = std::max(m_available, countIn(*field(name), m_split));
    }
}

const FieldInfo* PreviewSampler::field(std::string_view name) const {
    return findField(m_trainer.data()->info(), name);
}

const char* PreviewSampler::noun() const {
    return m_split == Split::Train ? "training example" : "validation example";
}

TensorMap PreviewSampler::gather(Index first, Index count) const {
    const Data& data = *m_trainer.data();
    TensorMap inputs;
    for (const auto& name : m_choice.fields) {
        const FieldInfo& info = *field(name);
        const Index length = countIn(info, m_split);
        const Index stride = spreadingStride(length);
        std::vector<Index> rows(count);
        for (Index i = 0; i < count; ++i) {
            rows[i] = (first + i) % length * stride % length;
        }
        Tensor& values = inputs[name] = Tensor::zeros(withBatch(count, info.shape));
        data.gather(static_cast<std::size_t>(&info - data.info().data()), m_split, rows,
                    values.data());
    }
    return inputs;
}

TensorMap PreviewSampler::sample(Index first, Index most, int milliseconds) {
    std::set<std::string> wanted{m_choice.input};
    for (const auto& pair : m_choice.pairs) {
        wanted.insert({pair.prediction, pair.target});
    }
    wanted.erase("");
    // Noise depends on an example's place in the call, so a generator is run just once.
    const bool generating = m_choice.kind == PreviewChoice::Kind::Samples;
    most = std::min(most, m_available);
    const QDeadlineTimer deadline(milliseconds);
    TensorMap all;
    Index done = 0;
    Index size = 0;
    while (done == 0 || (done < most && size < kMostSampledValues && !deadline.hasExpired())) {
        const Index count =
            generating ? most
                       : std::min(most - done, std::max(done, m_trainer.outline().batchSize));
        for (auto& [name, part] :
             m_trainer.evaluate(gather(first + done, count), {wanted.begin(), wanted.end()})) {
            if (part.shape.empty() || part.shape[0] != count) {
                fail({}, "\"{}\" does not have a value for each example", name);
            }
            Tensor& whole = all[name];
            whole.values.insert(whole.values.end(), part.values.begin(), part.values.end());
            whole.shape = withBatch(done + count, exampleShape(part.shape));
            size += part.size();
        }
        done += count;
    }
    return all;
}

Tensor PreviewSampler::predictAt(const Tensor& points) {
    const std::string& prediction = m_choice.pairs[0].prediction;
    TensorMap inputs{{m_choice.input, points}};
    for (const auto& name : m_choice.fields) {
        inputs.emplace(name, Tensor::zeros(withBatch(points.shape[0], field(name)->shape)));
    }
    return m_trainer.evaluate(inputs, {prediction}).at(prediction);
}

void PreviewSampler::restoreUnits(Tensor& values, std::string_view name) const {
    const FieldInfo* info = field(name);
    if (info == nullptr || info->mean.empty()) {
        return;
    }
    const auto groups = static_cast<Index>(info->mean.size());
    for (Index i = 0; i < values.size(); ++i) {
        const Index group = i / info->statisticRun % groups;
        values.values[i] = values.values[i] * info->deviation[group] + info->mean[group];
    }
}

} // namespace thaw
