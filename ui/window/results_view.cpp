#include "ui/window/results_view.h"

#include "core/base/text.h"
#include "core/data/answer_files.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/preview/picture_view.h"

#include <QHeaderView>
#include <QTableView>
#include <QTextBrowser>
#include <QVBoxLayout>

#include <cmath>

namespace thaw {

namespace {

constexpr Index kMostColumnsOfAnswers = 100;
constexpr Index kMostPicturesOfAnswers = 96;
constexpr Index kWidestConfusion = 30;

QString percentText(double share) {
    return std::isnan(share) ? "–" : QString::number(100 * share, 'f', 1) + '%';
}

/// The example, and then its class and probabilities, or else its numbers.
class AnswersModel : public QAbstractTableModel {
public:
    AnswersModel(std::shared_ptr<const Answers> answers, QObject* parent)
        : QAbstractTableModel(parent), m_answers(std::move(answers)),
          m_classes(!m_answers->classes.empty()),
          m_numbers(m_classes ? m_answers->probabilities : m_answers->numbers),
          m_rows(m_numbers.shape.empty() ? 1 : m_numbers.shape[0]),
          m_width(m_numbers.size() / m_rows) {}

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(m_rows);
    }

    int columnCount(const QModelIndex& parent) const override {
        const Index shown =
            m_answers->form == Answers::Form::Sound ? 0 : std::min(m_width, kMostColumnsOfAnswers);
        return parent.isValid() ? 0 : static_cast<int>(firstNumber() + shown);
    }

    QVariant headerData(int section, Qt::Orientation /*orientation*/, int role) const override {
        const Index number = section - firstNumber();
        if (role == Qt::TextAlignmentRole) {
            return alignmentOf(section);
        }
        if (role != Qt::DisplayRole) {
            return {};
        }
        if (number < 0) {
            return section == 0 ? "Example" : m_classes ? "Class" : "Answer";
        }
        return m_classes      ? qt(m_answers->classes.begin()[number])
               : m_width == 1 ? QString("Answer")
                              : qt(fmt::format("{}_{}", m_answers->layer, number));
    }

    QVariant data(const QModelIndex& index, int role) const override {
        if (role == Qt::TextAlignmentRole) {
            return alignmentOf(index.column());
        }
        if (role != Qt::DisplayRole) {
            return {};
        }
        const float* row = m_numbers.data() + index.row() * m_width;
        if (index.column() == 0) {
            return m_answers->examples.empty() ? QString()
                                               : qt(m_answers->examples.begin()[index.row()]);
        }
        if (index.column() < firstNumber()) {
            return m_classes
                       ? qt(m_answers->classes.begin()[std::max_element(row, row + m_width) - row])
                       : "A clip of " + countText(m_width, "sample");
        }
        const float number = row[index.column() - firstNumber()];
        return m_classes ? percentText(number) : QString::number(number, 'g', 7);
    }

private:
    Index firstNumber() const {
        return m_classes || m_answers->form == Answers::Form::Sound ? 2 : 1;
    }

    QVariant alignmentOf(int column) const {
        return QVariant::fromValue(Qt::AlignVCenter |
                                   (column < firstNumber() ? Qt::AlignLeft : Qt::AlignRight));
    }

    std::shared_ptr<const Answers> m_answers;
    bool m_classes;
    const Tensor& m_numbers;
    Index m_rows;
    Index m_width;
};

/// The first row holds headings. The columns from `firstNumber` up to `endOfNumbers` are set right.
QString htmlTable(const QString& title, const std::vector<QStringList>& rows, int firstNumber,
                  int endOfNumbers, bool boldDiagonal = false) {
    QString html =
        QString("<p style='margin:14px 0 2px'><b>%1</b></p><table cellspacing=0>").arg(title);
    for (std::size_t row = 0; row < rows.size(); ++row) {
        html += "<tr>";
        for (int column = 0; column < rows[row].size(); ++column) {
            html +=
                QString(
                    "<td align=%1 style='padding:2px 18px 2px 0; color:%2; font-weight:%3'>%4</td>")
                    .arg(column >= firstNumber && column < endOfNumbers ? "right" : "left",
                         (row == 0 || (boldDiagonal && column > 0 && rows[row][column] == "0")
                              ? theme().muted
                              : theme().text)
                             .name(),
                         boldDiagonal && std::cmp_equal(column, row) ? "bold" : "normal",
                         rows[row][column].toHtmlEscaped());
        }
        html += "</tr>";
    }
    return html + "</table>";
}

QString classesAsHtml(const Assessment::OfLoss& result) {
    const Index count = std::ssize(result.classes);
    std::vector<QStringList> shares{{"Class", "Precision", "Recall"}};
    std::vector<QStringList> matrix{QStringList{""} + qtList(result.classes)};
    for (Index i = 0; i < count; ++i) {
        shares.push_back({qt(result.classes.begin()[i]), percentText(result.precision(i)),
                          percentText(result.recall(i))});
        matrix.push_back({shares.back()[0]});
        for (Index answered = 0; answered < count && count <= kWidestConfusion; ++answered) {
            matrix.back() << qt(grouped(result.count(i, answered)));
        }
    }
    if (count <= kWidestConfusion) {
        return htmlTable("By class", shares, 1, 3) +
               htmlTable("Confusion: a row for each true class, a column for each answer", matrix,
                         1, static_cast<int>(count) + 1, true);
    }
    std::vector<QStringList> wrong{{"Class", "Taken for", "Times"}};
    for (const auto& [expected, answered] : result.commonestConfusions(kWidestConfusion)) {
        wrong.push_back({qt(result.classes.begin()[expected]), qt(result.classes.begin()[answered]),
                         qt(grouped(result.count(expected, answered)))});
    }
    return htmlTable("The commonest confusions", wrong, 2, 3) + htmlTable("By class", shares, 1, 3);
}

} // namespace

ResultsView::ResultsView(const QString& invitation, QWidget* parent)
    : QWidget(parent), m_table(new QTableView), m_pictures(new PictureView),
      m_report(new QTextBrowser) {
    m_empty = new EmptyState(this, invitation, tr("It is read as the training data was."));
    m_table->setObjectName("answers");
    m_table->setAccessibleName(tr("Answers"));
    m_table->setFrameShape(QFrame::NoFrame);
    m_table->setShowGrid(false);
    m_table->setWordWrap(false);
    m_table->setTabKeyNavigation(false);
    m_table->setSelectionBehavior(QAbstractItemView::SelectRows);
    m_table->verticalHeader()->hide();
    m_table->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
    m_table->horizontalHeader()->setMinimumSectionSize(6 * fontMetrics().height());
    m_table->horizontalHeader()->setMaximumSectionSize(360);
    m_report->setObjectName("report");
    m_report->setAccessibleName(tr("Results"));
    m_report->setFrameShape(QFrame::NoFrame);
    m_report->document()->setDocumentMargin(12);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    for (QWidget* page : std::initializer_list<QWidget*>{m_table, m_pictures, m_report}) {
        layout->addWidget(page);
    }
    clear();
}

void ResultsView::showOnly(QWidget* shown) {
    for (QWidget* page : std::initializer_list<QWidget*>{m_table, m_pictures, m_report, m_empty}) {
        page->setVisible(page == shown);
    }
}

void ResultsView::clear() {
    showOnly(m_empty);
}

void ResultsView::showAnswers(const std::shared_ptr<const Answers>& answers) {
    if (answers->picture.empty()) {
        const std::unique_ptr<QAbstractItemModel> before(m_table->model());
        m_table->setModel(new AnswersModel(answers, m_table));
        m_table->resizeColumnsToContents();
        showOnly(m_table);
        return;
    }
    std::vector<PictureContents::Picture> pictures;
    for (Index i = 0; i < std::min(std::ssize(answers->examples), kMostPicturesOfAnswers); ++i) {
        const Image image = pictureOfAnswer(*answers, i);
        const QString name = qt(answers->examples.begin()[i]);
        pictures.push_back(
            {QImage(image.pixels.data(), static_cast<int>(image.width),
                    static_cast<int>(image.height), image.width * image.channels,
                    image.channels == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888)
                 .copy(),
             name, name});
    }
    m_pictures->setContents({{{{}, std::move(pictures)}}});
    showOnly(m_pictures);
}

void ResultsView::showAssessment(const Assessment& assessment) {
    QString html;
    for (const Assessment::OfLoss& result : assessment.losses) {
        html +=
            QString("<h3>%1: %2%3</h3>")
                .arg(qt(result.name).toHtmlEscaped(), numberText(result.loss, 4),
                     result.classes.empty() ? "" : ", accuracy " + percentText(result.accuracy()));
        html += result.classes.empty() ? "" : classesAsHtml(result);
        const bool single = !result.worst.empty() && !result.worst[0].expected.empty();
        std::vector<QStringList> worst{{"Example", result.classes.empty() ? "Off by" : "Loss",
                                        single ? "Expected" : "", single ? "Answered" : ""}};
        for (const Assessment::Miss& miss : result.worst) {
            worst.push_back(
                {qt(miss.example), numberText(miss.size, 4), qt(miss.expected), qt(miss.answered)});
        }
        html += result.worst.empty() ? "" : htmlTable("The worst examples", worst, 1, 2);
    }
    m_report->setHtml(html);
    showOnly(m_report);
}

} // namespace thaw
