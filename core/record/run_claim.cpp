#include "core/record/run_claim.h"

#include "core/formats/json.h"
#include "core/record/checksum.h"
#include "core/record/run_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <random>
#include <sstream>

namespace thaw {

namespace {

constexpr std::size_t kClaimBytes = 384;

std::string firstLineOf(const std::string& file) {
    std::string line;
    std::ifstream stream(file);
    std::getline(stream, line);
    return line;
}

/// Empty if the system does not say.
std::string thisMachine() {
    std::error_code ignored;
    const std::string boot = firstLineOf("/proc/sys/kernel/random/boot_id");
    return boot.empty()
               ? ""
               : textChecksum(boot +
                              std::filesystem::read_symlink("/proc/self/ns/pid", ignored).string());
}

/// When a process began; "ended" if it has; empty if it is hidden from this user.
std::string startOfProcess(std::int64_t process) {
    constexpr std::size_t kStartField = 19;
    const std::string line = firstLineOf(fmt::format("/proc/{}/stat", process));
    std::istringstream rest(line.substr(line.rfind(')') + 1));
    const Names fields{std::istream_iterator<std::string>(rest), {}};
    if (fields.size() <= kStartField) {
        return kill(static_cast<pid_t>(process), 0) != 0 && errno == ESRCH ? "ended" : "";
    }
    return fields[0] == "Z" || fields[0] == "X" ? "ended" : fields[kStartField];
}

void writeClaimText(int descriptor, std::string text) {
    text.resize(kClaimBytes - 1, ' ');
    text += '\n';
    if (pwrite(descriptor, text.data(), text.size(), 0) > 0) {
        close(dup(descriptor)); // That is when a network mount passes a write on.
    }
}

} // namespace

RunClaim RunClaim::own(int descriptor) {
    std::random_device entropy;
    struct stat status{};
    fstat(descriptor, &status);
    return {.token = fmt::format("{:08x}{:08x}", entropy(), entropy()),
            .time = secondsSince1970(),
            .machine = thisMachine(),
            .process = getpid(),
            .started = startOfProcess(getpid()),
            .held = descriptor,
            .device = status.st_dev,
            .node = status.st_ino};
}

std::optional<RunClaim> RunClaim::in(int descriptor) {
    // A read may meet a write.
    for (int attempt = 0; attempt < 2; ++attempt) {
        std::string text(kClaimBytes, ' ');
        if (pread(descriptor, text.data(), text.size(), 0) <= 0 || text[0] != '{') {
            break;
        }
        try {
            if (const auto table = unsealLine(text.substr(0, text.find('\n') + 1), {})) {
                return RunClaim{table->at("token").asString(),
                                table->at("beats").asInteger(),
                                table->at("time").asInteger(0),
                                table->at("machine").asString(),
                                table->at("process").asInteger(1, INT32_MAX),
                                table->at("started").asString(),
                                table->at("held").asInteger(),
                                static_cast<std::uint64_t>(table->at("device").asInteger()),
                                static_cast<std::uint64_t>(table->at("node").asInteger())};
            }
        } catch (const Error&) {
            break;
        }
    }
    return std::nullopt;
}

void RunClaim::write(int descriptor) const {
    writeClaimText(descriptor, sealedLine(Value::Table{{"token", token},
                                                       {"beats", beats},
                                                       {"time", time},
                                                       {"machine", machine},
                                                       {"process", process},
                                                       {"started", started},
                                                       {"held", held},
                                                       {"device", device},
                                                       {"node", node}}));
}

void RunClaim::erase(int descriptor) {
    writeClaimText(descriptor, "");
}

std::optional<bool> RunClaim::standsOn(int descriptor) const {
    if (machine.empty() || machine != thisMachine()) {
        return std::nullopt;
    }
    const std::string start = startOfProcess(process);
    if (!start.empty() && start != started) {
        return false;
    }
    // A copy may outlast the lock, and even get its file's number.
    struct stat status{};
    if (!start.empty() && (stat(fmt::format("/proc/{}/fd/{}", process, held).c_str(), &status) == 0
                               ? status.st_ino != node
                               : errno == ENOENT)) {
        return false;
    }
    // On another device it may be a copy, or the same file by way of another mount.
    if (start.empty() || fstat(descriptor, &status) != 0 || status.st_dev != device) {
        return std::nullopt;
    }
    return status.st_ino == node;
}

} // namespace thaw
