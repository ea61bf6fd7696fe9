#include "core/base/random.h"
#include "ui/kit/text.h"
#include "ui/models/freeze_boxes.h"
#include "ui/models/row_state.h"
#include "ui/models/run_names.h"
#include "ui/models/short_names.h"

#include <QTest>

using namespace thaw;

namespace {

constexpr std::string_view kBlocks = "base_model.model.model.layers";

/// A language model with adapters, named as PEFT names one. At first only they train.
struct Adapted {
    Adapted() {
        add("base_model.model.model.embed_tokens");
        for (int block = 0; block < 24; ++block) {
            for (const char* part :
                 {"q_proj.base_layer", "q_proj.lora_A.default", "q_proj.lora_B.default", "norm"}) {
                add(fmt::format("{}.{}.{}", kBlocks, block, part));
            }
        }
        add("base_model.model.lm_head");
        outline.variables.front().whyUntrainable = "is quantised";
        outline.index();
        steering = Steering(outline);
        for (std::size_t index = 0; index < outline.variables.size(); ++index) {
            steering.frozen[index] = !outline.variables[index].adapter;
        }
        nodes = layerTree(outline);
    }

    void add(const std::string& layer) {
        const std::string name = layer + ".weight";
        outline.layers.push_back(
            {.name = layer, .bindings = {{name, static_cast<int>(outline.variables.size())}}});
        outline.variables.push_back(
            {.name = name, .shape = {2, 5}, .adapter = layer.find("lora") != std::string::npos});
    }

    const LayerNode* node(const std::string& below) const {
        return &*std::ranges::find(nodes, std::string(kBlocks) + below, &LayerNode::name);
    }

    QString obey(const Command& command) {
        steering = apply(steering, outline, command);
        return qt(ShortNames(outline).in(describe(command)));
    }

    QString captionsBelow(const std::string& name, const std::set<std::string>& apart = {}) const {
        const std::vector<TreeRow> rows = treeRows(nodes, steering.frozen, apart);
        QStringList captions;
        for (const std::size_t child : std::ranges::find(rows, name, &TreeRow::name)->children) {
            captions << qt(rows[child].caption);
        }
        return captions.join(", ");
    }

    Outline outline;
    Steering steering;
    std::vector<LayerNode> nodes;
};

} // namespace

class TreeRowsTest : public QObject {
    Q_OBJECT

private slots:
    void wrappersAndLikeBlocksFold() {
        Adapted model;
        const std::string blocks(kBlocks);
        QCOMPARE(model.captionsBelow(""), "base_model.model");
        QCOMPARE(model.captionsBelow(blocks + ".0.q_proj"),
                 "base_layer, lora_A.default, lora_B.default");
        QVERIFY(model.captionsBelow(blocks).startsWith("0, 1, 2"));
        model.obey(Command("freeze", Names{blocks + ".{0..11}"}));
        model.obey(Command("unfreeze", Names{blocks + ".23.norm"}));
        QCOMPARE(model.captionsBelow(blocks), "0 to 11, 12 to 22, 23");
        QCOMPARE(model.captionsBelow(blocks, {blocks + ".2"}), "0, 1, 2, 3 to 11, 12 to 22, 23");
    }

    void everyRowsNameSelectsJustItsVariables() {
        Adapted model;
        const Random random(3);
        for (std::uint64_t draw = 0; draw < 40; draw += 2) {
            const auto first = random.below(draw, 24);
            model.obey(Command(draw % 4 == 0 ? "freeze" : "unfreeze",
                               Names{fmt::format("{}.{{{}..{}}}", kBlocks, first,
                                                 first + random.below(draw + 1, 24 - first))}));
            const std::vector<TreeRow> rows = treeRows(model.nodes, model.steering.frozen, {});
            for (const TreeRow& row : std::span(rows).subspan(1)) {
                VariableSet own(model.outline.variables.size());
                for (const std::size_t variable : row.variables) {
                    own[variable] = true;
                }
                QVERIFY2(model.outline.names.select({row.name}) == own, row.name.c_str());
            }
        }
    }

    void boxesSwitchOnlyAdaptersUnlessToldOtherwise() {
        Adapted model;
        const VariableSet start = model.steering.frozen;
        FreezeBoxes boxes(model.outline);
        const FreezeBoxes::Nodes some{model.node(".3"), model.node(".4"), model.node(".5")};
        QCOMPARE(boxes.stateOf(*some[0], start), Qt::Unchecked);
        QCOMPARE(model.obey(boxes.tick(some, start)), "Froze layers.{3..5}");
        QCOMPARE(model.obey(boxes.untick(some, model.steering.frozen)),
                 "Thawed layers.{3..5}.*lora*");
        QVERIFY(model.steering.frozen == start);
        // A part without adapters has only itself to switch.
        QCOMPARE(model.obey(boxes.untick({model.node(".3.norm")}, start)), "Thawed layers.3.norm");
        model.obey(boxes.tick(some, model.steering.frozen));
        QCOMPARE(boxes.stateOf(*model.node(".3.norm"), model.steering.frozen), Qt::Unchecked);
    }

    void aBoxGoesBackToTheMixtureThatItHad() {
        Adapted model;
        const VariableSet start = model.steering.frozen;
        FreezeBoxes boxes(model.outline);
        boxes.setAdaptersOnly(false);
        const FreezeBoxes::Nodes all{model.node("")};
        QCOMPARE(boxes.stateOf(*all[0], start), Qt::PartiallyChecked);
        QCOMPARE(model.obey(boxes.tick(all, start)), "Froze layers");
        model.obey(boxes.untick(all, model.steering.frozen));
        QVERIFY(model.steering.frozen == start);
        model.obey(boxes.tick(all, start));
        QCOMPARE(model.obey(boxes.untick(all, model.steering.frozen, true)), "Thawed layers");
    }

    void aWeightThatCannotTrainSaysSoAndIsNeverThawed() {
        Adapted model;
        FreezeBoxes boxes(model.outline);
        boxes.setAdaptersOnly(false);
        model.obey(boxes.untick({&model.nodes[1]}, model.steering.frozen, true));
        QCOMPARE(std::ranges::count(model.steering.frozen, true), 1);
        Status status{.steering = model.steering};
        status.variables.resize(model.outline.variables.size());
        status.variables[0].role = Role::Frozen;
        status.timeShares.resize(model.outline.layers.size());
        const std::vector<TreeRow> rows = treeRows(model.nodes, model.steering.frozen, {});
        const TreeRow& row = *std::ranges::find(rows, "embed_tokens", &TreeRow::caption);
        const StateTeller teller(model.outline, status);
        QCOMPARE(teller.stateOf(row).text, "Cannot train");
        QVERIFY(teller.reasonFor(row).contains("cannot train: it is quantised"));
        QCOMPARE(teller.stateOf(rows[1]).training, rows[1].parameters - 10);
    }

    void runsOfOneNameGoByTheirFolders() {
        QCOMPARE(distinctRunNames({"Net", "Net", "Other", "Net"},
                                  {"/r/fast/0", "/r/slow/0/", "/r/x", "/r/slow/1"}),
                 (Names{"fast/0", "slow/0", "Other", "slow/1"}));
    }
};

QTEST_MAIN(TreeRowsTest)
#include "tree_rows_test.moc"
