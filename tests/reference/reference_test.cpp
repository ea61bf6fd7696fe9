#include "core/base/cpu_settings.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"
#include "tests/support/tensor_files.h"

#include <QTest>

#include <algorithm>
#include <cmath>

using namespace thaw;
using namespace thaw::test;
namespace fs = std::filesystem;

namespace {

using CsvRow = QMap<QString, QString>;

std::vector<CsvRow> csvRowsOf(const fs::path& file) {
    QStringList lines = QString(bytesOf(file)).remove('\r').split('\n', Qt::SkipEmptyParts);
    const QStringList headings = lines.takeFirst().split(',');
    std::vector<CsvRow> rows;
    for (const QString& line : lines) {
        const QStringList cells = line.split(',');
        CsvRow& row = rows.emplace_back();
        for (qsizetype i = 0; i < headings.size(); ++i) {
            row[headings[i]] = cells.value(i);
        }
    }
    return rows;
}

bool closeToPyTorch(double got, double expected) {
    return std::abs(got - expected) <= 5e-5 + 5e-4 * std::abs(expected);
}

QString metricsDifference(const fs::path& gotFile, const fs::path& expectedFile) {
    const std::vector<CsvRow> got = csvRowsOf(gotFile);
    const std::vector<CsvRow> expected = csvRowsOf(expectedFile);
    if (got.size() != expected.size()) {
        return QString("%1 rows, expected %2").arg(got.size()).arg(expected.size());
    }
    for (std::size_t i = 0; i < got.size(); ++i) {
        // A gradient norm that PyTorch lacks must be empty too.
        for (const QString& column :
             expected[i].keys() + got[i].keys().filter(QRegularExpression("^grad_norm/"))) {
            const QString ours = got[i].value(column);
            const QString theirs = expected[i].value(column);
            if (ours.isEmpty() != theirs.isEmpty() ||
                !closeToPyTorch(ours.toDouble(), theirs.toDouble())) {
                return QString("step %1, %2: \"%3\", expected \"%4\"")
                    .arg(i + 1)
                    .arg(column, ours, theirs);
            }
        }
    }
    return {};
}

std::string weightsDifference(const fs::path& gotFile, const fs::path& folder) {
    const TensorMap got = readSafetensors(gotFile).tensors;
    const TensorMap start = readSafetensors(folder / "start.safetensors").tensors;
    for (const auto& [name, expected] : readSafetensors(folder / "expected.safetensors").tensors) {
        if (name.ends_with("num_batches_tracked")) {
            continue;
        }
        if (!got.contains(name) || got.at(name).shape != expected.shape) {
            return name + " is missing, or not of shape " + shapeText(expected.shape);
        }
        if (expected == start.at(name) && got.at(name) != expected) {
            return name + " is never updated, yet its bits changed";
        }
        if (!std::ranges::equal(got.at(name).values, expected.values, closeToPyTorch)) {
            return name + " ends on other values";
        }
    }
    return {};
}

} // namespace

/// Trains each case with the thaw program, and holds its metrics and weights against PyTorch's.
class ReferenceTest : public QObject {
    Q_OBJECT

private slots:
    void agreesWithPyTorch_data() {
        QTest::addColumn<QString>("folder");
        QTest::addColumn<QString>("kernels");
        const QDir cases(sourceFolder() / "tests/reference/cases");
        const QStringList names = cases.entryList(QDir::Dirs | QDir::NoDotAndDotDot);
        QVERIFY(names.size() >= 13);
        for (const QString& name : names) {
            for (const std::string& kernels : availableKernels()) {
                QTest::addRow("%s, %s", qPrintable(name), kernels.c_str())
                    << cases.filePath(name) << kernels.c_str();
            }
        }
    }

    void agreesWithPyTorch() {
        QFETCH(QString, folder);
        QFETCH(QString, kernels);
        const fs::path source = folder.toStdString();
        const Scratch scratch;
        for (const Words& words : {Words{"train", source / "experiment.toml", "--out", "run",
                                         "--kernels", kernels.toStdString()},
                                   Words{"export", "run", "--to", "metrics.csv"},
                                   Words{"export", "run", "--to", "weights.safetensors"}}) {
            VERIFY_STATUS(runThaw(words, scratch.path()), 0);
        }
        QCOMPARE(metricsDifference(scratch / "metrics.csv", source / "expected.csv"), "");
        QCOMPARE(weightsDifference(scratch / "weights.safetensors", source), "");
    }
};

QTEST_GUILESS_MAIN(ReferenceTest)
#include "reference_test.moc"
