// ONNX has no inverse STFT, and few runtimes have its STFT. Both are convolutions with sinusoids.
#include "core/base/memory.h"
#include "core/engine/layers/short_time_transform.h"
#include "core/onnx/layer_exports.h"

#include <cmath>
#include <numbers>

namespace thaw::exporter {
namespace {

double hannAt(Index place, Index size) {
    return (1 - std::cos(2 * std::numbers::pi * double(place) / double(size))) / 2;
}

/// For each bin, the real and the imaginary kernel. The inverse counts the mirrored bins twice.
Tensor sinusoids(const ShortTimeTransform& stft, bool inverse) {
    const Index size = stft.size();
    requireMemory(32.0 * double(stft.bins()) * double(size), {}, "the kernels of its window");
    Tensor kernels{{2 * stft.bins(), 1, size}, {}};
    for (Index row = 0; row < 2 * stft.bins(); ++row) {
        const Index bin = row / 2;
        const double factor = inverse && bin > 0 && 2 * bin < size ? 2 : 1;
        for (Index i = 0; i < size; ++i) {
            const double angle = 2 * std::numbers::pi * double(bin * i % size) / double(size);
            const double wave = row % 2 == 0 ? std::cos(angle) : -std::sin(angle);
            kernels.values.push_back(static_cast<float>(factor * wave * hannAt(i, size)));
        }
    }
    return kernels;
}

/// [batch, bins, 2, frames].
std::string spectraOf(const Site& s, const ShortTimeTransform& stft) {
    ExportGraph& g = s.graph;
    const std::string padded = g.add(
        "Pad", {g.unsqueezed(s.x(), {1}), g.integers({0, 0, stft.margin(), 0, 0, stft.margin()})},
        {{"mode", "reflect"}});
    return g.reshaped(g.add("Conv", {padded, g.constant(sinusoids(stft, false))},
                            {{"strides", Shape{stft.hop()}}}),
                      {0, stft.bins(), 2, stft.frames()});
}

std::string exportSpectrogram(const Site& s) {
    ExportGraph& g = s.graph;
    const std::string size = g.add("ReduceL2", {spectraOf(s, ShortTimeTransform(s.setup))},
                                   {{"axes", Shape{2}}, {"keepdims", 0}});
    return g.transposed(g.add("Log", {g.add("Add", {size, g.scalar(1)})}), {0, 2, 1});
}

std::string exportSpectralMask(const Site& s) {
    ExportGraph& g = s.graph;
    const ShortTimeTransform stft(s.setup);
    const std::string mask = g.unsqueezed(g.transposed(s.inputs[1], {0, 2, 1}), {2});
    const std::string masked =
        g.reshaped(g.add("Mul", {spectraOf(s, stft), mask}), {0, 2 * stft.bins(), stft.frames()});
    const Index covered = (stft.frames() - 1) * stft.hop() + stft.size();
    const std::string sum = g.add(
        "ConvTranspose", {masked, g.constant(sinusoids(stft, true))},
        {{"strides", Shape{stft.hop()}}, {"output_padding", Shape{stft.paddedLength() - covered}}});
    std::vector<double> overlap(stft.paddedLength());
    for (Index frame = 0; frame < stft.frames(); ++frame) {
        for (Index i = 0; i < stft.size(); ++i) {
            overlap[frame * stft.hop() + i] += std::pow(hannAt(i, stft.size()), 2);
        }
    }
    Tensor shares{{stft.length()}, {}};
    for (Index i = 0; i < stft.length(); ++i) {
        const double total = overlap[stft.margin() + i];
        shares.values.push_back(
            total > 1e-11 ? static_cast<float>(1 / (total * double(stft.size()))) : 0);
    }
    const std::string centre = g.sliced(sum, 2, stft.margin(), stft.margin() + stft.length());
    return g.add("Mul", {g.reshaped(centre, s.output()), g.constant(std::move(shares))});
}

} // namespace

void addSpectralExports(LayerExports& to) {
    to["spectrogram"] = exportSpectrogram;
    to["spectral_mask"] = exportSpectralMask;
}

} // namespace thaw::exporter
