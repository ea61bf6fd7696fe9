#include "core/layers/families.h"
#include "core/layers/short_time_transform.h"

#include <cmath>

namespace thaw {

namespace {

using Room = ShortTimeTransform::Room;

/// What both layers share. They keep the input's spectra if a backward pass follows.
class SpectralLayer : public Layer {
protected:
    SpectralLayer(LayerSetup& setup, double transforms)
        : m_transform(setup), m_batch(setup.input()[0]),
          m_costOfEach(transforms * m_transform.cost()) {
        Signature& signature = setup.signature;
        signature.keptForBackward =
            elementCount({m_batch, m_transform.frames(), m_transform.spectrumStep()});

        signature.forwardScratch = m_transform.roomSize() * setup.threads();
        signature.backwardScratch = signature.forwardScratch;
        signature.cost = m_costOfEach * static_cast<double>(m_batch);
    }

    ShortTimeTransform& transform() { return m_transform; }
    Shape framesShape() const { return {m_batch, m_transform.frames(), m_transform.bins()}; }

    template <typename Body>
    void forEachExample(const Pass& pass, const Body& body) {
        m_transform.prepare();
        pass.engine().split(m_batch, m_costOfEach, [&](Part part) {
            const Room room = m_transform.room(pass.scratch(), part.number);
            for (Index example = part.begin; example < part.end; ++example) {
                body(example, room);
            }
        });
    }

    /// Calls body(frame, spectrum, at) for an example's frames. `at` is the frame's place in an
    /// array of the shape `framesShape`.
    template <typename Body>
    void forEachFrame(const Pass& pass, Index example, const Room& room, const Body& body) const {
        const Index frames = m_transform.frames();
        for (Index frame = 0, row = example * frames; frame < frames; ++frame, ++row) {
            body(frame,
                 pass.goesBack ? pass.kept() + row * m_transform.spectrumStep() : room.spectrum,
                 row * m_transform.bins());
        }
    }

    void clearSum(const Room& room) const {
        std::fill_n(room.sum, m_transform.paddedLength(), 0.0F);
    }

private:
    ShortTimeTransform m_transform;
    Index m_batch;
    double m_costOfEach;
};

class Spectrogram final : public SpectralLayer {
public:
    explicit Spectrogram(LayerSetup& setup) : SpectralLayer(setup, 1) {
        setup.setOutput(framesShape());
        setup.signature.summary = fmt::format("Spectrogram {}", transform().size());
    }

    void forward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        forEachExample(pass, [&](Index example, const Room& room) {
            stft.pad(pass.input() + example * stft.length(), room);
            forEachFrame(pass, example, room, [&](Index frame, float* spectrum, Index at) {
                stft.analyse(pass.kernels(), room, frame, spectrum);
                pass.kernels().logMagnitude(spectrum, pass.output() + at, stft.bins());
            });
        });
    }

    void backward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        const Kernels& kernels = pass.kernels();
        forEachExample(pass, [&](Index example, const Room& room) {
            clearSum(room);
            forEachFrame(pass, example, room, [&](Index frame, const float* spectrum, Index at) {
                kernels.dotPairs(spectrum, spectrum, room.factors, stft.bins());
                for (Index bin = 0; bin < stft.bins(); ++bin) {
                    const float size = std::sqrt(room.factors[bin]);
                    room.factors[bin] =
                        size > 0 ? pass.outputGradient()[at + bin] / (size * (1 + size)) : 0;
                }
                stft.scaleMirrored(kernels, room.factors, 0.5F);
                kernels.scalePairs(spectrum, room.factors, room.spectrum, stft.bins());
                stft.synthesise(kernels, room, frame);
            });
            stft.unpad(room, pass.inputGradient() + example * stft.length());
        });
    }
};

class SpectralMask final : public SpectralLayer {
public:
    explicit SpectralMask(LayerSetup& setup) : SpectralLayer(setup, 2) {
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
            stft.pad(pass.input() + example * stft.length(), room);
            clearSum(room);
            forEachFrame(pass, example, room, [&](Index frame, float* spectrum, Index at) {
                stft.analyse(kernels, room, frame, spectrum);
                kernels.scalePairs(spectrum, pass.input(1) + at, room.spectrum, stft.bins());
                stft.synthesise(kernels, room, frame);
            });
            kernels.arithmetic(Arithmetic::Multiply, room.sum + stft.margin(), m_weights.data(),
                               pass.output() + example * stft.length(), stft.length());
        });
    }

    void backward(const Pass& pass) override {
        const ShortTimeTransform& stft = transform();
        const Kernels& kernels = pass.kernels();
        float* dWaveform = pass.inputGradient(0);
        float* dMask = pass.inputGradient(1);
        forEachExample(pass, [&](Index example, const Room& room) {
            std::fill_n(room.padded, stft.paddedLength(), 0.0F);
            kernels.arithmetic(Arithmetic::Multiply,
                               pass.outputGradient() + example * stft.length(), m_weights.data(),
                               room.padded + stft.margin(), stft.length());
            clearSum(room);
            forEachFrame(pass, example, room, [&](Index frame, const float* spectrum, Index at) {
                stft.analyse(kernels, room, frame, room.spectrum);
                if (dMask != nullptr) {
                    kernels.dotPairs(room.spectrum, spectrum, dMask + at, stft.bins());
                    stft.scaleMirrored(kernels, dMask + at, 2);
                }
                if (dWaveform != nullptr) {
                    kernels.scalePairs(room.spectrum, pass.input(1) + at, room.spectrum,
                                       stft.bins());
                    stft.synthesise(kernels, room, frame);
                }
            });
            if (dWaveform != nullptr) {
                stft.unpad(room, dWaveform + example * stft.length());
            }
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
