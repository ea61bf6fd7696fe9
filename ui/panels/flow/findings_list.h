#pragma once

#include "core/steer/status.h"

#include <QScrollArea>

namespace thaw {

class Banner;

/// What keeps the model from learning, in words, each with its remedy. Hidden if there is nothing.
class FindingsList : public QScrollArea {
    Q_OBJECT

public:
    explicit FindingsList(QWidget* parent = nullptr);

    void setFindings(const std::vector<Finding>& findings, bool steerable);

    /// Takes the height that the words need at this width, but no more than the room's.
    void fitInto(const QSize& room);

signals:
    void commandRequested(const thaw::Command& command);
    void layerRequested(const QString& name);

private:
    Banner* bannerOf(const Finding& finding);

    std::vector<Finding> m_findings;
    bool m_steerable = false;
    QSize m_room;
};

} // namespace thaw
