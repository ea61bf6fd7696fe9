#include "core/engine/layers/families.h"
#include "core/engine/layers/short_time_transform.h"

#include <cmath>

namespace thaw {

namespace {

using Room = ShortTimeTransform::Room;

/// A layer that goes through the frames of a batch of waveforms.
class SpectralLayer : public Layer {
protected:
    SpectralLayer(const LayerSetup& setup, Signature& signature)
        : m_transform(setup), m_batch(setup.input()[0]) {
        signature.forwardScratch = m_transform.roomSize() * setup.threads();
        signature.backwardScratch = signature.forwardScratch;
        signature.cost = m_transform.cost() * static_cast<double>(m_batch);
    }

    ShortTimeTransform& transform() { return m_transform; }
    Shape framesShape() const { return {m_batch, m_transform.frames(), m_transform.bins()}; }

    template <typename Body>
    void forEachExample(const Pass& pass, const Body& body) {
        m_transform.prepare();
        pass.cpu().splitFreely(m_batch, 1, m_transform.cost(), [&](Part part) {
            body(part.begin, m_transform.room(pass.scratch(), part.number));
        });
    }

    /// Calls body(frame, spectrum, at) for an example's frames, with the frame's places among all
    /// spectra and in an array of the shape `framesShape`.
    template <typename Body>
    void forEachFrame(Index example, const Body& body) const {
        const Index frames = m_transform.frames();
        for (Index frame = 0, row = example * frames; frame < frames; ++frame, ++row) {
            body(frame, row * m_transform.spectrumStep(), row * m_transform.bins());
        }
    }

    void clearSum(const Room& room) const {
        std::fill_n(room.sum, m_transform.paddedLength(), 0.0F);
    }

private:
    ShortTimeTransform m_transform;
    Index m_batch;
};

/// The complex spectra of waveforms: the stage that the two layers below start from.
class Spectra final : public SpectralLayer {
public:
    Spectra(const LayerSetup& setup, Stage& stage) : SpectralLayer(setup, stage.signature) {
        stage.key = fmt::format("spectra {} {}", transform().size(), transform().hop());
        stage.signature.output = {framesShape(), setup.port().batched};
        stage.signature.output.shape.back() = transform().spectrumStep();
    }

    static void runBefore(LayerSetup& setup) {
        Stage& stage = setup.stage.emplace();
        stage.layer = std::make_unique<Spectra>(setup, stage);
    }

    void forward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        forEachExample(pass, [&](Index example, const Room& room) {
            stft.pad(pass.input() + example * stft.length(), room);
            forEachFrame(example, [&](Index frame, Index spectrum, Index /*at*/) {
                stft.analyse(pass.kernels(), room, frame, pass.output() + spectrum);
                stft.clearGap(pass.output() + spectrum);
            });
        });
    }

    void backward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        forEachExample(pass, [&](Index example, const Room& room) {
            clearSum(room);
            forEachFrame(example, [&](Index frame, Index spectrum, Index /*at*/) {
                std::copy_n(pass.outputGradient() + spectrum, 2 * stft.bins(), room.spectrum);
                stft.scaleMirrored(pass.kernels(), room.spectrum, 0.5F);
                stft.synthesise(pass.kernels(), room, frame);
            });
            stft.unpad(room, pass.inputGradient() + example * stft.length());
        });
    }
};

class Spectrogram final : public SpectralLayer {
public:
    explicit Spectrogram(LayerSetup& setup) : SpectralLayer(setup, setup.signature) {
        Spectra::runBefore(setup);
        setup.setOutput(framesShape());
        setup.signature.summary = fmt::format("Spectrogram {}", transform().size());
        setup.signature.readsInputs = true;
    }

    void forward(const Pass& pass) override {
        forEachExample(pass, [&](Index example, const Room& /*room*/) {
            forEachFrame(example, [&](Index /*frame*/, Index spectrum, Index at) {
                pass.kernels().logMagnitude(pass.input() + spectrum, pass.output() + at,
                                            transform().bins());
            });
        });
    }

    void backward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        const Kernels& kernels = pass.kernels();
        forEachExample(pass, [&](Index example, const Room& room) {
            forEachFrame(example, [&](Index /*frame*/, Index spectrum, Index at) {
                const float* x = pass.input() + spectrum;
                kernels.dotPairs(x, x, room.factors, stft.bins());
                for (Index bin = 0; bin < stft.bins(); ++bin) {
                    const float size = std::sqrt(room.factors[bin]);
                    room.factors[bin] =
                        size > 0 ? pass.outputGradient()[at + bin] / (size * (1 + size)) : 0;
                }
                kernels.scalePairs(x, room.factors, pass.inputGradient() + spectrum, stft.bins());
                stft.clearGap(pass.inputGradient() + spectrum);
            });
        });
    }
};

class SpectralMask final : public SpectralLayer {
public:
    explicit SpectralMask(LayerSetup& setup) : SpectralLayer(setup, setup.signature) {
        Spectra::runBefore(setup);
        if (setup.input(1) != framesShape()) {
            fail({}, "for the waveform {} the mask must have the shape {}, found {}",
                 shapeText(setup.input()), shapeText(framesShape()), shapeText(setup.input(1)));
        }
        if (transform().hop() >= transform().size()) {
            fail({},
                 "its \"hop\" must be below its \"window\", or samples between frames are lost");
        }
        setup.setOutput(setup.input());
        setup.signature.readsInputs = true;
    }

    void forward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        const Kernels& kernels = pass.kernels();
        prepareWeights();
        forEachExample(pass, [&](Index example, const Room& room) {
            clearSum(room);
            forEachFrame(example, [&](Index frame, Index spectrum, Index at) {
                kernels.scalePairs(pass.input() + spectrum, pass.input(1) + at, room.spectrum,
                                   stft.bins());
                stft.synthesise(kernels, room, frame);
            });
            kernels.arithmetic(Arithmetic::Multiply, room.sum + stft.margin(), m_weights.data(),
                               pass.output() + example * stft.length(), stft.length());
        });
    }

    void backward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        const Kernels& kernels = pass.kernels();
        float* dSpectra = pass.inputGradient(0);
        float* dMask = pass.inputGradient(1);
        forEachExample(pass, [&](Index example, const Room& room) {
            std::fill_n(room.padded, stft.paddedLength(), 0.0F);
            kernels.arithmetic(Arithmetic::Multiply,
                               pass.outputGradient() + example * stft.length(), m_weights.data(),
                               room.padded + stft.margin(), stft.length());
            forEachFrame(example, [&](Index frame, Index spectrum, Index at) {
                stft.analyse(kernels, room, frame, room.spectrum);
                stft.scaleMirrored(kernels, room.spectrum, 2);
                if (dMask != nullptr) {
                    kernels.dotPairs(room.spectrum, pass.input() + spectrum, dMask + at,
                                     stft.bins());
                }
                if (dSpectra != nullptr) {
                    kernels.scalePairs(room.spectrum, pass.input(1) + at, dSpectra + spectrum,
                                       stft.bins());
                    stft.clearGap(dSpectra + spectrum);
                }
            });
        });
    }

private:
    /// What undoes the overlap of the windows and the inverse's factor, for each sample. A sample
    /// that no frame covers comes out as zero.
    void prepareWeights() {
        if (!m_weights.empty()) {
            return;
        }
        ShortTimeTransform& stft = transform();
        stft.prepare();
        std::vector<double> overlap(stft.paddedLength());
        for (Index frame = 0; frame < stft.frames(); ++frame) {
            for (Index i = 0; i < stft.size(); ++i) {
                overlap[frame * stft.hop() + i] += std::pow(stft.window()[i], 2);
            }
        }
        for (Index i = 0; i < stft.length(); ++i) {
            const double sum = overlap[stft.margin() + i];
            m_weights.push_back(sum > 1e-11 ? static_cast<float>(1 / (sum * stft.size())) : 0);
        }
    }

    Floats m_weights;
};

} // namespace

LayerTypes spectralLayers() {
    const std::vector<Setting> settings{
        {"window", "", "Samples in a frame"},
        {"hop", "window / 4", "Samples from one frame to the next"}};
    return {{"spectrogram", "log(1 + magnitude) of the centred Hann STFT: batch, frames, bins",
             settings, makeLayer<Spectrogram>},
            {"spectral_mask", "A waveform with its STFT multiplied by a mask; inputs in that order",
             settings, makeLayer<SpectralMask>, 2, 2}};
}

} // namespace thaw
