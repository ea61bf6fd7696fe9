#include "core/base/files.h"
#include "core/base/version.h"
#include "core/engine/layers/catalogue.h"
#include "core/engine/losses/catalogue.h"
#include "core/experiment/experiment.h"
#include "core/experiment/paths.h"
#include "core/formats/toml.h"
#include "core/steer/catalogue.h"
#include "tests/support/errors.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"
#include "tests/support/scratch.h"

#include <QTest>

using namespace thaw;
using namespace thaw::test;

namespace {

QString sourceText(const QString& file) {
    return bytesOf(sourceFolder() / file.toStdString());
}

QStringList manualPages() {
    QStringList pages{"README.md"};
    for (const QString& name : QDir(sourceFolder() / "docs").entryList({"*.md"})) {
        pages.append("docs/" + name);
    }
    return pages;
}

struct Block {
    QString language;
    QString text;
};

std::vector<Block> blocksOf(const QString& page) {
    const QRegularExpression fenced(R"(^ *```(\w*)\n(.*?)^ *```$)",
                                    QRegularExpression::MultilineOption |
                                        QRegularExpression::DotMatchesEverythingOption);
    std::vector<Block> blocks;
    for (const QRegularExpressionMatch& match : fenced.globalMatch(sourceText(page))) {
        blocks.push_back({match.captured(1), match.captured(2)});
    }
    return blocks;
}

QStringList matchesOf(const QString& text, const QString& pattern) {
    QStringList found;
    const QRegularExpression expression(pattern, QRegularExpression::MultilineOption);
    for (const QRegularExpressionMatch& match : expression.globalMatch(text)) {
        found.append(match.captured(1));
    }
    return found;
}

const QString kOptionPattern = R"((?:^|[\s,])(--[a-z][-a-z]*))";

bool namesFiles(const Experiment& experiment) {
    return experiment.model.weights || experiment.training.fromCheckpoint ||
           std::ranges::any_of(experiment.data.train,
                               [](const FieldSpec& field) { return pathOfField(field.source); });
}

std::string settingsInWords(const LayerType& type) {
    Names settings;
    for (const Setting& setting : type.settings) {
        settings.push_back(fmt::format("`{}{}{}`: {}", setting.key,
                                       setting.fallback.empty() ? "" : " = ", setting.fallback,
                                       setting.help));
    }
    return fmt::format("{}", fmt::join(settings, "<br>"));
}

QString catalogueTable(const std::vector<LayerType>& types) {
    std::string table = "| Type | What it is | Settings |\n|---|---|---|\n";
    for (std::size_t i = 0; i < types.size(); ++i) {
        const std::string settings = settingsInWords(types[i]);
        const bool same = i > 0 && !settings.empty() && settings == settingsInWords(types[i - 1]);
        table += fmt::format("| `{}` | {} | {} |\n", types[i].name, types[i].help,
                             same ? "As above" : settings);
    }
    return QString::fromStdString(table).replace("*", "\\*");
}

QString commandTable() {
    constexpr std::array kArguments{"names",  "members",         "a number",      "a whole number",
                                    "`true`", "numbers by name", "words by name", "a step"};
    std::string table = "| Command | Takes | Effect |\n|---|---|---|\n";
    for (const CommandType& type : commandCatalogue()) {
        table += fmt::format("| `{}` | {} | {}", type.key,
                             kArguments.at(static_cast<std::size_t>(type.takes)), type.help);
        for (const CommandType::Option& option : type.options) {
            table += fmt::format(
                ". `{}{}`: {}", option.key,
                option.fallback.isString() ? "" : fmt::format(" = {}", option.fallback.asInteger()),
                option.help);
        }
        table += type.needsEngine ? ". Not in a script |\n" : " |\n";
    }
    return QString::fromStdString(table);
}

} // namespace

/// Holds the manual to the program. A `toml` block with `format = 1` is a whole experiment, which a
/// first line `# NAME.toml` names; an `sh` block is run; a `console` block is only looked at.
class DocsTest : public QObject {
    Q_OBJECT

    QMap<QString, QStringList> m_options; ///< By command; the window's are under "".

    static void verifySnippet(const QString& text, const Scratch& scratch, int index) {
        if (matchesOf(text, "^(format = 1)").isEmpty()) {
            const auto read = [&] {
                const Value document = parseToml(text.toStdString(), "snippet");
                if (const Value* schedule = document.find("schedule")) {
                    scheduleFrom(*schedule);
                }
            };
            QCOMPARE(errorOf(read), "no error");
            return;
        }
        const std::string name =
            matchesOf(text, R"(\A# (\S+\.toml)$)").value(0, "snippet.toml").toStdString();
        const std::filesystem::path file = scratch.write(name, text.toStdString());
        QCOMPARE(errorOf([&] { loadExperiment(file); }), "no error");
        if (!namesFiles(loadExperiment(file))) {
            const std::string run = fmt::format("snippet-{}", index);
            VERIFY_STATUS(runThaw({"train", name, "--steps", "3", "--out", run}, scratch.path()),
                          0);
        }
    }

    void verifyShownCommands(QString text) const {
        for (const QString& line :
             matchesOf(text.remove("\\\n"), R"(^\$ (?:.*[ /])?thaw ([^#|;&\n]*))")) {
            const QString first = line.section(' ', 0, 0);
            const QStringList known = m_options.value(m_options.contains(first) ? first : "");
            for (const QString& option : matchesOf(line, kOptionPattern)) {
                QVERIFY2(known.contains(option), qPrintable(line));
            }
        }
    }

private slots:
    void initTestCase() {
        const Scratch scratch;
        const QString help = runThaw({"--help"}, scratch.path()).output;
        m_options[""] = matchesOf(help, kOptionPattern);
        for (const QString& command : matchesOf(help.section("Commands:", 1), "^  ([a-z]+) ")) {
            m_options[command] = matchesOf(
                runThaw({command.toStdString(), "--help"}, scratch.path()).output, kOptionPattern);
        }
        QVERIFY(m_options.value("train").contains("--out"));
    }

    void blocksWork_data() {
        QTest::addColumn<QString>("page");
        for (const QString& page : manualPages()) {
            QTest::newRow(qPrintable(page)) << page;
        }
    }

    void blocksWork() {
        QFETCH(QString, page);
        const Scratch scratch;
        VERIFY_STATUS(runThaw({"examples", "--to", "."}, scratch.path()), 0);
        int index = 0;
        for (const Block& block : blocksOf(page)) {
            if (block.language == "toml") {
                verifySnippet(block.text, scratch, ++index);
            } else if (block.language == "console") {
                verifyShownCommands(block.text);
            } else if (block.language == "sh") {
                const Words words{"-exc", block.text.toStdString()};
                VERIFY_STATUS(finish(*startProgram("bash", words, scratch.path())), 0);
            }
        }
    }

    void linksLeadSomewhere() {
        for (const QString& page : manualPages()) {
            const std::filesystem::path folder =
                (sourceFolder() / page.toStdString()).parent_path();
            const QRegularExpression code("```.*?```",
                                          QRegularExpression::DotMatchesEverythingOption);
            for (const QString& link :
                 matchesOf(sourceText(page).remove(code), R"(\]\(([^:#)]+)[#)])")) {
                QVERIFY2(exists(folder / link.toStdString()), qPrintable(page + ": " + link));
            }
        }
    }

    void theChangelogBeginsWithThisRelease() {
        const QString release = QString::fromStdString(std::string(version()));
        QCOMPARE(matchesOf(sourceText("CHANGELOG.md"), R"(^## (\S+))").first(), release);
        QCOMPARE(matchesOf(sourceText("resources/packaging/org.thaw.thaw.metainfo.xml"),
                           R"re(<release version="(.*?)")re")
                     .first(),
                 release);
    }

    void everyCommandAndOptionIsDocumented() {
        for (const char* file : {"docs/command-line.md", "resources/thaw.1"}) {
            const QString text = sourceText(file).remove('\\');
            for (const QString& command : m_options.keys()) {
                for (const QString& word : m_options[command] + QStringList{command}) {
                    QVERIFY2(text.contains(word), qPrintable(file + (" lacks " + word)));
                }
            }
        }
    }

    void bashCompletesWhatTheProgramTakes() {
        const Scratch scratch;
        const auto offered = [&](const QString& typed) {
            const std::string script = R"(. "$0"; COMP_WORDS=(thaw $1)
                COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _thaw thaw; echo -n "${COMPREPLY[@]}")";
            const Words words{"-c", script, sourceFolder() / "resources/thaw.bash",
                              typed.toStdString()};
            const QStringList all =
                finish(*startProgram("bash", words, scratch.path())).output.split(' ');
            return QSet(all.begin(), all.end());
        };
        for (const QString& command : m_options.keys()) {
            const QStringList& options = m_options[command];
            QCOMPARE(offered(command + " --"), QSet(options.begin(), options.end()));
            QVERIFY(command.isEmpty() || offered(command.left(2)).contains(command));
        }
        QCOMPARE(offered("export run --plot = gr"), QSet<QString>{"gradients"});
        QCOMPARE(offered("examples two"), QSet<QString>{"two-branches"});
    }

    void theSlurmScriptStartsAndResumes() {
        const Scratch scratch;
        const std::vector<Block> blocks = blocksOf("docs/sweeps.md");
        const auto job = std::ranges::find(blocks, "bash", &Block::language);
        QVERIFY(job != blocks.end());
        scratch.write("job", job->text.toStdString());
        const Words words{"-ec", R"(thaw examples two-branches > model.toml
            mkdir -p sweep/rate-0.003
            export SLURM_ARRAY_TASK_ID=1 SLURM_CPUS_PER_TASK=1
            bash job; bash job)"};
        const Outcome outcome = finish(*startProgram("bash", words, scratch.path()));
        VERIFY_STATUS(outcome, 0);
        VERIFY_CONTAINS(outcome.output, "The run has done its");
    }

    void everyKeyIsDocumented() {
        const QString text = sourceText("docs/experiment-file.md");
        for (const char* table : {"", "data", "model", "objective", "training"}) {
            for (const std::string& key : experimentKeys(table)) {
                const QRegularExpression quoted(QString(R"([`\[.]%1\b)").arg(key.c_str()));
                QVERIFY2(text.contains(quoted), key.c_str());
            }
        }
    }

    void theLibrarysPageShowsTheTestedExample() {
        QVERIFY(sourceText("docs/library.md")
                    .contains(sourceText("docs/library-example/take_turns.cpp")));
    }

    void theTablesAreThoseOfTheCatalogues() {
        const QString page = "docs/experiment-file.md";
        QString wanted = sourceText(page);
        for (const auto& [name, table] : {std::pair("layers", catalogueTable(layerCatalogue())),
                                          std::pair("losses", catalogueTable(lossCatalogue())),
                                          std::pair("commands", commandTable())}) {
            const QString mark = QString("<!-- %1 -->\n\n").arg(name);
            QVERIFY(wanted.contains(mark));
            const qsizetype start = wanted.indexOf(mark) + mark.size();
            wanted.replace(start, wanted.indexOf("\n\n", start) + 1 - start, table);
        }
        if (qEnvironmentVariableIsSet("THAW_UPDATE_DOCS")) {
            writeFile(sourceFolder() / page.toStdString(), wanted.toStdString());
        }
        QVERIFY2(sourceText(page) == wanted,
                 "Run this test with THAW_UPDATE_DOCS=1 to update them");
    }
};

QTEST_GUILESS_MAIN(DocsTest)
#include "docs_test.moc"
