#include "core/base/random.h"
#include "tests/support/errors.h"
#include "tests/ui/panels/bench.h"
#include "ui/kit/banner.h"
#include "ui/kit/theme.h"
#include "ui/panels/flow/findings_list.h"
#include "ui/panels/flow/flow_model.h"
#include "ui/panels/flow/flow_panel.h"
#include "ui/panels/flow/flow_table.h"
#include "ui/panels/flow/graph_view.h"

#include <QAbstractItemModelTester>
#include <QPushButton>

using namespace thaw;

namespace {

struct FlowBench : test::Bench {
    FlowPanel panel{controller};
    FlowTable* table = panel.findChild<FlowTable*>();
    FlowModel* model = panel.findChild<FlowModel*>();
    GraphView* graph = panel.findChild<GraphView*>();
    QAbstractItemModelTester tester{model};

    FlowBench() {
        panel.resize(520, 400);
        panel.show();
    }

    QString cell(const char* name, int column) const {
        return model->indexOf(name, column).data().toString();
    }

    void click(const char* name, int column) const {
        table->scrollTo(model->indexOf(name, column));
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                          table->visualRect(model->indexOf(name, column)).center());
    }

    std::size_t node(const std::string& name) const {
        const auto& nodes = graph->drawing().nodes;
        return std::ranges::find(nodes, name, &ModelDrawing::Node::name) - nodes.begin();
    }
};

/// Layers in submodels that come and go, with inputs from anywhere before.
Outline tangledOutline(std::uint64_t seed) {
    const Random random(seed);
    std::uint64_t draw = 0;
    Outline outline;
    Names sources{"x", "z"};
    std::string group;
    for (int index = 0; index < 30; ++index) {
        group = random.below(draw++, 3) > 0
                    ? group
                    : Names{"", "A.", "B.", "長い名前."}[random.below(draw++, 4)];
        Outline::Layer layer{group + "layer" + std::to_string(index), "dense",
                             std::string(random.below(draw++, 30), 'w')};
        for (std::uint64_t count = random.below(draw++, 3); count > 0; --count) {
            layer.inputs.push_back(sources[random.below(draw++, sources.size())]);
        }
        layer.bindings = {{layer.name + ".weight", index}};
        outline.variables.push_back({layer.name + ".weight", {1}, index});
        sources.push_back(layer.name);
        outline.layers.push_back(layer);
    }
    outline.losses = {{"error", "mse", {sources.back()}, {"y"}}, {"decay", "l2", {}, {}, {"*"}}};
    return outline;
}

} // namespace

class FlowPanelTest : public QObject {
    Q_OBJECT

private slots:
    void initTestCase() { applyTheme(Appearance::Light); }

    void clicksRerouteTheTraining() {
        FlowBench bench;
        QVERIFY(bench.openExample("through-frozen"));
        EVENTUALLY_EQUAL(bench.cell("A", 1), "Updates");
        QCOMPARE(bench.cell("B", 1), "Unreached");
        QCOMPARE(bench.cell("A", 2), "Not listed");
        QCOMPARE(bench.cell("B", 3), "Passes through");

        bench.click("", 1);
        bench.click("", 2);
        bench.click("", 3);
        bench.click("A.first", 3);
        EVENTUALLY_EQUAL(bench.cell("A", 3), "Updates part");
        QCOMPARE(bench.controller.status().steering.objectives[2].trains,
                 (Names{"A.second", "A.out"}));
        const TensorMap before = bench.weights();
        QVERIFY(bench.trainTo(3));
        for (const auto& [name, tensor] : bench.weights()) {
            QCOMPARE(tensor != before.at(name), selectsAny({"A.second", "A.out"}, name));
        }

        QTest::keyClick(bench.table, Qt::Key_Space);
        EVENTUALLY_EQUAL(bench.controller.status().steering.objectives[2].trains, Names{"A"});
        bench.controller.send(Command("freeze", Names{"A"}));
        EVENTUALLY_EQUAL(bench.cell("A", 3), "Held: frozen");
    }

    void anObjectiveMayBeLeftWithNothing() {
        FlowBench bench;
        QVERIFY(bench.openExample("through-frozen"));
        EVENTUALLY_EQUAL(bench.cell("B", 2), "Updates");
        bench.click("B", 2);
        EVENTUALLY_EQUAL(bench.cell("B", 2), "Not listed");
        bench.click("A", 2);
        bench.click("B", 2);
        EVENTUALLY_EQUAL(bench.controller.status().steering.objectives[1].trains, Names{"*"});
    }

    void aSmallTableShowsEverySubmodel() {
        FlowBench bench;
        bench.panel.resize(520, 200);
        QVERIFY(bench.openExample("gan"));
        EVENTUALLY_EQUAL(bench.cell("D", 1), "Updates");
        QVERIFY(bench.table->viewport()->rect().contains(
            bench.table->visualRect(bench.model->indexOf("D"))));
    }

    void oneClickMendsACut() {
        FlowBench bench;
        QVERIFY(bench.openExample("argmax-cut"));
        auto* findings = bench.panel.findChild<FindingsList*>();
        EVENTUALLY(findings->isVisible());
        QVERIFY(bench.graph->isVisible());
        VERIFY_CONTAINS(findings->widget()->findChild<Banner*>()->message(), "A.choice");
        QVERIFY(bench.graph->states().at(bench.node("A.choice")).blocks);
        QCOMPARE(bench.graph->states().at(bench.node("A.hidden")).look,
                 GraphNodeState::Look::Starved);
        QCOMPARE(bench.cell("A", 1), "Cut");
        QCOMPARE(bench.cell("A.choice", 1), "Cuts here");

        EVENTUALLY(findings->widget()->findChild<QPushButton*>()->isVisible());
        QVERIFY(test::press(bench.panel, "Use straight-through"));
        EVENTUALLY(!findings->isVisible());
        QVERIFY(bench.graph->states().at(bench.node("A.choice")).straight);
        QCOMPARE(bench.cell("A", 1), "Updates");
    }

    void anIntendedCutIsNoFault() {
        std::string text(findExample("argmax-cut").text);
        const std::string argmax = R"("argmax", gradient = "none")";
        text.replace(text.find(argmax), argmax.size(), R"("stop_gradient")");
        FlowBench bench;
        QVERIFY(bench.open(text));
        EVENTUALLY_EQUAL(bench.cell("A.choice", 1), "Stops here");
        QVERIFY(bench.graph->states().at(bench.node("A.choice")).stops);
        QVERIFY(!bench.graph->states().at(bench.node("A.choice")).blocks);
        QVERIFY(!test::press(bench.panel, "Use straight-through"));
    }

    void theGraphZoomsFitsAndFolds() {
        FlowBench bench;
        QVERIFY(bench.openExample("gan"));
        QVERIFY(test::press(bench.panel, "showGraph"));
        EVENTUALLY_EQUAL(bench.graph->drawing().groups.size(), 2U);
        const auto whole = [&] {
            return QRectF(bench.graph->viewport()->rect())
                .contains(
                    bench.graph->transform().mapRect(QRectF({}, bench.graph->drawing().size)));
        };
        for (int i = 0; i < 4; ++i) {
            QVERIFY(test::press(bench.panel, "zoomIn"));
        }
        QVERIFY(!whole());
        QVERIFY(test::press(bench.panel, "fit"));
        EVENTUALLY(whole());

        const QSignalSpy chosen(&bench.panel, &FlowPanel::layerChosen);
        const QPoint spot =
            bench.graph->transform()
                .map(bench.graph->drawing().nodes.at(bench.node("D.out")).box.center())
                .toPoint();
        QTest::mouseClick(bench.graph->viewport(), Qt::LeftButton, {}, spot);
        QCOMPARE(chosen.value(0).value(0), "D.out");
        QTest::keyClick(bench.graph, Qt::Key_Return);
        QCOMPARE(bench.graph->drawing().nodes.at(bench.node("D")).members.size(), 3U);
    }

    void aResidualChainStaysStraight() {
        Outline outline;
        for (int block = 0; block < 30; ++block) {
            const std::string before = block == 0 ? "x" : outline.layers.back().name;
            const std::string name = fmt::format("body.{}.", block);
            outline.layers.push_back({name + "inner", "dense", "Dense", {before}});
            outline.layers.push_back({name + "sum", "add", "Add", {before, name + "inner"}});
        }
        const ModelDrawing drawing = drawModel(outline, {}, Qt::Horizontal, drawingFonts());
        QVERIFY(std::abs(drawing.nodes[1].box.top() - drawing.nodes.back().box.top()) < 1);
    }

    void nothingOverlapsInAnyDrawing() {
        for (std::uint64_t seed = 0; seed < 24; ++seed) {
            const ModelDrawing drawing =
                drawModel(tangledOutline(seed), {seed % 3 == 0 ? "A" : ""},
                          seed % 2 == 0 ? Qt::Horizontal : Qt::Vertical, drawingFonts());
            for (const auto& node : drawing.nodes) {
                const QRectF inner = node.box.adjusted(1, 1, -1, -1);
                QVERIFY(QRectF({}, drawing.size).contains(inner));
                for (const auto& other : drawing.nodes) {
                    QVERIFY(&other == &node || !other.box.intersects(inner));
                }
                for (const auto& group : drawing.groups) {
                    QVERIFY(selects(group.name, node.name) || !group.box.intersects(inner));
                }
                for (const auto& edge : drawing.edges) {
                    for (qsizetype i = 1; i < edge.route.size(); ++i) {
                        QVERIFY(!inner.contains((edge.route[i - 1] + edge.route[i]) / 2));
                    }
                }
            }
            for (const auto& edge : drawing.edges) {
                const QMarginsF slack(1, 1, 1, 1);
                QVERIFY((drawing.nodes[edge.from].box + slack).contains(edge.route.front()));
                QVERIFY((drawing.nodes[edge.to].box + slack).contains(edge.route.back()));
            }
        }
    }
};

QTEST_MAIN(FlowPanelTest)
#include "flow_panel_test.moc"
