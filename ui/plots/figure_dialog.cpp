#include "ui/plots/figure_dialog.h"

#include "core/record/safe_output.h"
#include "ui/jobs/job.h"
#include "ui/kit/question.h"
#include "ui/kit/text.h"
#include "ui/kit/widgets.h"
#include "ui/plots/chart_layout.h"
#include "ui/plots/legend_list.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QDir>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <QSpinBox>

namespace thaw {

namespace {

constexpr const char* kFigureFolderKey = "figures/folder";
constexpr QSize kPreviewSize(520, 440);

QSpinBox* figureSpinBox(double least, double most, double value, const QString& unit,
                        const QString& name, const QString& tip) {
    auto* box = new QSpinBox;
    box->setRange(qRound(least), qRound(most));
    box->setValue(qRound(value));
    box->setSuffix(unit);
    box->setSingleStep(5);
    box->setKeyboardTracking(false);
    box->setObjectName(name);
    box->setToolTip(tip);
    return box;
}

QComboBox* figureChoices(const QStringList& choices, const QString& name, const QString& tip) {
    auto* box = new QComboBox;
    box->addItems(choices);
    box->setObjectName(name);
    box->setToolTip(tip);
    return box;
}

QString withEnding(const QString& file, const QString& format) {
    static const QRegularExpression kEnding(R"(\.(png|svg|pdf)$)",
                                            QRegularExpression::CaseInsensitiveOption);
    return file.endsWith('.' + format, Qt::CaseInsensitive)
               ? file
               : QString(file).remove(kEnding) + '.' + format.toLower();
}

} // namespace

FigureDialog::FigureDialog(std::vector<std::filesystem::path> runs, PlotSettings settings,
                           QWidget* parent)
    : QDialog(parent), m_runs(std::move(runs)), m_settings(std::move(settings)),
      m_plots(figureChoices({"Losses", "Gradient norms", "Who trained when", "All"}, "plots",
                            "Which plots the figure holds")),
      m_steps(figureChoices({"All", "Those in view"}, "steps", "Which steps the figure covers")),
      m_format(figureChoices({"PDF", "SVG", "PNG"}, "format",
                             "PDF and SVG are sharp at any size, and keep text as text")),
      m_width(figureSpinBox(kLeastFigureMm, kMostFigureMm, kTextWidthMm, " mm", "width",
                            "A column is about 85 mm wide and a page's text about 170")),
      m_height(figureSpinBox(kLeastFigureHeightMm, kMostFigureMm, 150, " mm", "height",
                             "The height of the figure")),
      m_fitHeight(new QCheckBox("&Automatic height")),
      m_dpi(figureSpinBox(50, 1200, 300, " dpi", "dpi", "Pixels to the inch of a PNG file")),
      m_file(new QLineEdit), m_preview(mutedLabel("Drawing…")), m_status(mutedLabel()) {
    setWindowTitle("Export figure");
    setAttribute(Qt::WA_DeleteOnClose);
    m_preview->setAlignment(Qt::AlignCenter);
    m_preview->setMinimumSize(kPreviewSize);
    m_status->setWordWrap(true);
    m_status->setObjectName("status");
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    m_save = buttons->button(QDialogButtonBox::Save);
    m_save->setDefault(true);
    makePrimary(m_save);
    connect(buttons, &QDialogButtonBox::accepted, this, &FigureDialog::confirmAndSave);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

    auto* grid = new QGridLayout(this);
    grid->setSpacing(12);
    grid->addLayout(makeForm(), 0, 0);
    grid->addWidget(m_preview, 0, 1);
    grid->addLayout(makeFileRow(), 1, 0, 1, 2);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(m_status, 1);
    bottom->addWidget(buttons);
    grid->addLayout(bottom, 2, 0, 1, 2);
    grid->setColumnStretch(1, 1);
    connect(&m_feed, &SceneFeed::delivered, this, &FigureDialog::takeScene);
    m_resized.setSingleShot(true);
    m_resized.setInterval(150);
    connect(&m_resized, &QTimer::timeout, this, &FigureDialog::renderPreview);
    showFormat();
    orderScene();
}

QFormLayout* FigureDialog::makeForm() {
    m_plots->setCurrentIndex(static_cast<int>(FigurePlots::All));
    m_steps->setEnabled(m_settings.window.span.has_value());
    m_steps->setCurrentIndex(m_steps->isEnabled() ? 1 : 0);
    m_fitHeight->setChecked(true);
    m_fitHeight->setToolTip("Let the height suit the plots and the width");
    m_dpi->setSingleStep(50);
    for (QComboBox* box : {m_plots, m_steps}) {
        connect(box, &QComboBox::currentIndexChanged, this, &FigureDialog::orderScene);
    }
    for (QSpinBox* box : {m_width, m_height}) {
        connect(box, &QSpinBox::valueChanged, this, &FigureDialog::orderScene);
    }
    connect(m_fitHeight, &QCheckBox::toggled, this, &FigureDialog::orderScene);
    connect(m_format, &QComboBox::currentIndexChanged, this, &FigureDialog::showFormat);
    auto* hint = mutedLabel("Smoothing, axes, strips, lanes and ticked runs are as on the screen.");
    hint->setWordWrap(true);
    auto* form = new QFormLayout;
    form->setSpacing(8);
    form->addRow("&Plots", m_plots);
    form->addRow("S&teps", m_steps);
    addChoices(*form);
    form->addRow("&Width", m_width);
    form->addRow("&Height", m_height);
    form->addRow(QString(), m_fitHeight);
    form->addRow("F&ormat", m_format);
    form->addRow("&Resolution", m_dpi);
    form->addRow(hint);
    return form;
}

void FigureDialog::addChoices(QFormLayout& form) {
    const auto field = [this](const QString& name, const QString& blank, const QString& tip) {
        auto* edit = new QLineEdit;
        edit->setObjectName(name);
        edit->setPlaceholderText(blank);
        edit->setToolTip(tip);
        connect(edit, &QLineEdit::textChanged, this, &FigureDialog::orderScene);
        return edit;
    };
    m_title = field("title", "None", "Stands above the plots, or in place of a lone plot's own");
    m_low = field("low", "Lowest", "Where the first plot's value axis begins");
    m_high = field("high", "Highest", "Where the first plot's value axis ends");
    auto* limits = new QHBoxLayout;
    for (QLineEdit* limit : {m_low, m_high}) {
        limit->setMaximumWidth(fontMetrics().horizontalAdvance(QString(10, '0')));
        limits->addWidget(limit);
    }
    auto* curves = new QPushButton("Choose…");
    curves->setObjectName("chooseCurves");
    curves->setToolTip("Choose among all that the run has recorded");
    curves->setAutoDefault(false);
    connect(curves, &QPushButton::clicked, this, [this, curves] {
        auto* list =
            new LegendList(m_choices, curves->mapToGlobal(curves->rect().bottomLeft()), this);
        connect(list, &LegendList::toggled, this, [this](const QString& key, bool shown) {
            (shown ? m_settings.shown : m_settings.hidden).insert(key);
            (shown ? m_settings.hidden : m_settings.shown).remove(key);
            orderScene();
        });
        list->show();
    });
    form.addRow("&Curves", curves);
    form.addRow("T&itle", m_title);
    form.addRow("Limits", limits);
}

QLayout* FigureDialog::makeFileRow() {
    const QDir folder(QSettings().value(kFigureFolderKey, QDir::homePath()).toString());
    m_file->setText(folder.filePath(qtPath(m_runs.front().filename())));
    m_file->setObjectName("file");
    m_file->setToolTip("Where the figure is saved. Its ending chooses the format");
    connect(m_file, &QLineEdit::textChanged, this, [this](const QString& file) {
        const int format = m_format->findText(QFileInfo(file).suffix().toUpper());
        m_format->setCurrentIndex(format >= 0 ? format : m_format->currentIndex());
    });
    auto* label = new QLabel("&File");
    label->setBuddy(m_file);
    auto* choose = new QPushButton("&Browse…");
    choose->setToolTip("Choose the folder and the name");
    choose->setAutoDefault(false);
    connect(choose, &QPushButton::clicked, this, &FigureDialog::browse);
    auto* row = new QHBoxLayout;
    row->addWidget(label);
    row->addWidget(m_file, 1);
    row->addWidget(choose);
    return row;
}

void FigureDialog::showFormat() {
    m_dpi->setEnabled(m_format->currentText() == "PNG");
    if (const QString file = withEnding(m_file->text(), m_format->currentText());
        file != m_file->text()) {
        m_file->setText(file);
    }
}

void FigureDialog::browse() {
    const QString format = m_format->currentText();
    const QString file =
        QFileDialog::getSaveFileName(this, windowTitle(), m_file->text(),
                                     QStringLiteral("%1 (*.%2)").arg(format, format.toLower()));
    if (!file.isEmpty()) {
        m_confirmedFile = file;
        m_file->setText(file);
    }
}

void FigureDialog::orderScene() {
    m_height->setEnabled(!m_fitHeight->isChecked());
    m_figure.reset();
    PlotSettings settings = settingsForFigure(m_settings, m_width->value());
    settings.plots = static_cast<FigurePlots>(m_plots->currentIndex());
    settings.window = m_steps->currentIndex() == 1 ? settings.window : StepWindow();
    settings.title = m_title->text().trimmed();
    settings.low = parseNumber(m_low->text());
    settings.high = parseNumber(m_high->text());
    const bool crossed = settings.low && settings.high && *settings.low >= *settings.high;
    const bool unread = (!settings.low && !m_low->text().isEmpty()) ||
                        (!settings.high && !m_high->text().isEmpty());
    m_status->setText(crossed || unread ? "The limits are numbers, with the lower one first." : "");
    m_save->setEnabled(!crossed && !unread);
    m_feed.order({m_runs, settings, paperLook().colors, ++m_revision});
}

void FigureDialog::takeScene(const SceneFeed::Delivery& delivery) {
    if (!delivery.scene || delivery.revision != m_revision) {
        return;
    }
    if (const auto share = delivery.scene->loading) {
        m_preview->setText(QStringLiteral("Reading the metrics… %1%").arg(qRound(100 * *share)));
        orderScene();
        return;
    }
    m_choices = delivery.scene->choices;
    m_figure = drawFigure(*delivery.scene, m_width->value(),
                          m_fitHeight->isChecked() ? 0 : m_height->value());
    const QSignalBlocker quiet(m_height);
    m_height->setValue(qRound(millimetres(m_figure->size.height())));
    if (m_pendingFile.isEmpty()) {
        renderPreview();
    } else {
        save(std::exchange(m_pendingFile, {}));
    }
}

void FigureDialog::renderPreview() {
    if (!m_figure) {
        return;
    }
    const QSizeF room = QSizeF(m_preview->size().expandedTo(kPreviewSize));
    const double ratio = devicePixelRatioF();
    const double dpi = 96 * ratio *
                       std::min({room.width() / m_figure->size.width(),
                                 room.height() / m_figure->size.height(), 1.5});
    inBackground(this, [this, figure = *m_figure, dpi, ratio, revision = m_revision] {
        return [this, image = figureImage(figure, dpi), ratio, revision] {
            if (revision == m_revision) {
                QPixmap pixmap = QPixmap::fromImage(image);
                pixmap.setDevicePixelRatio(ratio);
                m_preview->setPixmap(pixmap);
                emit previewed();
            }
        };
    });
}

void FigureDialog::resizeEvent(QResizeEvent* event) {
    QDialog::resizeEvent(event);
    m_resized.start();
}

void FigureDialog::confirmAndSave() {
    QString file = withEnding(m_file->text().trimmed(), m_format->currentText());
    file =
        QFileInfo(file.startsWith("~/") ? QDir::homePath() + file.mid(1) : file).absoluteFilePath();
    if (QFileInfo(file).completeBaseName().isEmpty()) {
        m_status->setText("Give the file a name.");
    } else if (!QFileInfo::exists(file) || file == m_confirmedFile ||
               ask(this, windowTitle(), QFileInfo(file).fileName() + " exists. Replace it?",
                   {"Replace"}) == 0) {
        save(file);
    }
}

void FigureDialog::save(const QString& file) {
    m_save->setEnabled(false);
    m_status->setText("Saving…");
    if (!m_figure) {
        m_pendingFile = file;
        return;
    }
    inBackground(this,
                 [this, figure = *m_figure, runs = m_runs, file,
                  dpi = m_dpi->value()]() -> std::function<void()> {
                     try {
                         for (const std::filesystem::path& run : runs) {
                             requireSafeOutput(toPath(file), pathsReadByRun(run));
                         }
                         saveFigure(figure, toPath(file), dpi);
                     } catch (const std::exception& error) {
                         return [this, text = qt(error.what())] {
                             m_save->setEnabled(true);
                             m_status->setText(text);
                             renderPreview();
                         };
                     }
                     return [this, file] {
                         QSettings().setValue(kFigureFolderKey, QFileInfo(file).absolutePath());
                         emit saved(file);
                         accept();
                     };
                 });
}

} // namespace thaw
