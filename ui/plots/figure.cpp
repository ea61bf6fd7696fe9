#include "ui/plots/figure.h"

#include "core/base/files.h"
#include "core/base/memory.h"
#include "core/formats/file_names.h"
#include "ui/plots/chart.h"

#include <QBuffer>
#include <QPainter>
#include <QPdfWriter>
#include <QRegularExpression>
#include <QSvgGenerator>

namespace thaw {

namespace {

constexpr int kFigureDpi = 96;
constexpr double kInchMm = 25.4;
constexpr double kSmallFigureMm = 110; // A narrower one is meant for a column.
constexpr int kMostImageSide = 30000;  // Qt draws on nothing larger.

int figurePixels(double mm) {
    return qRound(mm / kInchMm * kFigureDpi);
}

/// `scale` is the number of the device's units to one of the figure's.
void playFigure(const Figure& figure, QPaintDevice& device, double scale) {
    // Playing moves the position in a buffer that plain copies share.
    QPicture picture;
    picture.setData(figure.picture.data(), figure.picture.size());
    QPainter painter(&device);
    // A picture scales itself to the device's resolution, which is undone here.
    painter.scale(scale * picture.logicalDpiX() / device.logicalDpiX(),
                  scale * picture.logicalDpiY() / device.logicalDpiY());
    picture.play(&painter);
}

QByteArray pngBytes(const Figure& figure, int dpi, const Place& place) {
    const QSizeF size = QSizeF(figure.size) * dpi / kFigureDpi;
    if (std::max(size.width(), size.height()) > kMostImageSide) {
        fail(place, "would have {:.0f} by {:.0f} pixels, and the limit is {} a side", size.width(),
             size.height(), kMostImageSide);
    }
    requireMemory(5 * size.width() * size.height(), place, "the image");
    QBuffer buffer;
    if (!figureImage(figure, dpi).save(&buffer, "PNG")) {
        fail(place, "could not be encoded as PNG");
    }
    return buffer.data();
}

QByteArray svgBytes(const Figure& figure) {
    QBuffer buffer;
    QSvgGenerator svg;
    svg.setOutputDevice(&buffer);
    svg.setResolution(kFigureDpi);
    svg.setSize(figure.size);
    svg.setViewBox(QRect({}, figure.size));
    svg.setTitle(figure.title);
    svg.setDescription("Drawn by Thaw");
    playFigure(figure, svg, 1);
    // Text stays text, so it needs fonts to fall back on. Quotes in it have been escaped.
    static const QRegularExpression kFamily("font-family=\"([^\"]*)\"");
    return QString::fromUtf8(buffer.data())
        .replace(kFamily, R"(font-family="\1, Helvetica, Arial, sans-serif")")
        .toUtf8();
}

QByteArray pdfBytes(const Figure& figure) {
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    QPdfWriter pdf(&buffer);
    pdf.setTitle(figure.title);
    pdf.setCreator("Thaw");
    pdf.setResolution(kFigureDpi);
    pdf.setPageSize(
        QPageSize(QSizeF(figure.size) / kFigureDpi, QPageSize::Inch, {}, QPageSize::ExactMatch));
    pdf.setPageMargins({});
    playFigure(figure, pdf, 1);
    return buffer.data();
}

} // namespace

PlotSettings settingsForFigure(PlotSettings settings, double widthMm) {
    settings.pixels = figurePixels(widthMm) * 8 / 10;
    return settings;
}

double millimetres(int figurePixels) {
    return figurePixels * kInchMm / kFigureDpi;
}

Figure drawFigure(const Scene& scene, double widthMm, double heightMm) {
    auto printed = std::make_shared<Scene>(scene);
    // A plot whose curves are all hidden has nothing to print.
    const auto blank = [](const Plot& plot) {
        return plot.curves.empty() && !plot.heat && plot.kind != FigurePlots::Timeline;
    };
    if (!std::ranges::all_of(printed->plots, blank)) {
        std::erase_if(printed->plots, blank);
    }
    QStringList titles;
    for (Plot& plot : printed->plots) {
        std::erase_if(plot.legend, [](const LegendEntry& entry) { return !entry.shown; });
        titles << plot.title;
    }
    if (printed->plots.size() == 1 && !scene.title.isEmpty()) {
        printed->plots[0].title = std::exchange(printed->title, {});
    }
    const int width = figurePixels(widthMm);
    const ChartLook look = paperLook(widthMm < kSmallFigureMm);
    const QSize size(width, heightMm > 0 ? figurePixels(heightMm)
                                         : layOutChart(*printed, look, {width, 0}).size.height());
    return {size, Chart::record(std::move(printed), look, size),
            scene.title.isEmpty() ? titles.join("; ") : scene.title};
}

QImage figureImage(const Figure& figure, double dpi) {
    const double scale = dpi / kFigureDpi;
    QImage image((QSizeF(figure.size) * scale).toSize(), QImage::Format_RGB32);
    image.fill(Qt::white);
    playFigure(figure, image, scale);
    image.setDotsPerMeterX(qRound(dpi / kInchMm * 1000));
    image.setDotsPerMeterY(image.dotsPerMeterX());
    return image;
}

void checkFigureEnding(const std::filesystem::path& file) {
    if (const std::string ending = endingOf(file);
        ending != ".png" && ending != ".svg" && ending != ".pdf") {
        fail({file.string()}, "a figure must end in .png, .svg or .pdf");
    }
}

void saveFigure(const Figure& figure, const std::filesystem::path& file, int dpi) {
    checkFigureEnding(file);
    const std::string ending = endingOf(file);
    const QByteArray bytes = ending == ".png"
                                 ? pngBytes(figure, dpi, {file.string()})
                                 : (ending == ".svg" ? svgBytes(figure) : pdfBytes(figure));
    writeFile(file, {bytes.data(), static_cast<std::size_t>(bytes.size())});
}

} // namespace thaw
