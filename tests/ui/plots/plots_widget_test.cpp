#include "core/base/files.h"
#include "core/record/metrics_reader.h"
#include "tests/support/errors.h"
#include "tests/support/recorded_run.h"
#include "tests/support/scratch.h"
#include "tests/ui/eventually.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/plots/chart.h"
#include "ui/plots/figure_dialog.h"
#include "ui/plots/legend_list.h"
#include "ui/plots/plots_widget.h"

#include <QtTest>
#include <QtWidgets>

namespace thaw {

namespace {

constexpr std::size_t kLossPlot = 0;
constexpr std::size_t kGradientPlot = 1;

int pixelsNear(const QImage& image, const QRect& area, const QColor& color) {
    int count = 0;
    for (int y = area.top(); y <= area.bottom(); ++y) {
        for (int x = area.left(); x <= area.right(); ++x) {
            const QColor pixel = image.pixelColor(x, y);
            const int distance = std::abs(pixel.red() - color.red()) +
                                 std::abs(pixel.green() - color.green()) +
                                 std::abs(pixel.blue() - color.blue());
            count += distance < 90 ? 1 : 0;
        }
    }
    return count;
}

struct SvgContent {
    QStringList texts;
    QList<QPointF> points; ///< Of its lines.
    double width = 0;
    bool wellFormed = false;
};

SvgContent readSvg(const std::filesystem::path& file) {
    SvgContent content;
    QXmlStreamReader xml(QByteArray::fromStdString(readFile(file, 1 << 26)));
    while (!xml.atEnd()) {
        if (xml.readNext() != QXmlStreamReader::StartElement) {
            continue;
        }
        const QXmlStreamAttributes attributes = xml.attributes();
        if (xml.name() == u"svg") {
            content.width = attributes.value("viewBox").split(' ').at(2).toDouble();
        } else if (xml.name() == u"text") {
            content.texts << xml.readElementText();
        }
        for (const QStringView point : attributes.value("points").split(' ', Qt::SkipEmptyParts)) {
            content.points << QPointF(point.split(',').at(0).toDouble(),
                                      point.split(',').at(1).toDouble());
        }
    }
    content.wellFormed = !xml.hasError();
    return content;
}

} // namespace

class PlotsWidgetTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() {
        QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, qtPath(m_scratch.path()));
        applyTheme(Appearance::Light);
    }

    void init() {
        m_run = std::make_unique<test::RecordedRun>(
            m_scratch / QTest::currentTestFunction(),
            test::RecordedRun::Recipe{.losses = {"error", "<b>&\x01size"}, .turn = 0});
        m_run->trainTo(400);
        m_run->freeze(1);
        m_run->trainTo(1000);
        m_plots = std::make_unique<PlotsWidget>();
        m_plots->resize(900, 700);
        m_plots->show();
        QVERIFY(QTest::qWaitForWindowActive(m_plots.get(), test::kPatience));
        m_plots->showRun(m_run->folder());
        m_surface = m_plots->findChild<QWidget*>("plotSurface");
        EVENTUALLY_EQUAL(m_plots->lastStep(), 1000);
    }

    void cleanup() { m_plots.reset(); }

    void drawsACurveOnlyWhileItsSubmodelTrains() {
        for (const Appearance appearance : {Appearance::Dark, Appearance::Light}) {
            applyTheme(appearance);
            EVENTUALLY(std::ranges::count(scene().lanes, theme().submodel(1), &Lane::color) == 1);
            const QImage image = m_surface->grab().toImage();
            QCOMPARE(image.pixelColor(2, 2), theme().card);
            const QRect area = layout().plots[kGradientPlot].area;
            const QRect before(QPoint(at(100).x(), area.top()), QPoint(at(300).x(), area.bottom()));
            QVERIFY(pixelsNear(image, before, theme().submodel(1)) > 50);
            const int lane = qRound(layout().laneRect(1).center().y());
            QCOMPARE(image.pixelColor(at(390).x(), lane), theme().submodel(1));
            // The lane's edge lies on the marker, and no submodel's colour follows it.
            QCOMPARE(image.pixelColor(at(400).x() - 2, lane), theme().submodel(1));
            const QRect frozen(QPoint(at(400).x(), lane - 3), QPoint(at(600).x(), lane + 3));
            QCOMPARE(pixelsNear(image, frozen, theme().submodel(1)), 0);
            QCOMPARE(pixelsNear(image, frozen, theme().submodel(0)), 0);
        }
    }

    void followsUntilTheUserPans() {
        auto* follow = m_plots->findChild<QToolButton*>("followNewest");
        QTest::keyClick(m_surface, Qt::Key_Plus);
        m_run->trainTo(1200);
        EVENTUALLY_EQUAL(scene().steps.from, 700);
        QVERIFY(!follow->isVisible());

        dragAcross(at(800), at(1000), {});
        // A frame with later steps has taken in the whole drag.
        m_run->trainTo(1300);
        EVENTUALLY_EQUAL(m_plots->lastStep(), 1300);
        EVENTUALLY(follow->isVisible() && scene().steps.to < 1010);
        const double end = scene().steps.to;
        m_run->trainTo(2000);
        EVENTUALLY_EQUAL(m_plots->lastStep(), 2000);
        QCOMPARE(scene().steps.to, end);

        QTest::mouseClick(follow, Qt::LeftButton);
        EVENTUALLY_EQUAL(scene().steps.from, 1500);
        QTest::mouseClick(m_plots->findChild<QToolButton*>("showAllSteps"), Qt::LeftButton);
        EVENTUALLY_EQUAL(scene().steps.span(), 2000);
    }

    void zoomsAboutThePointerAndToASelection() {
        QWheelEvent wheel(at(500), {}, {}, {0, 120}, Qt::NoButton, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(m_surface, &wheel);
        EVENTUALLY_EQUAL(scene().steps.span(), 800);
        QVERIFY(std::abs(scene().steps.from - 100) < 2);
        dragAcross(at(300), at(200), Qt::ShiftModifier);
        EVENTUALLY(std::abs(scene().steps.from - 200) < 2 && std::abs(scene().steps.to - 300) < 2);
        QTest::mouseDClick(m_surface, Qt::LeftButton, {}, at(250));
        EVENTUALLY_EQUAL(scene().steps.span(), 1000);
    }

    void drawsNothingWhileNothingChanges() {
        QTest::keyClick(m_surface, Qt::Key_Plus);
        EVENTUALLY_EQUAL(scene().steps.span(), 500);
        QSignalSpy frames(m_plots.get(), &PlotsWidget::drawn);
        QSignalSpy looks(m_plots->findChild<SceneFeed*>(), &SceneFeed::delivered);
        EVENTUALLY(looks.size() >= 3);
        QCOMPARE(frames.size(), 0);
    }

    void readsValuesAtTheCrosshair() {
        m_plots->showStep(399);
        QTest::keyClick(m_surface, Qt::Key_Plus);
        EVENTUALLY_EQUAL(scene().steps.span(), 500);
        QCOMPARE(scene().bucket, 1);
        QTest::keyClick(m_surface, Qt::Key_Right);
        const Chart& chart = m_plots->chart();
        QCOMPARE(chart.crosshair().value().step, 400);
        const auto readings = readingsAt(chart.frame(), kLossPlot, {400});
        QVERIFY(readings.size() > 2);
        MetricsReader reader(metricsFile(m_run->folder()));
        QCOMPARE(readings[1].value, numberText(reader.next()->at(399, 0), 4));
        QCOMPARE(readings[0].label, "error, validation");
        QCOMPARE(readings.back().label, "Froze B at step 400");
        QCOMPARE(readingsAt(chart.frame(), kGradientPlot, {400}).size(), 2);
        QCOMPARE(readingsAt(chart.frame(), kGradientPlot, {500}).at(1).label, "B, probed");
    }

    void namesHideCurves() {
        const auto placeOf = [](const std::vector<PlacedText>& texts, const QString& text) {
            const auto found = std::ranges::find(texts, text, &PlacedText::text);
            return found == texts.end() ? QPoint() : found->rect.center();
        };
        QTest::mouseClick(m_surface, Qt::LeftButton, {},
                          placeOf(layout().plots[kGradientPlot].ends, "B, probed"));
        EVENTUALLY_EQUAL(curvesOf(kGradientPlot), QStringList{"A"});
        QVERIFY(!m_plots->isLayerPlotted("B"));
        QTest::mouseClick(m_surface, Qt::LeftButton, Qt::ControlModifier,
                          placeOf(layout().plots[kGradientPlot].legend, "B"));
        EVENTUALLY_EQUAL(curvesOf(kGradientPlot), QStringList({"B", "B, probed"}));

        contextAction("Choose &curves…")->trigger();
        auto* list = m_plots->findChild<LegendList*>();
        QVERIFY(list != nullptr);
        QTest::keyClicks(list->findChild<QLineEdit*>(), "size");
        QTest::mouseClick(list->findChildren<QPushButton*>().back(), Qt::LeftButton);
        EVENTUALLY(curvesOf(kLossPlot).filter("size").isEmpty());
        QVERIFY(curvesOf(kLossPlot).contains("error"));
        QVERIFY(!scene().plots[kLossPlot].legend.at(1).shown);
    }

    void addsALayerAndSwitchesAxes() {
        m_plots->setLayerPlotted("A.body.out", true);
        QVERIFY(m_plots->isLayerPlotted("A.body.out"));
        EVENTUALLY(curvesOf(kGradientPlot).contains("A.body.out"));
        QTest::mouseClick(m_plots->findChild<QToolButton*>("logLosses"), Qt::LeftButton);
        QTest::mouseClick(m_plots->findChild<QToolButton*>("logGradients"), Qt::LeftButton);
        EVENTUALLY(layout().plots[kLossPlot].axis.log && !layout().plots[kGradientPlot].axis.log);
    }

    void aClickOpensAndFoldsALane() {
        const auto label = [this] {
            return QPoint(layout().laneLabelsLeft, qRound(layout().laneRect(0).center().y()));
        };
        QTest::mouseClick(m_surface, Qt::LeftButton, {}, label());
        EVENTUALLY_EQUAL(scene().lanes.size(), 4);
        QVERIFY(curvesOf(kGradientPlot).contains("A.body.out"));
        QTest::mouseClick(m_surface, Qt::LeftButton, {}, label());
        EVENTUALLY_EQUAL(scene().lanes.size(), 2);
    }

    void regroupsLosses() {
        const auto regrouping = [this] {
            return contextAction("Re&group losses")->menu()->actions();
        };
        regrouping().front()->menu()->actions().front()->trigger();
        EVENTUALLY_EQUAL(scene().plots.size(), 4);
        QCOMPARE(scene().plots[1].losses, QStringList{"error"});
        regrouping().front()->menu()->actions().front()->trigger();
        EVENTUALLY_EQUAL(scene().plots[0].losses.size(), 2);
    }

    void offersToBranchAtTheStepOrTheMarkerPointedAt() {
        QSignalSpy branches(m_plots.get(), &PlotsWidget::branchRequested);
        contextAction("&Branch from step 400", at(403))->trigger();
        m_plots->showStep(777);
        contextAction("&Branch from step 777")->trigger();
        QCOMPARE(branches, QList<QVariantList>({{400LL}, {777LL}}));
    }

    void saysWhyItIsEmpty() {
        QSignalSpy messages(m_plots.get(), &PlotsWidget::message);
        const auto* empty = m_plots->findChild<EmptyState*>();
        QVERIFY(!empty->isVisible());
        m_plots->showRun(m_scratch / "later");
        EVENTUALLY(empty->isVisible());
        // Whole at once, as the plots may look at any moment.
        create_directories(m_scratch / "later");
        writeFile(m_scratch / "later/metrics.bin", "rubbish");
        EVENTUALLY_EQUAL(messages.size(), 1);
        VERIFY_CONTAINS(messages[0][0].toString(), "metrics.bin: is damaged");
        std::filesystem::remove(m_scratch / "later/metrics.bin");
        test::RecordedRun(m_scratch / "later", {}).trainTo(5);
        EVENTUALLY_EQUAL(m_plots->lastStep(), 5);
        QVERIFY(!empty->isVisible());
    }

    void exportsEachFormatAtItsSize() {
        FigureRequest request{m_run->folder(), {}, FigurePlots::Timeline, 700, 127, 50.8, 200};
        exportFigure(request, m_scratch / "a.PNG");
        const QImage image(qtPath(m_scratch / "a.PNG"));
        QCOMPARE(image.size(), QSize(1000, 400));
        QCOMPARE(image.pixelColor(999, 399), Qt::white);
        QVERIFY(pixelsNear(image, image.rect(), lightTheme().submodel(0)) > 20000);
        exportFigure(request, m_scratch / "a.pdf");
        QVERIFY(readFile(m_scratch / "a.pdf", 1 << 24).find("/MediaBox [0 0 360") !=
                std::string::npos);
        exportFigure(request, m_scratch / "a.svg");
        const QStringList texts = readSvg(m_scratch / "a.svg").texts;
        QVERIFY(texts.contains("Froze B") && texts.contains("600") && texts.contains("step"));
        QVERIFY(!texts.contains("800") && !texts.contains("Losses"));
    }

    void refusesWhatItCannotExport() {
        const auto problem = [&](const FigureRequest& request, const char* file) {
            return test::errorOf([&] { exportFigure(request, m_scratch / file); });
        };
        const auto& run = m_run->folder();
        VERIFY_CONTAINS(problem({run}, "a.jpg"), "must end in .png, .svg or .pdf");
        VERIFY_CONTAINS(problem({run}, "none/a.svg"), "a.svg: cannot be written");
        VERIFY_CONTAINS(problem({run / "none"}, "a.svg"), "cannot be read");
        VERIFY_CONTAINS(problem({.run = run, .lastStep = 1001}, "a.svg"), "up to step 1,000");
        VERIFY_CONTAINS(problem({.run = run, .widthMm = 3}, "a.svg"), "width in millimetres");
        VERIFY_CONTAINS(problem({.run = run, .widthMm = 1000, .dpi = 2400}, "a.png"),
                        "the limit is");
    }

    void theDialogSavesTheViewWithOverlaysAndClipsIt() {
        test::RecordedRun other(m_scratch / "other", {.name = "What if"});
        other.trainTo(900);
        m_plots->setOverlays({other.folder()});
        dragAcross(at(300), at(500), Qt::ShiftModifier);
        m_plots->openExportDialog();
        auto* dialog = m_plots->findChild<FigureDialog*>();
        QVERIFY(QSignalSpy(dialog, &FigureDialog::previewed).wait(test::kPatience));
        auto* file = dialog->findChild<QLineEdit*>("file");
        file->setText(qtPath(m_scratch.path()) + '/');
        QTest::keyClick(file, Qt::Key_Return);
        QCOMPARE(dialog->findChild<QLabel*>("status")->text(), "Give the file a name.");
        file->setText(qtPath(m_scratch / "none/view.svg"));
        QTest::keyClick(file, Qt::Key_Return);
        EVENTUALLY(dialog->findChild<QLabel*>("status")->text().contains("cannot be written"));

        QSignalSpy messages(m_plots.get(), &PlotsWidget::message);
        file->setText(qtPath(m_scratch / "view.svg"));
        dialog->findChild<QSpinBox*>("width")->setValue(127);
        QTest::keyClick(file, Qt::Key_Return);
        EVENTUALLY(!messages.isEmpty());
        const SvgContent svg = readSvg(m_scratch / "view.svg");
        QVERIFY(svg.wellFormed);
        QCOMPARE(svg.width, 480);
        for (const char* text :
             {"<b>& size (1)", "(2) What if", "Gradient norm by submodel", "400"}) {
            QVERIFY2(svg.texts.contains(text), text);
        }
        QVERIFY(svg.points.size() > 1000);
        for (const QPointF& point : svg.points) {
            QVERIFY(point.x() < svg.width && point.x() >= 0 && point.y() >= 0);
        }
    }

private:
    const Scene& scene() const { return *m_plots->chart().scene(); }
    const ChartLayout& layout() const { return m_plots->chart().frame().layout; }

    QStringList curvesOf(std::size_t plot) const {
        QStringList labels;
        for (const Curve& curve : scene().plots.at(plot).curves) {
            labels << curve.label;
        }
        return labels;
    }

    QPoint at(double step) const {
        return {qRound(layout().xOf(step)), layout().plots[kLossPlot].area.center().y()};
    }

    void dragAcross(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers) {
        QTest::mousePress(m_surface, Qt::LeftButton, modifiers, from);
        QTest::mouseMove(m_surface, to);
        QTest::mouseRelease(m_surface, Qt::LeftButton, modifiers, to);
    }

    /// Opens the context menu with the mouse, or else with the key.
    QAction* contextAction(const QString& text, std::optional<QPoint> point = {}) {
        const QPoint where = m_surface->mapToParent(point.value_or(QPoint()));
        QContextMenuEvent event(point ? QContextMenuEvent::Mouse : QContextMenuEvent::Keyboard,
                                where, where);
        QApplication::sendEvent(m_plots.get(), &event);
        QWidget* menu = QApplication::activePopupWidget();
        const QList<QAction*> actions = menu->actions();
        menu->hide();
        const auto action = std::ranges::find(actions, text, &QAction::text);
        THAW_ASSERT(action != actions.end());
        return *action;
    }

    test::Scratch m_scratch;
    std::unique_ptr<test::RecordedRun> m_run;
    std::unique_ptr<PlotsWidget> m_plots;
    QWidget* m_surface = nullptr;
};

} // namespace thaw

QTEST_MAIN(thaw::PlotsWidgetTest)
#include "plots_widget_test.moc"
