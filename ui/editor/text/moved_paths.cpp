#include "ui/editor/text/moved_paths.h"

#include "core/formats/toml.h"
#include "ui/editor/text/toml_scanner.h"
#include "ui/kit/text.h"

#include <QRegularExpression>

namespace thaw {

namespace {

bool holdsPath(const TomlWalk::Frame& frame) {
    static const QRegularExpression kKeys(R"(^(model\.weights|training\.from_checkpoint|)"
                                          R"(data\.\w+\.([^.]+|.+\.(file|audio|images|masks)))$)");
    const bool fields = frame.table == "data.train" || frame.table == "data.validation";
    const QString key = frame.table.isEmpty() ? frame.key : frame.table + '.' + frame.key;
    return !frame.list && (fields || kKeys.match(key).hasMatch());
}

} // namespace

QString withPathsMoved(const QString& text, const std::filesystem::path& from,
                       const std::filesystem::path& to) {
    QString moved;
    qsizetype copied = 0;
    TomlWalk walk;
    walk.over(text, [&](const TomlToken& token, QStringView word) {
        if (token.kind != TomlToken::Kind::String || !holdsPath(walk.frame()) || from == to) {
            return;
        }
        try {
            const std::filesystem::path written =
                parseToml("path = " + word.toString().toStdString(), {}).at("path").asString();
            if (written.is_relative() && !written.string().starts_with("~/")) {
                moved += text.mid(copied, token.start - copied) +
                         qt(inlineToml(pathFrom(to, from / written)));
                copied = token.start + token.length;
            }
        } catch (const Error&) {
            return; // A string that is still being typed stays as it is.
        }
    });
    return moved + text.mid(copied);
}

std::string pathFrom(const std::filesystem::path& folder, const std::filesystem::path& file) {
    const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
    const std::filesystem::path relative =
        whole.lexically_relative(std::filesystem::absolute(folder).lexically_normal());
    return relative.empty() || *relative.begin() == ".." ? whole.string() : relative.string();
}

} // namespace thaw
