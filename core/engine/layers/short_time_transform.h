#pragma once

#include "core/engine/graph/layer_setup.h"

struct fftwf_plan_s;

namespace thaw {

/// The centred short-time Fourier transform of one waveform with a Hann window, a frame at a time,
/// and the pieces of its inverse and its adjoint. A spectrum is `bins` complex numbers as pairs.
class ShortTimeTransform {
public:
    /// Reads `window` and `hop`. Input 0 is the batch of waveforms.
    explicit ShortTimeTransform(const LayerSetup& setup);
    ~ShortTimeTransform();
    ShortTimeTransform(const ShortTimeTransform&) = delete;
    ShortTimeTransform& operator=(const ShortTimeTransform&) = delete;

    Index size() const { return m_size; }
    Index hop() const { return m_hop; }
    Index length() const { return m_length; }
    Index bins() const { return m_size / 2 + 1; }
    Index frames() const { return (paddedLength() - m_size) / m_hop + 1; }
    Index margin() const { return m_size / 2; }
    Index paddedLength() const { return m_length + 2 * margin(); }
    const Floats& window() const { return m_window; }

    /// Floats from one spectrum to the next, such that each starts on a cache line.
    Index spectrumStep() const;
    /// Of transforming one waveform.
    double cost() const;

    /// One thread's buffers.
    struct Room {
        float* padded = nullptr; ///< A waveform with its margins.
        float* sum = nullptr;    ///< Another.
        float* frame = nullptr;
        float* spectrum = nullptr;
        float* factors = nullptr; ///< One for each bin.
    };

    /// The scratch that each thread needs, and one's share of that of all.
    Index roomSize() const;
    Room room(float* scratch, int part) const;

    /// Call before the functions below.
    void prepare();

    /// Fills `room.padded` with a waveform, mirrored into the margins.
    void pad(const float* waveform, const Room& room) const;

    /// The adjoint of `pad`, from `room.sum`.
    void unpad(const Room& room, float* waveform) const;

    /// The spectrum of a windowed frame of `room.padded`.
    void analyse(const Kernels& kernels, const Room& room, Index frame, float* spectrum) const;

    /// Adds the windowed inverse of `room.spectrum`, times `size`, to a frame of `room.sum`.
    void synthesise(const Kernels& kernels, const Room& room, Index frame) const;

    /// Multiplies the bins that have a mirror image: all but 0 and the Nyquist one.
    void scaleMirrored(const Kernels& kernels, float* spectrum, float factor) const;

    /// Zeroes what lies between a spectrum's last bin and the next spectrum.
    void clearGap(float* spectrum) const;

private:
    Index m_size;
    Index m_hop;
    Index m_length;
    Floats m_window;
    fftwf_plan_s* m_forward = nullptr;
    fftwf_plan_s* m_inverse = nullptr;
};

} // namespace thaw
