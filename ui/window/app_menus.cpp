#include "ui/window/app_menus.h"

#include "core/base/version.h"
#include "ui/kit/actions.h"
#include "ui/kit/text.h"
#include "ui/kit/theme.h"

#include <QActionGroup>
#include <QApplication>
#include <QMenu>
#include <QMessageBox>
#include <QSettings>

#include <array>

namespace thaw {
namespace {

constexpr const char* kAppearanceKey = "window/appearance";

struct Look {
    Appearance appearance;
    const char* stored;
    const char* title;
};

constexpr std::array<Look, 3> kLooks{{{Appearance::System, "system", "As the &desktop"},
                                      {Appearance::Light, "light", "&Light"},
                                      {Appearance::Dark, "dark", "D&ark"}}};

constexpr const char* kFirstSteps = R"(<ol style='margin-left:-16px'>
<li><b>Train</b> (F5) starts and pauses. <b>Pace</b> slows it to what the eye can follow.</li>
<li>Tick a box under <b>Frozen</b> (Space), and that part keeps its weights from the next step on.
Ctrl+Z takes any command back.</li>
<li><b>State</b> says what happens to each part; its tooltip says why. A right click on a row
offers more.</li>
<li>A right click on a plot branches from that step. Tick runs under <b>Runs</b> to compare.</li>
<li>Every run is saved as it goes, with a journal from which it can be replayed exactly.</li>
</ol><p>The menus show every shortcut. Alt+1, Alt+2 and so on go to the panels.</p>)";

const Look& storedLook() {
    const QString stored = QSettings().value(kAppearanceKey).toString();
    const auto* found = std::ranges::find(kLooks, stored, &Look::stored);
    return found == kLooks.end() ? kLooks.front() : *found;
}

void showHelp(QWidget* window, const QString& title, const QString& text) {
    auto* box = new QMessageBox(QMessageBox::NoIcon, title, text, QMessageBox::Close, window);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setIconPixmap(
        QApplication::windowIcon().pixmap(QSize(56, 56), window->devicePixelRatio()));
    box->open();
}

} // namespace

void applyStoredAppearance() {
    applyTheme(storedLook().appearance);
}

void addAppearanceMenu(QMenu& view) {
    QMenu* menu = view.addMenu(QObject::tr("A&ppearance"));
    auto* group = new QActionGroup(menu);
    for (const Look& look : kLooks) {
        QAction* action = group->addAction(makeAction(menu, look.title, {}, {}, [&look] {
            QSettings().setValue(kAppearanceKey, look.stored);
            applyTheme(look.appearance);
        }));
        action->setCheckable(true);
        action->setChecked(&look == &storedLook());
        menu->addAction(action);
    }
}

void fillHelpMenu(QMenu& help, QWidget* window) {
    help.addAction(makeAction(&help, QObject::tr("&First steps"), QObject::tr("Thaw in five lines"),
                              QKeySequence::HelpContents, [window] {
                                  showHelp(window, QObject::tr("First steps"), kFirstSteps);
                              }));
    help.addAction(
        makeAction(&help, QObject::tr("&About"), QObject::tr("Version and licence"), {}, [window] {
            showHelp(window, QObject::tr("About"),
                     QObject::tr("<h3>Thaw %1</h3><p>A workbench for steering a neural network "
                                 "while it trains.</p><p>Free software under the GNU General "
                                 "Public License, version 3 or later.</p>")
                         .arg(qt(version())));
        }));
}

} // namespace thaw
