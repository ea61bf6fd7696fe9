#pragma once

#include "ui/kit/banner.h"

#include <QPointer>

class QVBoxLayout;

namespace thaw {

class Controller;

/// Banners for what has gone wrong or needs a choice. None of them blocks.
class MessageArea : public QWidget {
    Q_OBJECT

public:
    explicit MessageArea(Controller& controller, QWidget* parent = nullptr);

    /// Shows a banner until it is dismissed or another run opens. `addButtons` gives it its own.
    Banner* post(Banner::Tone tone, const QString& title, const QString& message,
                 const std::function<void(Banner&)>& addButtons = {});
    void dismiss(Banner* banner);

    /// For when it has been given another parent.
    void showIfAny();

signals:
    /// A failure is about to be shown, and may be given a button.
    void failureShown(Banner& banner);

private:
    QList<Banner*> banners() const;
    void tellOfAccess();
    void tellOfDivergence(const QString& message);
    void tellOfFailedWrite(const QString& message);

    Controller& m_controller;
    QVBoxLayout* m_column;
    QPointer<Banner> m_halt;   ///< Why training stopped. It goes when training goes on.
    QPointer<Banner> m_access; ///< Why the run cannot be steered.
    bool m_following = false;
};

} // namespace thaw
