#include "ui/window/results_view.h"

#include "core/base/text.h"
#include "core/data/answer_files.h"
#include "core/engine/train/assessment_report.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/preview/preview_measures.h"

#include <QHeaderView>
#include <QListView>
#include <QPainter>
#include <QTableView>
#include <QTextBrowser>
#include <QVBoxLayout>

#include <numeric>

namespace thaw {

namespace {

constexpr Index kMostColumnsOfAnswers = 100;
constexpr int kTileSide = 120;

/// The example and what identifies it, and then its class and probabilities, or else its numbers.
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
            return section == 0             ? "Example"
                   : section <= namesEach() ? qt(m_answers->identifiers.begin()[section - 1].first)
                   : m_classes              ? "Class"
                                            : "Answer";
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
        if (index.column() <= namesEach()) {
            return qt(
                m_answers->identifiers.begin()[index.column() - 1].second.begin()[index.row()]);
        }
        if (index.column() < firstNumber()) {
            return m_classes
                       ? qt(m_answers->classes.begin()[std::max_element(row, row + m_width) - row])
                       : "A clip of " + countText(m_width, "sample");
        }
        const float number = row[index.column() - firstNumber()];
        return m_classes ? qt(percentText(number)) : QString::number(number, 'g', 7);
    }

private:
    Index namesEach() const { return std::ssize(m_answers->identifiers); }

    Index firstNumber() const {
        return namesEach() + (m_classes || m_answers->form == Answers::Form::Sound ? 2 : 1);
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

/// A tile for each example: its picture, beside it the answer's if that is one, and a caption.
class AnswerTiles : public QAbstractListModel {
public:
    AnswerTiles(std::shared_ptr<const Answers> answers, QObject* parent)
        : QAbstractListModel(parent), m_answers(std::move(answers)) {}

    /// Many numbers for a picture are better read in a table.
    static bool suit(const Answers& answers) {
        return !answers.picture.empty() ||
               (seesPictures(answers) && (!answers.classes.empty() ||
                                          answers.numbers.size() == std::ssize(answers.examples)));
    }

    QSize pictureSize() const {
        const bool both = seesPictures(*m_answers) && !m_answers->picture.empty();
        return {both ? 2 * kTileSide + 4 : kTileSide, kTileSide};
    }

    int rowCount(const QModelIndex& parent) const override {
        return parent.isValid() ? 0 : static_cast<int>(m_answers->examples.size());
    }

    QVariant data(const QModelIndex& index, int role) const override {
        const QString name = qt(m_answers->examples.begin()[index.row()]).simplified();
        if (role == Qt::DisplayRole) {
            return (answersIn(index.row(), 1) << name).join('\n');
        }
        if (role == Qt::ToolTipRole) {
            return plainTip((QStringList{name} + answersIn(index.row(), 5)).join('\n'));
        }
        return role == Qt::DecorationRole ? QVariant(pictureOf(index.row())) : QVariant();
    }

private:
    static bool seesPictures(const Answers& answers) {
        return answers.seen && !answers.examples.empty();
    }

    /// The `most` likeliest classes, or the one number.
    QStringList answersIn(Index example, Index most) const {
        const Names& classes = m_answers->classes;
        if (classes.empty()) {
            return m_answers->picture.empty()
                       ? QStringList{numberText(m_answers->numbers.data()[example], 5)}
                       : QStringList();
        }
        const float* shares = m_answers->probabilities.data() + example * std::ssize(classes);
        std::vector<std::size_t> order(classes.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) { return shares[i]; });
        QStringList lines;
        for (Index i = 0; i < std::min(most, std::ssize(order)); ++i) {
            lines << qt(classes[order[i]] + ' ' + percentText(shares[order[i]])).simplified();
        }
        return lines;
    }

    QImage pictureOf(Index example) const {
        QList<QImage> parts;
        if (const FieldInfo& field = m_answers->seenField; seesPictures(*m_answers)) {
            // From black to white, or further where the numbers go further.
            const Tensor seen = m_answers->seen(example);
            const auto [low, high] = std::ranges::minmax(seen.values);
            parts << picturesOf(seen, {field.picture, field.channelsLast},
                                {std::min(low, 0.0F), high > 2 ? std::max(high, 255.0F) : 1})[0]
                         .image;
        }
        if (!m_answers->picture.empty()) {
            const Image image = pictureOfAnswer(*m_answers, example);
            parts << (m_answers->form == Answers::Form::Masks
                          ? maskImage(image.height, image.width,
                                      [&](Index i) { return image.indices.begin()[i]; })
                          : QImage(image.pixels.data(), static_cast<int>(image.width),
                                   static_cast<int>(image.height), image.width * image.channels,
                                   image.channels == 1 ? QImage::Format_Grayscale8
                                                       : QImage::Format_RGB888)
                                .copy());
        }
        // The model saw a stretched picture, and it is shown in the shape of its file.
        const Shape& own = m_answers->sizes.begin()[example];
        QImage tile(pictureSize(), QImage::Format_ARGB32_Premultiplied);
        tile.fill(Qt::transparent);
        QPainter painter(&tile);
        for (int left = 0; const QImage& part : parts) {
            QRect frame({},
                        (own.empty() ? part.size()
                                     : QSize(static_cast<int>(own[1]), static_cast<int>(own[0])))
                            .scaled(kTileSide, kTileSide, Qt::KeepAspectRatio));
            frame.moveCenter(QRect(left, 0, kTileSide, kTileSide).center());
            painter.setRenderHint(QPainter::SmoothPixmapTransform, 2 * part.width() > kTileSide);
            painter.drawImage(frame, part);
            left += kTileSide + 4;
        }
        return tile;
    }

    std::shared_ptr<const Answers> m_answers;
};

QString htmlTable(const ReportTable& table) {
    QString html = QString("<p style='margin:14px 0 2px'><b>%1</b></p><table cellspacing=0>")
                       .arg(qt(table.title));
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        html += "<tr>";
        for (std::size_t column = 0; const std::string& cell : table.rows[row]) {
            const bool number = column >= table.firstNumber && column < table.endOfNumbers;
            const bool faint = row == 0 || (table.matrix && number && cell == "0");
            html +=
                QString("<td align=%1 style='padding:2px 18px 2px 0; color:%2; "
                        "font-weight:%3'>%4</td>")
                    .arg(number ? "right" : "left", (faint ? theme().muted : theme().text).name(),
                         table.matrix && column == row ? "bold" : "normal",
                         qt(cell).toHtmlEscaped());
            ++column;
        }
        html += "</tr>";
    }
    return html + "</table>";
}

} // namespace

ResultsView::ResultsView(const QString& invitation, QWidget* parent)
    : QWidget(parent), m_table(new QTableView), m_pictures(new QListView),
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
    m_pictures->setObjectName("pictures");
    m_pictures->setAccessibleName(tr("Answers"));
    m_pictures->setFrameShape(QFrame::NoFrame);
    m_pictures->setViewMode(QListView::IconMode);
    m_pictures->setMovement(QListView::Static);
    m_pictures->setResizeMode(QListView::Adjust);
    m_pictures->setUniformItemSizes(true);
    m_pictures->setTextElideMode(Qt::ElideMiddle);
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
    if (!AnswerTiles::suit(*answers)) {
        const std::unique_ptr<QAbstractItemModel> before(m_table->model());
        m_table->setModel(new AnswersModel(answers, m_table));
        m_table->resizeColumnsToContents();
        showOnly(m_table);
        return;
    }
    const std::unique_ptr<QAbstractItemModel> before(m_pictures->model());
    auto* tiles = new AnswerTiles(answers, m_pictures);
    m_pictures->setGridSize(tiles->pictureSize() + QSize(10, 2 * fontMetrics().height() + 18));
    m_pictures->setModel(tiles);
    showOnly(m_pictures);
}

void ResultsView::showAssessment(const Assessment& assessment) {
    QString html;
    for (const Assessment::OfLoss& result : assessment.losses) {
        html +=
            QString("<h3>%1: %2%3</h3>")
                .arg(qt(result.name).toHtmlEscaped(), numberText(result.loss, 4),
                     result.classes.empty() ? ""
                                            : qt(", accuracy " + percentText(result.accuracy())));
        for (const ReportTable& table : reportTables(result)) {
            html += htmlTable(table);
        }
    }
    m_report->setHtml(html);
    showOnly(m_report);
}

} // namespace thaw
