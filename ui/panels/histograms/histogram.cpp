#include "ui/panels/histograms/histogram.h"

#include "core/data/data.h"

#include <algorithm>
#include <cmath>

namespace thaw {

namespace {

constexpr std::size_t kMostHistogramRows = 8;

} // namespace

Histogram histogramOf(const std::vector<Tensor>& tensors) {
    Histogram histogram{.low = HUGE_VAL, .high = -HUGE_VAL};
    double sum = 0;
    for (const Tensor& tensor : tensors) {
        for (const double value : tensor.values) {
            if (!std::isfinite(value)) {
                ++histogram.notFinite;
                continue;
            }
            ++histogram.count;
            histogram.zeros += value == 0 ? 1 : 0;
            histogram.low = std::min(histogram.low, value);
            histogram.high = std::max(histogram.high, value);
            sum += value;
        }
    }
    if (histogram.count == 0) {
        return {.notFinite = histogram.notFinite};
    }
    histogram.mean = sum / static_cast<double>(histogram.count);
    if (histogram.low == histogram.high) {
        const double half = histogram.low == 0 ? 1 : std::abs(histogram.low);
        histogram.low -= half;
        histogram.high += half;
    } else if (histogram.low < 0 && histogram.high > 0) {
        histogram.high = std::max(histogram.high, -histogram.low);
        histogram.low = -histogram.high;
    }
    histogram.bins.resize(Histogram::kBins);
    const double perUnit = Histogram::kBins / (histogram.high - histogram.low);
    double squares = 0;
    for (const Tensor& tensor : tensors) {
        for (const double value : tensor.values) {
            if (std::isfinite(value)) {
                const auto bin = static_cast<int>((value - histogram.low) * perUnit);
                ++histogram.bins[std::min(bin, Histogram::kBins - 1)];
                squares += (value - histogram.mean) * (value - histogram.mean);
            }
        }
    }
    histogram.deviation = std::sqrt(squares / static_cast<double>(histogram.count));
    return histogram;
}

std::vector<HistogramRow> histogramRows(const Outline& outline, const Asker& ask,
                                        const std::string& name,
                                        const std::vector<bool>& training) {
    std::vector<const Outline::Slot*> selected;
    for (const auto& layer : outline.layers) {
        for (const auto& slot : layer.bindings) {
            if (selects(name, slot.name) &&
                std::ranges::count(selected, slot.variable, &Outline::Slot::variable) == 0) {
                selected.push_back(&slot);
            }
        }
    }
    if (selected.empty()) {
        return {};
    }
    TensorMap weights = ask({Request::Kind::Weights, name}).tensors;
    TensorMap gradients = ask({Request::Kind::Gradients, name}).tensors;
    const auto take = [&](TensorMap& tensors, std::span<const Outline::Slot* const> some) {
        std::vector<Tensor> found;
        for (const Outline::Slot* slot : some) {
            auto entry = tensors.find(slot->name);
            if (entry == tensors.end()) {
                entry = tensors.find(outline.variables[slot->variable].name);
            }
            if (entry != tensors.end()) {
                found.push_back(std::move(entry->second));
            }
        }
        return histogramOf(found);
    };
    std::vector<HistogramRow> rows;
    const std::size_t together = selected.size() > kMostHistogramRows ? selected.size() : 1;
    for (std::size_t first = 0; first < selected.size(); first += together) {
        const auto some = std::span(selected).subspan(first, together);
        const std::string& own = some[0]->name;
        rows.push_back({together > 1 ? fmt::format("all {} variables", together)
                        : own.size() > name.size() && name != "*" ? own.substr(name.size() + 1)
                                                                  : own,
                        take(weights, some), take(gradients, some),
                        std::ranges::none_of(some, [&](const Outline::Slot* slot) {
                            return training[slot->variable];
                        })});
    }
    return rows;
}

} // namespace thaw
