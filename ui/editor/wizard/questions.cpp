#include "ui/editor/wizard/questions.h"

#include "ui/kit/text.h"
#include "ui/kit/widgets.h"

#include <QComboBox>
#include <QFormLayout>

namespace thaw {

namespace {

QString captionOfKey(const std::string& key) {
    static const std::map<std::string, QString> kCaptions{
        {"encoding", "&Encoding"},      {"header", "&Header"}, {"totals", "T&otals"},
        {"decimal", "&Numbers"},        {"date", "&Dates"},    {"missing", "&Gaps"},
        {"match_case", "&Letter case"}, {"range", "Ran&ge"},   {"sheet", "S&heet"}};
    return kCaptions.contains(key) ? kCaptions.at(key) : qt(key);
}

} // namespace

Questions::Questions(QWidget* parent) : QWidget(parent), m_form(new QFormLayout(this)) {
    m_form->setContentsMargins({});
    m_form->setFieldGrowthPolicy(QFormLayout::FieldsStayAtSizeHint);
    hide();
}

void Questions::ask(const Undecided& question, int chosen) {
    // An encoding that did not fit is asked for again, and the menu is there already.
    if (auto* asked = findChild<QComboBox*>(qt(question.key()))) {
        asked->setFocus();
        return;
    }
    auto* menu = new QComboBox;
    menu->setObjectName(qt(question.key()));
    menu->setToolTip(plainTip("Sets the key " + qt(question.key()) + " in the experiment"));
    menu->setPlaceholderText("Choose…");
    for (const Undecided::Choice& choice : question.choices()) {
        menu->addItem(qt(choice.meaning).left(120));
    }
    menu->setCurrentIndex(chosen);
    connect(menu, &QComboBox::activated, this, [this, question](int index) {
        // What was said of one sheet does not hold for another.
        while (question.key() == "sheet" && m_form->rowCount() > 1) {
            m_form->removeRow(1);
            m_answers = {};
        }
        m_answers.set(question.key(), question.choices().at(static_cast<std::size_t>(index)).value);
        emit answered();
    });
    QLabel* caption = mutedLabel(captionOfKey(question.key()));
    caption->setBuddy(menu);
    m_form->addRow(caption, menu);
    show();
    if (chosen < 0) {
        menu->setFocus();
    }
}

void Questions::clear() {
    while (m_form->rowCount() > 0) {
        m_form->removeRow(0);
    }
    m_answers = {};
    hide();
}

} // namespace thaw
