#pragma once

#include "ui/kit/painting.h"
#include "ui/kit/theme.h"

#include <QBoxLayout>
#include <QPainter>
#include <QWidget>

namespace thaw {

/// A rounded card around one widget.
class CardFrame : public QWidget {
public:
    explicit CardFrame(QWidget* content, int margin = 6) {
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins(margin, margin, margin, margin);
        layout->addWidget(content);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        paintBox(painter, rect(), theme().card, theme().border, 8);
    }
};

} // namespace thaw
