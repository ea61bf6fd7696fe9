#include "core/base/cpu_settings.h"
#include "tests/support/paths.h"

#include <QDirIterator>
#include <QProcess>
#include <QTest>

using namespace thaw;

class SymbolsTest : public QObject {
    Q_OBJECT

private slots:
    /// A symbol that two builds shared could put AVX-512 code on a processor without it.
    void buildsShareNoSymbols() {
        const QString folder = QString::fromStdString(test::buildFolder() / "core/engine/kernels");
        int objects = 0;
        for (QDirIterator files(folder, {"*.o"}, QDir::Files, QDirIterator::Subdirectories);
             files.hasNext(); ++objects) {
            const QString file = files.next();
            if (!file.contains("thaw_vector_")) {
                continue;
            }
            const QString build = file.section("thaw_vector_", 1).section('.', 0, 0);
            QProcess nm;
            nm.start("nm", {"--defined-only", "--extern-only", "--demangle", file});
            QVERIFY(nm.waitForFinished());
            for (const QString& line : QString(nm.readAll()).split('\n', Qt::SkipEmptyParts)) {
                QVERIFY2(line.contains(build + "::") || line.contains("DW.ref."), qPrintable(line));
            }
        }
        QVERIFY(objects >= std::ssize(availableKernels()));
    }
};

QTEST_GUILESS_MAIN(SymbolsTest)
#include "symbols_test.moc"
