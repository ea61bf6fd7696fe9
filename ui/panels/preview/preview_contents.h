#pragma once

#include "core/base/names.h"

#include <QImage>
#include <QPointF>
#include <QRectF>
#include <QString>

#include <optional>
#include <variant>
#include <vector>

namespace thaw {

struct SoundContents {
    struct Track {
        enum class Kind { Mixture, Target, Output };

        Kind kind = Kind::Mixture;
        std::string name;
        int source = 0;
        std::vector<float> samples;
        std::optional<double> siSdr; ///< Of an output, in dB.
    };

    std::vector<Track> tracks;
    int sampleRate = 0;
};

struct PictureContents {
    struct Picture {
        QImage image;
        QString caption;
        QString tip;
        bool wrong = false;
    };

    /// Shown one above the other, each with an equal share of the room.
    struct Gallery {
        QString title;
        std::vector<Picture> pictures;
    };

    std::vector<Gallery> galleries;
};

struct ConfusionContents {
    Names classes;
    std::vector<int> counts; ///< A row for each true class, a column for each predicted one.
};

struct PointContents {
    struct Series {
        QString name;
        std::vector<QPointF> points;
        bool line = false;
    };

    /// The predicted class and its probability on a square grid over `bounds`, top row first.
    struct Regions {
        int side = 0;
        std::vector<int> classes;
        std::vector<float> confidence;
    };

    QString across;
    QString up;
    QRectF bounds;
    std::vector<Series> series;
    Regions regions;
    bool diagonal = false;
    bool sameUnits = false; ///< A circle should look like one.
};

/// What a preview shows, by value and free of the theme's colours.
struct PreviewContents {
    QString summary;
    std::variant<std::monostate, SoundContents, PictureContents, ConfusionContents, PointContents>
        body;
};

} // namespace thaw
