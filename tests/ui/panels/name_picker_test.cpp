#include "tests/ui/panels/bench.h"
#include "ui/panels/name_picker.h"

#include <QLineEdit>
#include <QListWidget>

using namespace thaw;

class NamePickerTest : public QObject {
    Q_OBJECT

private slots:
    void aLongListIsFilteredAndKeepsItsTicks() {
        Names names;
        for (int index = 0; index < 200; ++index) {
            names.push_back(fmt::format("block{}", index));
        }
        NamePicker picker;
        picker.show();
        auto* filter = picker.findChild<QLineEdit*>();
        auto* list = picker.findChild<QListWidget*>();
        picker.offer({"A", "B"}, {}, true);
        QVERIFY(!filter->isVisible());

        picker.offer(names, {{"block3"}}, true);
        QVERIFY(filter->isVisible());
        QTest::keyClicks(filter, "K150");
        QTest::keyClick(list, Qt::Key_End);
        QTest::keyClick(list, Qt::Key_Space);
        QCOMPARE(picker.chosenNames(), (Names{"block3", "block150"}));
        QVERIFY(!test::press(picker, "Up"));
    }

    void aRowThatIsTickedLaterFallsInLine() {
        NamePicker picker;
        picker.keepInLine();
        picker.offer({"body", "body.in", "body.out", "head"}, {{"body"}, {"head"}}, true);
        auto* list = picker.findChild<QListWidget*>();
        list->findItems("body.out", Qt::MatchExactly).at(0)->setCheckState(Qt::Checked);
        QCOMPARE(picker.chosenNames(), (Names{"body", "body.out", "head"}));
    }
};

QTEST_MAIN(NamePickerTest)
#include "name_picker_test.moc"
