#include "ui/plots/chart.h"

#include "ui/plots/bands.h"
#include "ui/plots/chart_graphs.h"
#include "ui/plots/lane_painting.h"
#include "ui/plots/thread_time.h"

namespace thaw {

namespace {

constexpr std::size_t kMostBoldCurves = 24;
constexpr std::size_t kMostBands = 16; // Of means, beside those of raw values.

/// Lets a function paint on one of the plot's layers.
class PaintedLayer : public QCPLayerable {
public:
    PaintedLayer(QCustomPlot* plot, const QString& layerName, std::function<void(QPainter&)> paint)
        : QCPLayerable(plot, layerName), m_paint(std::move(paint)) {}

protected:
    void applyDefaultAntialiasingHint(QCPPainter*) const override {}
    void draw(QCPPainter* painter) override { m_paint(*painter); }

private:
    std::function<void(QPainter&)> m_paint;
};

void setUpAxis(QCPAxis* target, const Axis& axis, const ChartLook& look, bool labelled) {
    target->setScaleType(QCPAxis::stLinear);
    target->setRange(axis.low, axis.high);
    target->setScaleType(axis.log ? QCPAxis::stLogarithmic : QCPAxis::stLinear);
    target->ticker().staticCast<QCPAxisTickerText>()->setTicks(axis.ticks);
    target->setVisible(labelled);
    target->setTickLabelFont(look.font);
    target->setTickLabelPadding(4 + look.padding);
    target->setTickLabelColor(look.colors.muted);
    target->grid()->setAntialiased(look.paper);
    target->grid()->setPen(QPen(look.colors.grid, look.paper ? 0.7 : 1));
}

} // namespace

class Chart::Canvas : public QCustomPlot {
public:
    explicit Canvas(QWidget* parent) : QCustomPlot(parent) {
        setAttribute(Qt::WA_TransparentForMouseEvents);
        setFocusPolicy(Qt::NoFocus);
        setAutoAddPlottableToLegend(false);
        setPlottingHints(QCP::phNone);
        layer("overlay")->setMode(QCPLayer::lmLogical);
        addLayer("lanes", layer("main"), limBelow);
        addLayer("raw", layer("main"), limBelow);
        addLayer("below", layer("main"), limBelow);
        plotLayout()->clear();
        new PaintedLayer(this, "lanes", [this](QPainter& to) { paintLanes(to, frame()); });
        new PaintedLayer(this, "raw", [this](QPainter& to) {
            for (std::size_t plot = 0; plot < m_bands.size(); ++plot) {
                paintBands(to, frame(), plot, m_bands.at(plot));
            }
        });
        new PaintedLayer(this, "below", [this](QPainter& to) { paintBelowCurves(to, frame()); });
        new PaintedLayer(this, "legend", [this](QPainter& to) { paintAboveCurves(to, frame()); });
    }

    ChartFrame frame() const { return {*scene, placed, look}; }

    void arrange(QSize size) {
        placed = layOutChart(*scene, look, size);
        setBackground(look.colors.card);
        m_used = {};
        m_bands.assign(scene->plots.size(), {});
        while (m_rects.size() < scene->plots.size()) {
            addRect();
        }
        for (std::size_t index = 0; index < m_rects.size(); ++index) {
            QCPAxisRect* rect = m_rects[index];
            rect->setVisible(index < scene->plots.size());
            if (!rect->visible()) {
                continue;
            }
            const PlotLayout& plot = placed.plots[index];
            rect->setOuterRect(plot.area);
            setUpAxis(rect->axis(QCPAxis::atBottom), placed.steps, look,
                      plot.area.bottom() == placed.span.bottom());
            setUpAxis(rect->axis(QCPAxis::atLeft), scene->plots[index].heat ? Axis() : plot.axis,
                      look, true);
            rect->update(QCPLayoutElement::upPreparation);
            // Rings lie on lines, and the open run on those that are overlaid.
            const std::vector<Curve>& curves = scene->plots[index].curves;
            for (const Stroke::Kind kind : {Stroke::Kind::Line, Stroke::Kind::Rings}) {
                for (const bool overlaid : {true, false}) {
                    for (const Curve& curve : curves) {
                        if (!curve.samples.empty() && curve.stroke.kind == kind &&
                            (curve.run > 0) == overlaid) {
                            addCurve(index, curve);
                        }
                    }
                }
            }
        }
        arrangeHeat();
        for (std::size_t pool = 0; pool < m_graphs.size(); ++pool) {
            for (std::size_t index = m_used.at(pool); index < m_graphs.at(pool).size(); ++index) {
                m_graphs.at(pool)[index]->setVisible(false);
            }
        }
    }

    void redraw(QSize size) {
        const auto start = threadTime();
        setBufferDevicePixelRatio(devicePixelRatioF());
        resize(size);
        setViewport(rect());
        arrange(size);
        replot(rpQueuedRefresh);
        drawingCost = threadTime() - start;
    }

    std::shared_ptr<const Scene> scene = std::make_shared<Scene>();
    ChartLook look;
    ChartLayout placed;
    QString emphasis;
    std::optional<Crosshair> crosshair;
    std::optional<StepRange> selection;
    std::chrono::nanoseconds drawingCost{};
    std::chrono::nanoseconds paintingCost{};

protected:
    // `redraw` has drawn for the new size already.
    void resizeEvent(QResizeEvent*) override {}

    void paintEvent(QPaintEvent* event) override {
        if (!qFuzzyCompare(bufferDevicePixelRatio(), devicePixelRatioF())) {
            redraw(size());
        }
        const auto start = threadTime();
        QCustomPlot::paintEvent(event);
        QPainter painter(this);
        if (selection) {
            QColor tint = look.colors.accent;
            tint.setAlpha(40);
            painter.fillRect(QRectF(QPointF(placed.xOf(selection->from), placed.span.top()),
                                    QPointF(placed.xOf(selection->to), placed.span.bottom())),
                             tint);
        } else if (crosshair) {
            paintCrosshair(painter, frame(), *crosshair);
        }
        paintingCost = threadTime() - start;
    }

private:
    void addRect() {
        auto* rect = m_rects.emplace_back(new QCPAxisRect(this));
        rect->setAutoMargins(QCP::msNone);
        rect->setMargins({});
        for (QCPAxis* axis : rect->axes()) {
            axis->setTicker(QSharedPointer<QCPAxisTickerText>::create());
            axis->setBasePen(Qt::NoPen);
            axis->setTickPen(Qt::NoPen);
            axis->setSubTicks(false);
            axis->setLayer("axes");
            axis->setVisible(false);
            axis->grid()->setLayer("grid");
            axis->grid()->setZeroLinePen(Qt::NoPen);
            axis->grid()->setVisible(axis->axisType() == QCPAxis::atLeft);
        }
    }

    void arrangeHeat() {
        if (m_heat != nullptr) {
            m_heat->setVisible(scene->hasHeat());
        }
        if (!scene->hasHeat()) {
            return;
        }
        const QCPAxisRect* rect = m_rects.at(scene->plots.size() - 1);
        if (m_heat == nullptr) {
            m_heat = new QCPColorMap(rect->axis(QCPAxis::atBottom), rect->axis(QCPAxis::atLeft));
            m_heat->setLayer("raw");
            m_heat->setInterpolate(false);
            m_heat->setAntialiased(false);
        }
        m_heat->setKeyAxis(rect->axis(QCPAxis::atBottom));
        m_heat->setValueAxis(rect->axis(QCPAxis::atLeft));
        QCPColorGradient shades;
        shades.setNanHandling(QCPColorGradient::nhTransparent);
        for (int stop = 0; stop <= 32; ++stop) {
            shades.setColorStopAt(stop / 32.0, heatColor(stop / 32.0, look.colors));
        }
        m_heat->setGradient(shades);
        const Axis& axis = placed.plots.back().axis;
        m_heat->setDataRange(axis.log ? QCPRange(std::log(axis.low), std::log(axis.high))
                                      : QCPRange(0, 1));
        const auto rows = static_cast<int>(scene->lanes.size());
        const auto cells = static_cast<int>(scene->lanes[0].cells.size());
        // Ranges run between the middles of the outer cells, and an axis begins on its last pixel.
        const double half = scene->cellSteps.span() / cells / 2;
        const double pixel = 1.0 / std::max(rect->height(), 1);
        QCPColorMapData& map = *m_heat->data();
        map.setSize(cells, rows);
        map.setRange({scene->cellSteps.from + half, scene->cellSteps.to - half},
                     {0.5 / rows - pixel, 1 - 0.5 / rows - pixel});
        for (int row = 0; row < rows; ++row) {
            for (int cell = 0;
                 const float value : scene->lanes[static_cast<std::size_t>(row)].cells) {
                map.setCell(cell++, rows - 1 - row, value);
            }
        }
    }

    /// A blank graph. They are kept from frame to frame, in a pool for each layer.
    HairlineGraph* takeGraph(std::size_t plot, bool raw, const QVector<QCPGraphData>& points) {
        QCPAxis* keys = m_rects.at(plot)->axis(QCPAxis::atBottom);
        QCPAxis* values = m_rects.at(plot)->axis(QCPAxis::atLeft);
        auto& pool = m_graphs.at(raw ? 1 : 0);
        std::size_t& used = m_used.at(raw ? 1 : 0);
        if (used == pool.size()) {
            pool.push_back(new HairlineGraph(keys, values));
            pool.back()->setLayer(raw ? "raw" : "main");
            pool.back()->setAdaptiveSampling(false);
        }
        HairlineGraph* blank = pool[used++];
        blank->setKeyAxis(keys);
        blank->setValueAxis(values);
        blank->setVisible(true);
        blank->setPen(Qt::NoPen);
        blank->setScatterStyle(QCPScatterStyle());
        blank->data()->set(points, true);
        return blank;
    }

    void setLine(HairlineGraph* target, const Stroke& stroke, bool bold) const {
        target->offsets.clear();
        if (look.paper) {
            target->setPen(penOf(stroke, bold ? 1.35 : 0.5));
            return;
        }
        const double ratio = bufferDevicePixelRatio();
        QPen pen = penOf(stroke, 1);
        pen.setCosmetic(true);
        if (pen.style() != Qt::SolidLine) {
            QList<qreal> dashes = pen.dashPattern();
            for (qreal& dash : dashes) {
                dash *= 1.3 * ratio;
            }
            pen.setDashPattern(dashes);
        }
        target->setPen(pen);
        if (bold && ratio >= 1.5) {
            target->offsets = {{-0.32, 0.2}, {0.32, 0.2}, {0, -0.38}};
        } else if (bold) {
            target->offsets = {{-0.15, -0.2}, {0.15, 0.2}};
        }
    }

    void addRaw(std::size_t plot, const Curve& curve, const Axis& axis) {
        if (rawIsBand(frame())) {
            m_bands.at(plot).push_back(&curve);
            return;
        }
        Stroke faint = curve.stroke;
        faint.color.setAlphaF(bufferDevicePixelRatio() >= 1.5 && !look.paper ? 0.4F : 0.25F);
        setLine(takeGraph(plot, true, zigzagData(curve, axis)), faint, false);
    }

    void addCurve(std::size_t plot, const Curve& curve) {
        const Axis& axis = placed.plots.at(plot).axis;
        const std::vector<Curve>& all = scene->plots.at(plot).curves;
        const bool chosen = curve.keys.contains(emphasis);
        const bool pale =
            !chosen && !emphasis.isEmpty() && std::ranges::any_of(all, [this](const Curve& other) {
                return other.keys.contains(emphasis);
            });
        if (curve.band && m_bands.at(plot).size() < kMostBands) {
            m_bands.at(plot).push_back(&curve);
        } else if (curve.showsRaw && !pale) {
            addRaw(plot, curve, axis);
        }
        Stroke stroke = curve.stroke;
        stroke.color.setAlphaF(pale ? 0.15F : 1.0F);
        HairlineGraph* line =
            takeGraph(plot, false,
                      scene->plots[plot].extent.exact ? clippedData(curve, axis)
                                                      : graphData(curve, axis, &Sample::value));
        if (stroke.kind == Stroke::Kind::Rings) {
            line->setScatterStyle({QCPScatterStyle::ssCircle,
                                   QPen(stroke.color, look.paper ? 1.1 : 1.3), look.colors.card,
                                   look.paper ? 4.2 : 5.0});
        } else {
            setLine(line, stroke,
                    chosen || (!pale && !curve.thin && all.size() <= kMostBoldCurves));
        }
    }

    std::vector<QCPAxisRect*> m_rects; ///< Kept from frame to frame too.
    std::array<std::vector<HairlineGraph*>, 2> m_graphs;
    std::array<std::size_t, 2> m_used{};
    std::vector<std::vector<const Curve*>> m_bands;
    QCPColorMap* m_heat = nullptr;
};

Chart::Chart(QWidget* parent) : m_canvas(std::make_unique<Canvas>(parent)) {}

Chart::~Chart() = default;

void Chart::show(std::shared_ptr<const Scene> scene, const ChartLook& look, QSize size) {
    m_canvas->scene = std::move(scene);
    m_canvas->look = look;
    m_canvas->redraw(size);
}

void Chart::emphasize(const QString& key) {
    if (std::exchange(m_canvas->emphasis, key) != key) {
        m_canvas->redraw(m_canvas->size());
    }
}

void Chart::setCrosshair(std::optional<Crosshair> crosshair) {
    if (std::exchange(m_canvas->crosshair, crosshair) || crosshair) {
        m_canvas->update();
    }
}

const std::optional<Crosshair>& Chart::crosshair() const {
    return m_canvas->crosshair;
}

void Chart::setSelection(std::optional<StepRange> steps) {
    m_canvas->selection = steps;
    m_canvas->update();
}

const std::shared_ptr<const Scene>& Chart::scene() const {
    return m_canvas->scene;
}

ChartFrame Chart::frame() const {
    return m_canvas->frame();
}

std::chrono::nanoseconds Chart::frameCost() const {
    return m_canvas->drawingCost + m_canvas->paintingCost;
}

QPicture Chart::record(std::shared_ptr<const Scene> scene, const ChartLook& look, QSize size) {
    Canvas canvas(nullptr);
    canvas.scene = std::move(scene);
    canvas.look = look;
    canvas.arrange(size);
    QPicture picture;
    QCPPainter painter(&picture);
    painter.setMode(QCPPainter::pmVectorized);
    painter.setMode(QCPPainter::pmNonCosmetic);
    canvas.toPainter(&painter, size.width(), size.height());
    painter.end();
    return picture;
}

} // namespace thaw
