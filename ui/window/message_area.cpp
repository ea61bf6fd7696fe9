#include "ui/window/message_area.h"

#include "core/base/text.h"
#include "ui/document/controller.h"
#include "ui/kit/text.h"
#include "ui/window/data_dialog.h"

#include <QVBoxLayout>

namespace thaw {

MessageArea::MessageArea(Controller& controller, QWidget* parent)
    : QWidget(parent), m_controller(controller), m_column(new QVBoxLayout(this)) {
    m_column->setContentsMargins(8, 8, 8, 0);
    hide();
    connect(&controller, &Controller::failed, this, [this](auto& title, auto& message) {
        post(Banner::Tone::Danger, title, sentence(message),
             [this](Banner& banner) { emit failureShown(banner); });
    });
    connect(&controller, &Controller::warned, this,
            [this](const QString& text) { post(Banner::Tone::Warning, {}, sentence(text)); });
    connect(&controller, &Controller::diverged, this, &MessageArea::tellOfDivergence);
    connect(&controller, &Controller::writeFailed, this, &MessageArea::tellOfFailedWrite);
    connect(&controller, &Controller::runChanged, this, [this] {
        for (Banner* banner : banners()) {
            dismiss(banner);
        }
        tellOfAccess();
    });
    connect(&controller, &Controller::statusChanged, this, [this] {
        if (m_following != m_controller.state().writtenElsewhere) {
            tellOfAccess();
        }
    });
    connect(&controller, &Controller::trainingChanged, this, [this] {
        if (m_controller.isTraining()) {
            dismiss(m_halt);
        }
    });
}

QList<Banner*> MessageArea::banners() const {
    QList<Banner*> shown;
    for (int index = 0; index < m_column->count(); ++index) {
        shown << static_cast<Banner*>(m_column->itemAt(index)->widget());
    }
    return shown;
}

Banner* MessageArea::post(Banner::Tone tone, const QString& title, const QString& message,
                          const std::function<void(Banner&)>& addButtons) {
    constexpr int kMostBanners = 3;
    QString whole = message;
    for (Banner* banner : banners()) {
        if (banner->title() != title) {
            continue;
        }
        // Warnings, which have no title, gather in one banner. Any other replaces its like.
        if (title.isEmpty()) {
            whole = banner->message() + (banner->message().contains(message) ? "" : '\n' + message);
        }
        dismiss(banner);
    }
    if (m_column->count() == kMostBanners) {
        dismiss(banners().front());
    }
    auto* banner = new Banner(tone, title, whole, this);
    if (addButtons) {
        addButtons(*banner);
    }
    banner->addButton(tr("Dismiss"), tr("Hide this message"), [this, banner] { dismiss(banner); });
    m_column->addWidget(banner);
    show();
    return banner;
}

void MessageArea::dismiss(Banner* banner) {
    if (banner != nullptr) {
        m_column->removeWidget(banner);
        banner->hide();
        banner->deleteLater();
        showIfAny();
    }
}

void MessageArea::showIfAny() {
    setVisible(m_column->count() > 0);
}

void MessageArea::tellOfAccess() {
    dismiss(m_access);
    m_following = m_controller.state().writtenElsewhere;
    if (!m_controller.hasRun() || m_controller.canSteer()) {
        return;
    }
    const QString why = sentence(qt(m_controller.run().whyUntrainable));
    const auto offerBranch = [this](Banner& banner) {
        banner.addButton(tr("Branch here"), tr("Go on from the latest step as a run of your own"),
                         [this] { m_controller.opener().branch(m_controller.state().stepsDone); });
    };
    if (!m_controller.run().abilities.ownLoop) {
        m_access =
            post(Banner::Tone::Note, tr("The script has ended"),
                 tr("Start it again with resume=True to go on; this window then steers it."));
    } else if (m_controller.run().lacksData) {
        m_access = post(Banner::Tone::Warning, tr("This run can be viewed, but not trained"), why,
                        [this](Banner& banner) {
                            banner.addButton(tr("Find the data…"), tr("Say where the data is now"),
                                             [this] { askForDataPaths(m_controller, window()); });
                        });
    } else {
        m_access = post(Banner::Tone::Warning, tr("This run is read-only"), why,
                        m_controller.run().abilities.rewinds ? offerBranch
                                                             : std::function<void(Banner&)>());
    }
}

void MessageArea::tellOfDivergence(const QString& message) {
    m_halt = post(
        Banner::Tone::Danger, tr("Training stopped"), sentence(message), [this](Banner& banner) {
            banner.addButton(
                tr("Rewind with a lower rate"),
                tr("Go back some steps as a new run, with a tenth of the learning rate"), [this] {
                    // The weights have blown up well before they overflow.
                    const std::int64_t now = m_controller.state().stepsDone;
                    const std::int64_t back = std::max<std::int64_t>(100, now / 10);
                    m_controller.opener().rewindWithLowerRate(
                        std::max(m_controller.run().firstStep, now - back));
                });
        });
}

void MessageArea::tellOfFailedWrite(const QString& message) {
    m_halt = post(Banner::Tone::Danger, tr("Training is paused"),
                  sentence(message) + tr(" Nothing is lost, and it can go on once there is room."),
                  [this](Banner& banner) {
                      banner.addButton(tr("Try again"), tr("Write what is waiting, and train on"),
                                       [this] { m_controller.setTraining(true); });
                  });
}

} // namespace thaw
