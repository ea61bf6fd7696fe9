#include "ui/panels/preview/preview_measures.h"

#include "ui/kit/theme.h"

#include <QMarginsF>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace thaw {

double siSdrOf(std::span<const float> output, std::span<const float> target) {
    const auto count = static_cast<double>(target.size());
    const double outputMean = std::accumulate(output.begin(), output.end(), 0.0) / count;
    const double targetMean = std::accumulate(target.begin(), target.end(), 0.0) / count;
    double shared = 0;
    double ofOutput = 0;
    double ofTarget = 1e-8;
    for (std::size_t i = 0; i < target.size(); ++i) {
        shared += (output[i] - outputMean) * (target[i] - targetMean);
        ofOutput += (output[i] - outputMean) * (output[i] - outputMean);
        ofTarget += (target[i] - targetMean) * (target[i] - targetMean);
    }
    const double signal = shared * shared / ofTarget;
    return 10 * std::log10((signal + 1e-8) / (std::max(ofOutput - signal, 0.0) + 1e-8));
}

std::pair<double, double> finiteRange(std::span<const float> values) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isfinite(values[i])) {
            low = std::min<double>(low, values[i]);
            high = std::max<double>(high, values[i]);
        }
    }
    return low < high    ? std::pair(low, high)
           : low == high ? std::pair(low - 0.5 - std::abs(low) / 2, high + 0.5 + std::abs(low) / 2)
                         : std::pair(0.0, 1.0);
}

QRectF boundsOf(const std::vector<PointContents::Series>& all, bool square) {
    std::vector<float> across;
    std::vector<float> up;
    for (const auto& series : all) {
        for (const QPointF& point : series.points) {
            across.push_back(static_cast<float>(point.x()));
            (square ? across : up).push_back(static_cast<float>(point.y()));
        }
    }
    const auto [left, right] = finiteRange(across);
    const auto [low, high] = finiteRange(square ? across : up);
    const QRectF tight(left, low, right - left, high - low);
    return tight + QMarginsF(tight.width(), tight.height(), tight.width(), tight.height()) * 0.06;
}

std::vector<PictureContents::Picture> picturesOf(const Tensor& values, const PictureLayout& layout,
                                                 std::pair<double, double> range) {
    std::vector<PictureContents::Picture> pictures;
    const Shape& shape = layout.shape;
    const Index plane = shape[1] * shape[2];
    const Index nextPixel = layout.channelsLast ? shape[0] : 1;
    const Index nextChannel = shape[0] != 3 ? 0 : layout.channelsLast ? 1 : plane;
    const auto level = [&](Index at) {
        const double share = (values.values[at] - range.first) / (range.second - range.first);
        return share > 0 ? qRound(255 * std::min(share, 1.0)) : 0;
    };
    for (Index start = 0; start < values.size(); start += shape[0] * plane) {
        QImage image(static_cast<int>(shape[2]), static_cast<int>(shape[1]), QImage::Format_RGB32);
        auto* pixels = reinterpret_cast<QRgb*>(image.bits());
        for (Index at = start; at < start + plane * nextPixel; at += nextPixel) {
            *pixels++ = qRgb(level(at), level(at + nextChannel), level(at + 2 * nextChannel));
        }
        pictures.push_back({image});
    }
    return pictures;
}

QImage maskImage(Index height, Index width, const std::function<Index(Index pixel)>& classAt) {
    QImage image(static_cast<int>(width), static_cast<int>(height), QImage::Format_ARGB32);
    auto* pixels = reinterpret_cast<QRgb*>(image.bits());
    std::map<Index, QRgb> colors{{-1, qRgba(0, 0, 0, 0)}};
    for (Index pixel = 0; pixel < height * width; ++pixel) {
        const Index label = classAt(pixel);
        if (!colors.contains(label)) {
            colors[label] = lightTheme().series(static_cast<std::size_t>(label)).rgb();
        }
        pixels[pixel] = colors[label];
    }
    return image;
}

} // namespace thaw
