#include "ui/editor/watched_file.h"

#include "core/base/files.h"
#include "core/formats/text_encoding.h"
#include "ui/kit/text.h"

#include <QFileInfo>

namespace thaw {

WatchedFile::WatchedFile(QObject* parent) : QObject(parent) {
    // Editors save in several steps, between which the file is empty or gone.
    m_settle.setSingleShot(true);
    m_settle.setInterval(150);
    connect(&m_watcher, &QFileSystemWatcher::fileChanged, &m_settle, qOverload<>(&QTimer::start));
    connect(&m_watcher, &QFileSystemWatcher::directoryChanged, this, [this] {
        if (m_watcher.files().isEmpty()) {
            m_settle.start();
        }
    });
    connect(&m_settle, &QTimer::timeout, this, &WatchedFile::look);
}

QString WatchedFile::read(const std::filesystem::path& file) {
    std::string bytes = readFile(file, kMostBytes);
    const QString text = qt(decodeText(bytes, {file.string()}));
    watch(file, std::move(bytes));
    return text;
}

void WatchedFile::write(const std::filesystem::path& file, const QString& text) {
    const bool windows = m_bytes.find("\r\n") != std::string::npos;
    std::string bytes = (windows ? QString(text).replace("\n", "\r\n") : text).toStdString();
    writeFile(file, bytes);
    watch(file, std::move(bytes));
}

void WatchedFile::forget() {
    if (const QStringList watched = m_watcher.files() + m_watcher.directories();
        !watched.isEmpty()) {
        m_watcher.removePaths(watched);
    }
    m_settle.stop();
    m_path.clear();
    m_bytes.clear();
}

void WatchedFile::watch(const std::filesystem::path& file, std::string bytes) {
    const std::filesystem::path whole = std::filesystem::absolute(file).lexically_normal();
    forget();
    m_path = whole;
    m_announced = m_bytes = std::move(bytes);
    m_watcher.addPaths({qtPath(m_path), qtPath(m_path.parent_path())});
}

std::optional<std::string> WatchedFile::bytesOnDisk() const {
    try {
        return readFile(m_path, kMostBytes);
    } catch (const Error&) {
        return std::nullopt;
    }
}

bool WatchedFile::changedElsewhere() const {
    return !m_path.empty() && bytesOnDisk().value_or(m_bytes) != m_bytes;
}

void WatchedFile::look() {
    const std::optional<std::string> now = bytesOnDisk();
    if (now && m_watcher.files().isEmpty()) {
        m_watcher.addPath(qtPath(m_path));
    }
    if (std::exchange(m_announced, now) == now) {
        return;
    }
    if (now) {
        emit changed();
    } else {
        emit removed();
    }
}

} // namespace thaw
