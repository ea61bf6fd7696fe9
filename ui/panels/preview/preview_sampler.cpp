#include "ui/panels/preview/preview_sampler.h"

#include "core/data/answers.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace thaw {

namespace {

constexpr Index kMostSampledValues = Index{1} << 22;

Index countIn(const FieldInfo& field, Split split) {
    return split == Split::Train ? field.trainCount : field.validationCount;
}

void appendExamples(Tensor& whole, const Tensor& part) {
    const Index before = whole.shape.empty() ? 0 : whole.shape[0];
    whole.values.insert(whole.values.end(), part.values.begin(), part.values.end());
    whole.shape = withBatch(before + part.shape[0], exampleShape(part.shape));
}

Index valueCount(const TensorMap& tensors) {
    Index count = 0;
    for (const auto& [name, tensor] : tensors) {
        count += tensor.size();
    }
    return count;
}

} // namespace

Index spreadingStride(Index count) {
    auto stride = static_cast<Index>(static_cast<double>(count) * 0.618034) + 1;
    while (std::gcd(stride, count) != 1) {
        ++stride;
    }
    return stride;
}

PreviewSampler::PreviewSampler(const RunFacts& run, const Asker& ask, PreviewJob& job)
    : m_run(run), m_ask(ask), m_job(job), m_choice(job.choice) {
    for (const auto& name : m_choice.fields) {
        if (field(name)->validationCount == 0) {
            m_split = Split::Train;
        }
    }
    for (const auto& name : m_choice.fields) {
        m_available = std::max(m_available, countIn(*field(name), m_split));
    }
}

const FieldInfo* PreviewSampler::field(std::string_view name) const {
    return findField(m_run.data->info(), name);
}

const char* PreviewSampler::noun() const {
    return m_split == Split::Train ? "training example" : "validation example";
}

TensorMap PreviewSampler::gather(Index first, Index count) const {
    const Data& data = *m_run.data;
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

Index PreviewSampler::examplesIn(PreviewJob::Time time) const {
    const double batches = m_job.batchTime.count() > 0 ? time / m_job.batchTime : 0;
    return static_cast<Index>(std::clamp(batches, 0.0, 1e5)) * m_run.outline.batchSize;
}

Index PreviewSampler::room() const {
    return std::max(examplesIn(m_job.slice - (Clock::now() - m_start)),
                    m_ran ? 0 : m_run.outline.batchSize);
}

bool PreviewSampler::hasEnough(Index most) const {
    if (m_job.sampled >= most || !m_job.grid.shape.empty()) {
        return true;
    }
    // A figure over many examples is of one step's weights.
    return m_job.sampled > 0 && !m_choice.paged &&
           (m_job.spent + m_job.batchTime > m_job.patience || m_job.overtaken ||
            valueCount(m_job.values) >= kMostSampledValues);
}

TensorMap PreviewSampler::evaluate(const TensorMap& inputs, const Names& outputs, Index count) {
    const Index batch = m_run.outline.batchSize;
    Reply reply = m_ask({Request::Kind::Evaluate, outputs, inputs, m_job.wantedStep});
    TensorMap values = std::move(reply.tensors);
    const PreviewJob::Time taken = std::chrono::duration<double>(reply.seconds);
    m_job.step = m_job.step.value_or(reply.step);
    m_job.overtaken = m_job.step != reply.step;
    m_job.spent += taken;
    m_job.batchTime = taken / ((count + batch - 1) / batch);
    m_ran = true;
    for (const auto& [name, tensor] : values) {
        if (tensor.shape.empty() || tensor.shape[0] != count) {
            fail({}, "\"{}\" does not have a value for each example", name);
        }
    }
    return values;
}

bool PreviewSampler::sample(Index first, Index most) {
    std::set<std::string> wanted{m_choice.input};
    for (const auto& pair : m_choice.pairs) {
        wanted.insert({pair.prediction, pair.target});
    }
    wanted.erase("");
    // Noise depends on an example's place in the call, so a generator's calls cannot be joined.
    // Its first measures the time, and a larger one takes its place if the slice has room.
    const bool generating = m_choice.kind == PreviewChoice::Kind::Samples;
    most = std::min(most, m_available);
    while (!hasEnough(most)) {
        const Index kept = generating ? 0 : m_job.sampled;
        Index count = std::min(most - kept, room());
        if (m_job.sampled > 0) {
            const Index each = valueCount(m_job.values) / m_job.sampled;
            count = std::min(count, kMostSampledValues / each + 1);
        }
        if (kept + count <= m_job.sampled) {
            return generating;
        }
        const TensorMap parts =
            evaluate(gather(first + kept, count), {wanted.begin(), wanted.end()}, count);
        if (generating) {
            m_job.values.clear();
        } else if (m_job.overtaken && !m_choice.paged) {
            break;
        }
        for (const auto& [name, part] : parts) {
            appendExamples(m_job.values[name], part);
        }
        m_job.sampled = kept + count;
    }
    return true;
}

bool PreviewSampler::predictOnGrid() {
    const std::string& prediction = m_choice.pairs[0].prediction;
    const Index points = m_job.grid.shape[0];
    const Index width = m_job.grid.size() / points;
    for (Index done = m_job.regions.shape.empty() ? 0 : m_job.regions.shape[0]; done < points;) {
        const Index count = std::min(points - done, room());
        if (count == 0) {
            return false;
        }
        TensorMap inputs;
        for (const auto& name : m_choice.fields) {
            inputs[name] = Tensor::zeros(withBatch(count, field(name)->shape));
        }
        std::copy_n(m_job.grid.data() + done * width, count * width, inputs[m_choice.input].data());
        appendExamples(m_job.regions, evaluate(inputs, {prediction}, count).at(prediction));
        done += count;
    }
    return true;
}

void PreviewSampler::restoreUnits(Tensor& values, std::string_view name) const {
    if (const FieldInfo* info = field(name)) {
        thaw::restoreUnits(values, m_run.experiment.data, *info);
    }
}

} // namespace thaw
