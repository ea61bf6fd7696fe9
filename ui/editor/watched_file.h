#pragma once

#include <QFileSystemWatcher>
#include <QTimer>

#include <filesystem>
#include <optional>

namespace thaw {

/// A text file that is being edited, and that other programs may change meanwhile.
class WatchedFile : public QObject {
    Q_OBJECT

public:
    /// The most that is opened for editing.
    static constexpr std::size_t kMostBytes = std::size_t{8} << 20;

    explicit WatchedFile(QObject* parent = nullptr);

    /// Empty for text that has no file yet.
    const std::filesystem::path& path() const { return m_path; }

    /// Each of these two throws, and then nothing has changed.
    QString read(const std::filesystem::path& file);
    /// As UTF-8, with the line ends that were read.
    void write(const std::filesystem::path& file, const QString& text);

    void forget();

    /// Whether the file holds something that was neither read nor written here.
    bool changedElsewhere() const;

signals:
    void changed();
    void removed();

private:
    void watch(const std::filesystem::path& file, std::string bytes);
    void look();
    std::optional<std::string> bytesOnDisk() const;

    std::filesystem::path m_path;
    std::string m_bytes;
    std::optional<std::string> m_announced; ///< What the file held when it was last looked at.
    QFileSystemWatcher m_watcher;
    QTimer m_settle;
};

} // namespace thaw
