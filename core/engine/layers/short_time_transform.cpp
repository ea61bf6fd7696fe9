#include "core/engine/layers/short_time_transform.h"

#include <fftw3.h>

#include <cmath>
#include <mutex>
#include <numbers>

namespace thaw {

namespace {

/// FFTW's planner is not safe for threads; its plans are.
std::mutex& fftwPlannerLock() {
    static std::mutex lock;
    return lock;
}

Index wholeLines(Index floats) {
    return roundUp(floats, kLineFloats);
}

fftwf_complex* asComplex(float* pairs) {
    return reinterpret_cast<fftwf_complex*>(pairs);
}

} // namespace

ShortTimeTransform::ShortTimeTransform(const LayerSetup& setup)
    : m_size(setup.count("window", 2)),
      m_hop(setup.has("hop") ? setup.count("hop") : std::max<Index>(m_size / 4, 1)),
      m_length(setup.inputWithAxes(2, 2, "batch, samples")[1]) {
    if (margin() >= m_length) {
        fail({}, "a window of {} needs more than {} samples, but the input has the shape {}",
             m_size, margin(), shapeText(setup.input()));
    }
}

ShortTimeTransform::~ShortTimeTransform() {
    if (m_forward != nullptr) {
        const std::scoped_lock lock(fftwPlannerLock());
        fftwf_destroy_plan(m_forward);
        fftwf_destroy_plan(m_inverse);
    }
}

Index ShortTimeTransform::spectrumStep() const {
    return wholeLines(2 * bins());
}

double ShortTimeTransform::cost() const {
    return kTouchCost * static_cast<double>(frames() * m_size) * std::log2(m_size);
}

Index ShortTimeTransform::roomSize() const {
    return 2 * wholeLines(paddedLength()) + wholeLines(m_size) + 2 * spectrumStep();
}

ShortTimeTransform::Room ShortTimeTransform::room(float* scratch, int part) const {
    Room room{.padded = scratch + part * roomSize()};
    room.sum = room.padded + wholeLines(paddedLength());
    room.frame = room.sum + wholeLines(paddedLength());
    room.spectrum = room.frame + wholeLines(m_size);
    room.factors = room.spectrum + spectrumStep();
    return room;
}

void ShortTimeTransform::prepare() {
    if (m_forward != nullptr) {
        return;
    }
    for (Index i = 0; i < m_size; ++i) {
        const double turn = static_cast<double>(i) / static_cast<double>(m_size);
        m_window.push_back(static_cast<float>((1 - std::cos(2 * std::numbers::pi * turn)) / 2));
    }
    Floats frame(m_size);
    Floats spectrum(2 * bins());
    // An estimated plan is the same at every start; a measured one would change a run's bits.
    const std::scoped_lock lock(fftwPlannerLock());
    const int size = static_cast<int>(m_size);
    m_forward = fftwf_plan_dft_r2c_1d(size, frame.data(), asComplex(spectrum.data()),
                                      FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    m_inverse =
        fftwf_plan_dft_c2r_1d(size, asComplex(spectrum.data()), frame.data(), FFTW_ESTIMATE);
}

void ShortTimeTransform::pad(const float* waveform, const Room& room) const {
    float* centre = room.padded + margin();
    std::copy_n(waveform, m_length, centre);
    for (Index i = 1; i <= margin(); ++i) {
        centre[-i] = waveform[i];
        centre[m_length - 1 + i] = waveform[m_length - 1 - i];
    }
}

void ShortTimeTransform::unpad(const Room& room, float* waveform) const {
    const float* centre = room.sum + margin();
    std::copy_n(centre, m_length, waveform);
    for (Index i = 1; i <= margin(); ++i) {
        waveform[i] += centre[-i];
        waveform[m_length - 1 - i] += centre[m_length - 1 + i];
    }
}

void ShortTimeTransform::analyse(const Kernels& kernels, const Room& room, Index frame,
                                 float* spectrum) const {
    kernels.arithmetic(Arithmetic::Multiply, room.padded + frame * m_hop, m_window.data(),
                       room.frame, m_size);
    fftwf_execute_dft_r2c(m_forward, room.frame, asComplex(spectrum));
}

void ShortTimeTransform::synthesise(const Kernels& kernels, const Room& room, Index frame) const {
    fftwf_execute_dft_c2r(m_inverse, asComplex(room.spectrum), room.frame);
    kernels.addProducts(room.frame, m_window.data(), room.sum + frame * m_hop, m_size);
}

void ShortTimeTransform::scaleMirrored(const Kernels& kernels, float* spectrum,
                                       float factor) const {
    kernels.pointwise({Pointwise::Kind::Affine, factor}, spectrum + 2, spectrum + 2,
                      (m_size - 1) / 2 * 2);
}

void ShortTimeTransform::clearGap(float* spectrum) const {
    std::fill(spectrum + 2 * bins(), spectrum + spectrumStep(), 0.0F);
}

} // namespace thaw
