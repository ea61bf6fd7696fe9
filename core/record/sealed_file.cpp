#include "core/record/sealed_file.h"

#include "core/formats/hash.h"
#include "core/formats/json.h"
#include "core/record/checkpoint_folder.h"
#include "core/record/migration.h"
#include "core/record/run_files.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace thaw {

namespace fs = std::filesystem;

namespace {

constexpr const char* kFormatKey = "thaw.format";
constexpr const char* kChecksumKey = "thaw.checksum";
constexpr const char* kTensorsKey = "thaw.tensors";
constexpr const char* kLendersKey = "thaw.lenders";

/// Before it, the checksum covered the tensors' bytes, and no file had lenders.
constexpr std::int64_t kFirstListingFormat = 3;

std::string hashOfTensor(const TensorStream& tensor, const Progress& progress = {}) {
    Hasher hasher;
    hasher.addText(tensor.type);
    hasher.addText(shapeText(tensor.shape));
    tensor.forEachPiece([&](std::string_view bytes) {
        progress.report({}, 0);
        hasher.add(bytes);
    });
    return hasher.digest();
}

std::string checksumOfHeader(const StreamedFile& contents) {
    return checksumOf({.metadata = contents.metadata}, kChecksumKey);
}

[[noreturn]] void failForChecksum(const fs::path& file) {
    fail({file.string()}, "is damaged: its checksum does not match its contents");
}

} // namespace

SealedFile::SealedFile(StreamedFile contents, const Progress& progress)
    : m_format(kStoredFormat), m_own(std::move(contents)) {
    Value::Array list;
    for (const auto& [name, tensor] : m_own.tensors) {
        const Listed& listed = m_listed[name] = {hashOfTensor(tensor, progress), tensor.slice};
        Value::Array entry{name, listed.hash};
        if (const auto& slice = tensor.slice) {
            entry.insert(entry.end(), {slice->axis, slice->first, slice->whole});
        }
        list.emplace_back(std::move(entry));
    }
    m_own.metadata[kFormatKey] = std::to_string(m_format);
    m_own.metadata[kTensorsKey] = jsonText(list);
    m_own.metadata[kChecksumKey] = checksumOfHeader(m_own);
}

SealedFile::SealedFile(const fs::path& file) : m_path(file), m_own(openSafetensors(file)) {
    const Place place{file.string()};
    if (!m_own.metadata.contains(kFormatKey) && !m_own.metadata.contains(kChecksumKey)) {
        fail(place, "expected a checkpoint, found only weights; to start from them, name the file "
                    "as \"weights\" in an experiment's [model]");
    }
    m_format = std::strtoll(text(kFormatKey).c_str(), nullptr, 10);
    if (m_format > kStoredFormat) {
        fail(place,
             "checkpoint format {} is from a later version of Thaw; this one reads format {}",
             m_format, kStoredFormat);
    }
    if (m_format < kFirstListingFormat) {
        return;
    }
    if (text(kChecksumKey) != checksumOfHeader(m_own)) {
        failForChecksum(file);
    }
    const Value list = parseJson(text(kTensorsKey), file.string());
    for (const Value& item : list.asArray()) {
        const Value::Array& entry = item.asArray();
        if (entry.size() != 2 && entry.size() != 5) {
            item.reject("a tensor's name and hash");
        }
        Listed& listed = m_listed[entry[0].asString()] = {entry[1].asString()};
        if (entry.size() == 5) {
            listed.slice = {static_cast<std::size_t>(entry[2].asInteger(0, kMostAxes)),
                            entry[3].asInteger(0), entry[4].asInteger(0, Index{1} << 40)};
        }
    }
}

std::string SealedFile::text(const std::string& key) const {
    const auto found = m_own.metadata.find(key);
    return found != m_own.metadata.end() ? found->second : "";
}

Names SealedFile::list(const std::string& key) const {
    const Names names = text(key).empty() ? Names() : parseJson(text(key), m_path).asNames();
    if (std::ranges::any_of(names, [](const fs::path& name) { return name != name.filename(); })) {
        fail({m_path.string()}, "is damaged: it names a file outside its folder");
    }
    return names;
}

std::string SealedFile::id() const {
    return text(kChecksumKey).substr(0, 16);
}

bool SealedFile::sameAs(const SealedFile& other) const {
    const auto described = [](std::map<std::string, std::string> metadata) {
        metadata.erase(kLendersKey);
        metadata.erase(kChecksumKey);
        return metadata;
    };
    return described(m_own.metadata) == described(other.m_own.metadata) && other.intact();
}

std::string SealedFile::lendingName() const {
    const std::string name = m_path.filename();
    return isCheckpointPart(name) ? name : keptFileName(*stepOfFile(name), id());
}

Names SealedFile::lenders() const {
    return list(kLendersKey);
}

const TensorStream* SealedFile::holds(const std::string& name, const std::string& hash) const {
    const auto listed = m_listed.find(name);
    const auto own = m_own.tensors.find(name);
    return listed != m_listed.end() && listed->second.hash == hash && own != m_own.tensors.end()
               ? &own->second
               : nullptr;
}

SealedFile SealedFile::openLender(const std::string& name) const {
    const fs::path folder = absoluteFolder(m_path).parent_path();
    std::vector<fs::path> places{folder / name};
    if (!isCheckpointPart(name)) {
        // It is a checkpoint under any name of its step, until it takes the one asked for.
        places = entriesOf(folder);
        std::erase_if(places, [&](const fs::path& file) {
            return stepOfFile(file.filename()) != stepOfFile(name) || !stepOfFile(name) ||
                   isCheckpointPart(file.filename());
        });
        places.push_back(folder / name);
    }
    for (const fs::path& place : places) {
        try {
            if (SealedFile lender(place); stepOfFile(name) && lender.lendingName() == name) {
                return lender;
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): it is told below.
        }
    }
    fail({m_path.string()},
         "leaves what had not changed to the checkpoint of step {}, which is damaged or does not "
         "lie beside it; \"thaw export RUN --checkpoint\" writes one that stands alone",
         stepOfFile(name).value_or(0));
}

TensorStreams SealedFile::tensors(Check check) const {
    if (m_format < kFirstListingFormat) {
        if (check == Check::Whole && text(kChecksumKey) != checksumOf(m_own, kChecksumKey)) {
            failForChecksum(m_path);
        }
        return m_own.tensors;
    }
    std::vector<SealedFile> others;
    for (const std::string& name : lenders()) {
        others.push_back(openLender(name));
    }
    TensorStreams all;
    for (const auto& [name, listed] : m_listed) {
        const SealedFile* holder = this;
        for (const SealedFile& other : others) {
            holder = holder->holds(name, listed.hash) != nullptr ? holder : &other;
        }
        const TensorStream* tensor = holder->holds(name, listed.hash);
        if (tensor == nullptr) {
            failForChecksum(m_path);
        }
        if (check == Check::Whole && hashOfTensor(*tensor) != listed.hash) {
            failForChecksum(holder->m_path);
        }
        (all[name] = *tensor).slice = listed.slice;
    }
    return all;
}

bool SealedFile::intact() const {
    // A large base is read for this once, and not at every save.
    static std::mutex mutex;
    static std::set<std::tuple<fs::path, std::string, fs::file_time_type>> verified;
    std::error_code ignored;
    const std::tuple key(m_path, id(), last_write_time(m_path, ignored));
    if (const std::scoped_lock lock(mutex); verified.contains(key)) {
        return true;
    }
    try {
        tensors(Check::Header);
        if (!std::ranges::all_of(m_own.tensors, [&](const auto& entry) {
                return holds(entry.first, hashOfTensor(entry.second)) != nullptr;
            })) {
            return false;
        }
    } catch (const Error&) {
        return false;
    }
    const std::scoped_lock lock(mutex);
    verified.insert(key);
    return true;
}

void SealedFile::borrowFrom(const SealedFile& lender) {
    constexpr double kLeastShare = 0.1;
    TensorStreams left = m_own.tensors;
    std::erase_if(left, [&](const auto& entry) {
        return lender.holds(entry.first, m_listed.at(entry.first).hash) != nullptr;
    });
    const double all = bytesIn(m_own.tensors);
    if (all - bytesIn(left) < std::max<double>(kLeastLentBytes, kLeastShare * all) ||
        !lender.intact()) {
        return;
    }
    Names names = lenders();
    names.push_back(lender.lendingName());
    m_own.tensors = std::move(left);
    m_own.metadata[kLendersKey] = jsonText(names);
    m_own.metadata[kChecksumKey] = checksumOfHeader(m_own);
}

void SealedFile::write(const fs::path& file, Readers readers, const Progress& progress) {
    streamSafetensors(file, m_own, progress, readers);
    m_path = file;
}

} // namespace thaw
