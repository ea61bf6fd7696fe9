#pragma once

#include "core/engine/layers/window.h"

namespace thaw {

/// For each output pixel of a pool, the input pixels under its window. Channels come last.
class PoolTable {
public:
    PoolTable(const Window& window, Index images, Index channels, bool countsPadding)
        : m_window(window), m_images(images), m_channels(channels), m_countsPadding(countsPadding) {
    }

    /// Floats in the output for the whole batch.
    Index outputSize() const { return m_images * m_window.outputs() * m_channels; }

    /// Calls body(windows, in, out) with the places of each image in the input and the output.
    template <typename Body>
    void forEachImage(Cpu& cpu, const Body& body) {
        const PixelWindows windows = listed();
        cpu.splitFreely(m_images, 1 + kLeastPiece / (windows.inputs * m_channels),
                        kTouchCost * std::ssize(m_pixels) * m_channels, [&](Part part) {
                            for (Index image = part.begin; image < part.end; ++image) {
                                body(windows, image * windows.inputs * m_channels,
                                     image * windows.outputs * m_channels);
                            }
                        });
    }

private:
    static constexpr Index kLeastPiece = 16384; ///< Floats that a thread takes on at a time.

    PixelWindows listed();
    void listWindows();

    Window m_window;
    Index m_images;
    Index m_channels;
    bool m_countsPadding;
    bool m_tiled = false;
    std::vector<Offset> m_starts;
    std::vector<Offset> m_pixels;
    std::vector<float> m_factors;
};

/// The maximum or the mean of each window.
class Pool final : public Layer {
public:
    Pool(LayerSetup& setup, const Window& window, bool maximum);

    bool takesMaximum() const { return m_maximum; }
    const PoolTable& table() const { return m_table; }

    void forward(const Pass& pass) override;
    void backward(const Pass& pass) override;

private:
    PoolTable m_table;
    bool m_maximum;
};

/// It is a mean along one axis, and lies with those.
std::unique_ptr<Layer> makeGlobalAverage(LayerSetup& setup);

} // namespace thaw
