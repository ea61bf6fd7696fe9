#include "core/record/metrics_reader.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/record/metrics_format.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace thaw {

namespace {

constexpr std::size_t kMetricsReadAhead = std::size_t{128} << 10;
constexpr std::int64_t kMetricsTailBytes = std::int64_t{1} << 20;
constexpr std::size_t kMostDamageMessages = 20;

} // namespace

/// Reads any stretch of a file, with one system call for many small blocks.
class MetricsBytes {
public:
    explicit MetricsBytes(const std::filesystem::path& file)
        : m_file(file), m_descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
        if (m_descriptor < 0) {
            failToRead(place(), errno);
        }
    }
    ~MetricsBytes() { close(m_descriptor); }
    MetricsBytes(const MetricsBytes&) = delete;
    MetricsBytes& operator=(const MetricsBytes&) = delete;

    Place place() const { return {m_file.string()}; }

    /// Fewer bytes at the end of the file. Good until the next call.
    std::string_view at(std::int64_t offset, std::size_t count) {
        if (offset < m_start || static_cast<std::size_t>(offset - m_start) + count > m_held) {
            m_buffer.resize(std::max({m_buffer.size(), count, kMetricsReadAhead}));
            m_start = offset;
            m_held = fill(m_buffer.data(), std::max(count, kMetricsReadAhead), offset);
        }
        return std::string_view(m_buffer.data(), m_held)
            .substr(static_cast<std::size_t>(offset - m_start), count);
    }

    /// What the file holds now, whatever was read ahead.
    std::string fresh(std::int64_t offset, std::size_t count) const {
        std::string bytes(count, '\0');
        bytes.resize(fill(bytes.data(), count, offset));
        return bytes;
    }

    void forget() { m_held = 0; }

    std::int64_t size() const {
        struct stat status{};
        return fstat(m_descriptor, &status) == 0 ? status.st_size : 0;
    }

    /// Whether another file has taken its name. One that was only moved is still good.
    bool replaced() const {
        struct stat opened{};
        struct stat named{};
        return fstat(m_descriptor, &opened) == 0 && stat(m_file.c_str(), &named) == 0 &&
               (opened.st_ino != named.st_ino || opened.st_dev != named.st_dev);
    }

private:
    std::size_t fill(char* bytes, std::size_t count, std::int64_t offset) const {
        std::size_t done = 0;
        while (done < count) {
            const ssize_t got =
                pread(m_descriptor, bytes + done, count - done, offset + static_cast<off_t>(done));
            if (got == 0) {
                break;
            }
            if (got > 0) {
                done += static_cast<std::size_t>(got);
            } else if (errno != EINTR) {
                failToRead(place(), errno);
            }
        }
        return done;
    }

    std::filesystem::path m_file;
    int m_descriptor;
    std::string m_buffer;
    std::int64_t m_start = 0;
    std::size_t m_held = 0;
};

struct MetricsReader::Parts {
    /// A place to seek to: the steps after `step` are at or past `offset`.
    struct Landmark {
        std::int64_t step;
        std::int64_t offset;
    };

    explicit Parts(const std::filesystem::path& file) : bytes(file) {}

    std::optional<metrics::BlockHeader> headerAt(std::int64_t at) {
        return metrics::decodeBlockHeader(bytes.at(at, sizeof(metrics::BlockHeader)));
    }

    /// The offset of the first sound block header from `from` on.
    std::optional<std::int64_t> findBlock(std::int64_t from) {
        while (true) {
            const std::string_view stretch = bytes.at(from, kMetricsReadAhead / 2);
            if (stretch.size() < sizeof(metrics::BlockHeader)) {
                return {};
            }
            const std::size_t found = stretch.find(metrics::kBlockMagic);
            if (found == std::string_view::npos) {
                from += static_cast<std::int64_t>(stretch.size() - metrics::kBlockMagic.size());
            } else if (from += static_cast<std::int64_t>(found); headerAt(from)) {
                return from;
            } else {
                ++from;
            }
        }
    }

    /// Names a loss once, however often that stretch is read again.
    void report(const std::string& cause) {
        if (position.offset > reportedAt && damage.size() < kMostDamageMessages) {
            reportedAt = position.offset;
            damage.emplace_back(Error(bytes.place(), cause).what());
        }
    }

    void accept(const metrics::BlockHeader& header, std::int64_t at) {
        if (header.firstStep > position.step + 1 && (position.step > 0 || at > position.offset)) {
            report(fmt::format("the metrics of steps {} to {} are {}", grouped(position.step + 1),
                               grouped(header.firstStep - 1),
                               at > position.offset ? "damaged" : "missing"));
        }
        position = {block.lastStep(),
                    at + static_cast<std::int64_t>(sizeof header + header.bodyBytes)};
        if (position.offset > end.offset) {
            end = {position.offset, header.check};
            lastBlockAt = at;
            if (position.offset - landmarks.back().offset >= std::int64_t{kMetricsReadAhead}) {
                landmarks.push_back(position);
            }
        }
    }

    MetricsBytes bytes;
    std::vector<Column> columns;
    std::vector<Landmark> landmarks;
    Landmark position{};
    End end;
    std::optional<std::int64_t> lastBlockAt;
    MetricsBlock block;
    Names damage;
    std::int64_t reportedAt = -1;
};

MetricsReader::MetricsReader(const std::filesystem::path& file, const std::vector<Column>* expected)
    : m_parts(std::make_unique<Parts>(file)) {
    Parts& parts = *m_parts;
    const Place place = parts.bytes.place();
    const auto size = metrics::headerSize(parts.bytes.at(0, metrics::kPreambleBytes), place);
    auto columns = size ? metrics::decodeHeader(parts.bytes.at(0, *size)) : std::nullopt;
    if (size && columns) {
        parts.columns = std::move(*columns);
        parts.position.offset = static_cast<std::int64_t>(*size);
    } else if (expected != nullptr) {
        parts.columns = *expected;
    } else {
        fail(place, "is damaged: its list of columns is cut off or fails its checksum");
    }
    parts.end.offset = parts.position.offset;
    parts.landmarks.push_back(parts.position);
}

MetricsReader::~MetricsReader() = default;

const std::vector<Column>& MetricsReader::columns() const {
    return m_parts->columns;
}

const MetricsBlock* MetricsReader::next() {
    Parts& parts = *m_parts;
    constexpr std::size_t kHeaderBytes = sizeof(metrics::BlockHeader);
    bool damaged = false;
    for (std::optional<std::int64_t> at = parts.position.offset; at;
         at = parts.findBlock(*at + 1)) {
        const std::string_view head = parts.bytes.at(*at, kHeaderBytes);
        if (head.size() < kHeaderBytes) {
            break;
        }
        const auto header = metrics::decodeBlockHeader(head);
        if (!header) {
            // A power cut can leave zeros in place of a block that was never synced.
            damaged = damaged || head.find_first_not_of('\0') != std::string_view::npos;
            continue;
        }
        const auto body = parts.bytes.at(*at + std::int64_t{kHeaderBytes}, header->bodyBytes);
        if (body.size() < header->bodyBytes ||
            (*at >= parts.end.offset && header->link != parts.end.link && rewritten())) {
            break;
        }
        if (header->firstStep > parts.position.step &&
            metrics::decodeBlock(*header, body, parts.columns.size(), parts.block)) {
            parts.accept(*header, *at);
            return &parts.block;
        }
        damaged = true;
    }
    parts.bytes.forget();
    if (damaged && !rewritten()) {
        parts.report(
            fmt::format("the metrics after step {} are damaged", grouped(parts.position.step)));
    }
    return nullptr;
}

void MetricsReader::seek(std::int64_t step) {
    const auto& landmarks = m_parts->landmarks;
    const auto past = std::ranges::lower_bound(landmarks, step, {}, &Parts::Landmark::step);
    m_parts->position = past == landmarks.begin() ? *past : *std::prev(past);
}

void MetricsReader::skipToTail() {
    Parts& parts = *m_parts;
    if (const auto at = parts.findBlock(
            std::max(parts.position.offset, parts.bytes.size() - kMetricsTailBytes))) {
        parts.position = {0, *at};
    }
}

bool MetricsReader::rewritten() const {
    const Parts& parts = *m_parts;
    if (parts.bytes.replaced() || parts.bytes.size() < parts.end.offset) {
        return true;
    }
    if (!parts.lastBlockAt) {
        return false;
    }
    const auto header = metrics::decodeBlockHeader(
        parts.bytes.fresh(*parts.lastBlockAt, sizeof(metrics::BlockHeader)));
    return !header || header->check != parts.end.link;
}

double MetricsReader::share() const {
    const std::int64_t offset = m_parts->position.offset;
    return static_cast<double>(offset) /
           static_cast<double>(std::max({m_parts->bytes.size(), offset, std::int64_t{1}}));
}

const Names& MetricsReader::damage() const {
    return m_parts->damage;
}

MetricsReader::End MetricsReader::lastStart() const {
    const std::int64_t offset = m_parts->lastBlockAt.value();
    return {offset,
            metrics::decodeBlockHeader(m_parts->bytes.fresh(offset, sizeof(metrics::BlockHeader)))
                .value()
                .link};
}

MetricsReader::End MetricsReader::end() const {
    return m_parts->end;
}

LatestMetrics latestMetrics(const std::filesystem::path& file) {
    MetricsReader reader(file);
    LatestMetrics latest{reader.columns()};
    latest.values.assign(latest.columns.size(), std::numeric_limits<float>::quiet_NaN());
    reader.skipToTail();
    while (const MetricsBlock* block = reader.next()) {
        latest.step = block->lastStep();
        for (std::size_t index = 0; index < latest.values.size(); ++index) {
            const auto cells = block->column(index);
            const auto last = std::find_if(cells.rbegin(), cells.rend(),
                                           [](float value) { return !std::isnan(value); });
            if (last != cells.rend()) {
                latest.values[index] = *last;
            }
        }
    }
    return latest;
}

} // namespace thaw
