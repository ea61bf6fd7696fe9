#include "ui/panels/preview/preview_panel.h"

#include "core/data/data.h"
#include "core/record/safe_output.h"
#include "ui/kit/question.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"
#include "ui/panels/live/paced_refresh.h"
#include "ui/panels/preview/confusion_view.h"
#include "ui/panels/preview/make_preview.h"
#include "ui/panels/preview/picture_view.h"
#include "ui/panels/preview/point_view.h"
#include "ui/panels/preview/sound_files.h"
#include "ui/panels/preview/sound_view.h"
#include "ui/panels/small_button.h"
#include "ui/panels/weights_choice.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QStackedWidget>

namespace thaw {

namespace {

// For how long the model may run for one preview.
constexpr PreviewJob::Time kWhileTraining{20};
constexpr PreviewJob::Time kWhilePaused{800};

} // namespace

PreviewPanel::PreviewPanel(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_refresh(new PacedRefresh(controller, this)),
      m_kinds(new QComboBox), m_weights(new WeightsChoice(controller)), m_summary(new ElidedLabel),
      m_previous(smallButton("←", "Earlier examples", "previous")),
      m_next(smallButton("→", "Other examples", "next")),
      m_save(smallButton("Save…", "Save each waveform as a WAV file", "saveSound")),
      m_stack(new QStackedWidget), m_sound(new SoundView), m_pictures(new PictureView),
      m_confusion(new ConfusionView), m_points(new PointView), m_blank(new QWidget),
      m_empty(new EmptyState(m_blank, {}, {})) {
    m_kinds->setToolTip("What to show");
    m_kinds->setAccessibleName("What to show");
    m_kinds->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_kinds->setMaximumWidth(200);
    m_summary->setFont(smallFont());
    m_summary->setForegroundRole(QPalette::PlaceholderText);
    for (QWidget* view :
         std::initializer_list<QWidget*>{m_blank, m_sound, m_pictures, m_confusion, m_points}) {
        m_stack->addWidget(view);
    }
    auto* bar = new QHBoxLayout;
    bar->setSpacing(2);
    bar->addWidget(m_kinds);
    bar->addWidget(m_weights);
    bar->addSpacing(6);
    bar->addWidget(m_summary, 1);
    for (QToolButton* button : {m_previous, m_next, m_save}) {
        bar->addWidget(button);
    }
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(10, 4, 10, 8);
    layout->setSpacing(5);
    layout->addLayout(bar);
    layout->addWidget(m_stack, 1);

    connect(&controller, &Controller::runChanged, this, &PreviewPanel::offerChoices);
    connect(m_refresh, &PacedRefresh::due, this, &PreviewPanel::refresh);
    connect(m_kinds, &QComboBox::currentIndexChanged, this, &PreviewPanel::choose);
    connect(m_weights, &WeightsChoice::stepChanged, m_refresh, &PacedRefresh::invalidate);
    connect(m_previous, &QToolButton::clicked, this, [this] { turnPage(-1); });
    connect(m_next, &QToolButton::clicked, this, [this] { turnPage(1); });
    connect(m_save, &QToolButton::clicked, this, &PreviewPanel::saveSound);
    connect(m_sound, &SoundView::failed, &controller, &Controller::warned);
    offerChoices();
}

const PreviewChoice* PreviewPanel::choice() const {
    return m_kinds->currentIndex() < 0 ? nullptr : &m_choices[m_kinds->currentIndex()];
}

void PreviewPanel::offerChoices() {
    const QSignalBlocker quiet(m_kinds);
    const QString before = m_kinds->currentText();
    m_kinds->clear();
    m_choices.clear();
    if (!m_controller.hasRun()) {
        m_empty->setText("Nothing to preview yet",
                         "Open an experiment to see its sounds, images or predictions.");
    } else if (!m_controller.run().abilities.previews) {
        m_empty->setText("No preview", sentence(m_controller.whyNoEngine()));
    } else {
        m_choices = previewChoices(m_controller.experiment(), m_controller.outline(),
                                   m_controller.run().data->info());
        m_empty->setText(m_choices.empty() ? "Nothing to preview" : "",
                         m_choices.empty()
                             ? "A preview needs a loss that holds a prediction against the data."
                             : "Running the model…");
    }
    for (const PreviewChoice& offered : m_choices) {
        m_kinds->addItem(qt(offered.title));
    }
    m_kinds->setCurrentIndex(std::max(m_kinds->findText(before), m_choices.empty() ? -1 : 0));
    m_kinds->view()->setMinimumWidth(m_kinds->view()->sizeHintForColumn(0) + 24);
    m_kinds->setVisible(m_choices.size() > 1);
    present({});
    choose();
}

void PreviewPanel::choose() {
    m_batchTime = {};
    m_first = 0;
    turnPage(0);
}

Index PreviewPanel::pageSize() const {
    m_pictures->resize(m_stack->size());
    return choice() == nullptr || choice()->kind == PreviewChoice::Kind::Sound
               ? 1
               : m_pictures->capacity(choice()->galleries()) / choice()->galleries();
}

void PreviewPanel::turnPage(int pages) {
    m_first = std::max<Index>(0, m_first + pages * pageSize());
    m_previous->setEnabled(m_first > 0);
    m_refresh->invalidate();
}

void PreviewPanel::resizeEvent(QResizeEvent* /*event*/) {
    if (m_stack->currentWidget() == m_pictures && pageSize() != m_count) {
        m_refresh->invalidate();
    }
}

void PreviewPanel::refresh() {
    if (choice() == nullptr) {
        return;
    }
    m_count = pageSize();
    const PreviewJob start{.choice = *choice(),
                           .first = m_first,
                           .count = m_count,
                           .patience = m_controller.isTraining() ? kWhileTraining : kWhilePaused,
                           .wantedStep = m_weights->step(),
                           .batchTime = m_batchTime};
    const auto make = [start, run = m_controller.sharedRun()](const Asker& ask) {
        for (PreviewJob job = start;;) {
            if (std::optional<PreviewContents> contents = advancePreview(*run, ask, job)) {
                return std::pair(std::move(*contents), job.batchTime);
            }
        }
    };
    m_refresh->run(
        make,
        [this](std::pair<PreviewContents, PreviewJob::Time> made) {
            m_batchTime = made.second;
            present(std::move(made.first));
            emit refreshed();
        },
        [this](const QString& message) {
            m_empty->setText("The preview could not be made", message);
            present({});
        });
}

void PreviewPanel::present(PreviewContents contents) {
    QWidget* shown = m_blank;
    const auto hand = [&](auto* view) {
        using Body = std::remove_cvref_t<decltype(view->contents())>;
        if (auto* body = std::get_if<Body>(&contents.body)) {
            view->setContents(std::move(*body));
            shown = view;
        }
    };
    hand(m_sound);
    hand(m_pictures);
    hand(m_confusion);
    hand(m_points);
    m_stack->setCurrentWidget(shown);
    setFocusProxy(shown == m_sound ? shown : m_kinds->isHidden() ? nullptr : m_kinds);
    m_summary->setText(contents.summary);
    m_previous->setVisible(shown == m_sound || shown == m_pictures);
    m_next->setVisible(shown == m_sound || shown == m_pictures);
    m_save->setVisible(shown == m_sound);
}

void PreviewPanel::saveSound() {
    // Training goes on behind the dialogs, so what was on show is set aside first.
    const SoundContents sound = m_sound->contents();
    const QString picked = QFileDialog::getSaveFileName(
        this, "Save Waveforms: Each File Gets This Name and Its Own",
        QString("step-%1.wav").arg(m_controller.status().stepsDone), "WAV files (*.wav)", nullptr,
        QFileDialog::DontConfirmOverwrite);
    if (picked.isEmpty()) {
        return;
    }
    const std::filesystem::path stem =
        toPath(picked.endsWith(".wav", Qt::CaseInsensitive) ? picked.chopped(4) : picked);
    const bool taken = std::ranges::any_of(sound.tracks, [&](const SoundContents::Track& track) {
        return QFileInfo::exists(qtPath(fileOfTrack(track, stem)));
    });
    if (taken && ask(this, "Replace Files", "Waveforms with this name exist. Replace them?",
                     {"Replace"}) != 0) {
        return;
    }
    m_controller.tasks().run(
        "Saving waveforms", "The waveforms could not be saved",
        [sound, stem, run = m_controller.folder()](const Progress&) {
            for (const SoundContents::Track& track : sound.tracks) {
                requireSafeOutput(fileOfTrack(track, stem), pathsReadByRun(run));
            }
            return saveTracks(sound, stem);
        },
        [controller = &m_controller, stem](const std::vector<std::filesystem::path>& files) {
            emit controller->notice("Saved " + countText(std::ssize(files), "file") + " as " +
                                    shortPath(stem) + "-*.wav");
        });
}

} // namespace thaw
