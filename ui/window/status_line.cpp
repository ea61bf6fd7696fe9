#include "ui/window/status_line.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"
#include "ui/kit/widgets.h"

#include <QHBoxLayout>
#include <QProgressBar>
#include <QPushButton>

#include <cmath>

namespace thaw {
namespace {

using namespace std::chrono_literals;

constexpr int kBarSteps = 1000;

QString activityText(const Controller& controller) {
    const RunState& state = controller.state();
    if (!controller.canSteer()) {
        return StatusLine::tr("Read-only");
    }
    if (controller.isTraining()) {
        return StatusLine::tr("Training");
    }
    if (state.finished()) {
        return StatusLine::tr("Finished");
    }
    return state.stepsDone == 0 ? StatusLine::tr("Ready") : StatusLine::tr("Paused");
}

QString restingText(const Controller& controller) {
    const QString description = qt(controller.experiment().description).simplified();
    return description.isEmpty() ? shortPath(controller.folder()) : description;
}

} // namespace

StatusLine::StatusLine(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_progress(mutedLabel()),
      m_notice(new ElidedLabel), m_bar(new QProgressBar) {
    QAction* cancel = makeAction(this, tr("Cancel"), tr("Give up this work"), tr("Ctrl+."),
                                 [&controller] { controller.tasks().cancelNewest(); });
    addAction(cancel);
    m_cancel = buttonFor(cancel, tr("Cancel"));
    setFont(smallFont());
    m_progress->setObjectName("progress");
    m_progress->setMinimumWidth(1);
    m_notice->setObjectName("notice");
    m_notice->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_bar->setRange(0, kBarSteps);
    m_bar->setTextVisible(false);
    m_bar->setFixedWidth(140);
    m_cancel->setFixedHeight(fontMetrics().height() + 6);
    setFixedHeight(fontMetrics().height() + 14);

    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(4, 0, 4, 0);
    row->setSpacing(12);
    row->addWidget(m_progress);
    row->addWidget(m_notice, 1);
    row->addWidget(m_bar);
    row->addWidget(m_cancel);

    m_noticeEnd.setSingleShot(true);
    m_taskDelay.setSingleShot(true);
    connect(&m_noticeEnd, &QTimer::timeout, this, [this] { showNotice({}); });
    connect(&m_taskDelay, &QTimer::timeout, this, &StatusLine::showTask);
    connect(&controller, &Controller::notice, this, &StatusLine::showNotice);
    connect(&controller, &Controller::runChanged, this, [this] { showNotice({}); });
    connect(&controller, &Controller::statusChanged, this, &StatusLine::showProgress);
    connect(&controller, &Controller::trainingChanged, this, &StatusLine::showProgress);
    connect(&controller.tasks(), &Tasks::changed, this, [this] {
        if (!m_bar->isHidden()) {
            showTask();
        } else if (!m_taskDelay.isActive()) {
            m_taskDelay.start(150ms);
        }
    });
    showProgress();
    showTask();
}

void StatusLine::showProgress() {
    if (!m_controller.hasRun()) {
        m_progress->clear();
        return;
    }
    const RunState& state = m_controller.state();
    const Outline& outline = m_controller.outline();
    QStringList parts{activityText(m_controller), tr("Step %1").arg(qt(grouped(state.stepsDone)))};
    if (state.stepLimit) {
        parts.back() += tr(" of %1").arg(qt(grouped(*state.stepLimit)));
    }
    if (state.writtenElsewhere) {
        parts.front() +=
            m_controller.run().abilities.ownLoop ? tr(" in another process") : tr(" in its script");
    }
    if (m_controller.canSteer() && !m_controller.isTraining() && state.stepsDone == 0) {
        parts << tr("Press F5 to train");
    }
    if (outline.examples > outline.batchSize && state.stepsDone > 0) {
        const Index seen = state.stepsDone * outline.batchSize;
        parts << tr("Epoch %1").arg(qt(grouped((seen - 1) / outline.examples + 1)));
    }
    if (const double speed = state.stepsPerSecond; m_controller.isTraining() && speed > 0) {
        parts << tr("%1 steps/s")
                     .arg(speed < 10 ? numberText(speed, 2) : qt(grouped(std::llround(speed))));
        if (state.stepLimit && !state.finished()) {
            const auto left = static_cast<double>(*state.stepLimit - state.stepsDone);
            parts << tr("%1 left").arg(durationText(left / speed));
        }
    }
    if (state.savedStep > 0) {
        parts << tr("Saved at step %1").arg(qt(grouped(state.savedStep)));
    }
    if (const std::int64_t bytes = m_controller.status().cacheBytes; bytes > 0) {
        parts << tr("%1 cached").arg(qt(byteSize(static_cast<double>(bytes))));
    }
    m_progress->setText(parts.join("  ·  "));
    const CpuSettings& cpu = m_controller.run().cpu;
    m_progress->setToolTip(
        plainTip(shortPath(m_controller.folder()) + '\n' +
                 (m_controller.run().abilities.ownLoop
                      ? tr("%1, %2 kernels").arg(countText(cpu.threads, "thread"), qt(cpu.kernels))
                      : qt(outline.framework))));
}

void StatusLine::showTask() {
    const std::optional<TaskState> task = m_controller.tasks().newest();
    m_bar->setVisible(task.has_value());
    m_cancel->setVisible(task.has_value());
    if (task) {
        m_bar->setValue(qRound(task->share * kBarSteps));
        m_notice->setText(task->text);
    } else {
        m_notice->setText(m_noticeText.isEmpty() ? restingText(m_controller) : m_noticeText);
    }
    m_notice->setForegroundRole(task || !m_noticeText.isEmpty() ? QPalette::WindowText
                                                                : QPalette::PlaceholderText);
}

void StatusLine::showNotice(const QString& text) {
    m_noticeText = text;
    if (!text.isEmpty()) {
        m_noticeEnd.start(8s);
    }
    showTask();
}

} // namespace thaw
