#include "ui/editor/wizard/folder_offer.h"

#include "core/base/text.h"
#include "core/data/account.h"
#include "core/data/classes.h"
#include "core/data/folder_files.h"
#include "core/data/partner_names.h"
#include "core/formats/cell_text.h"
#include "core/formats/file_names.h"
#include "core/formats/image.h"
#include "core/formats/sound.h"

#include <algorithm>
#include <regex>
#include <set>

namespace thaw {

namespace {

namespace fs = std::filesystem;
using Form = DataOffer::Form;

constexpr std::size_t kFilesSampled = 48;
constexpr int kHighestStarterRate = 16'000;

bool isImageOrSound(const fs::path& file) {
    return isImageName(file) || isSoundName(file);
}

bool namesMasks(const std::string& name) {
    static const std::regex kWords(
        "mask|label|annot|segment|trimap|truth|(^|[^a-z])(gt|segs?|ann)($|[^a-z])");
    return std::regex_search(foldedText(name), kWords);
}

bool namesTargets(const std::string& name) {
    static const std::regex kWords(
        "clean|target|output|sharp|vocals|speech|(^|[^a-z])(out|hr|y|dry)($|[^a-z])");
    return namesMasks(name) || std::regex_search(foldedText(name), kWords);
}

std::vector<fs::path> subfoldersOf(const fs::path& folder) {
    std::vector<fs::path> found;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
        const std::string name = entry.path().filename();
        if (entry.is_directory(ignored) && !name.starts_with('.') && name != "__MACOSX") {
            found.push_back(entry.path());
        }
    }
    std::ranges::sort(found);
    return found;
}

/// Where a folder's training examples are, and those that validate, if any.
struct SplitFolders {
    fs::path train;
    fs::path held;
    fs::path test; ///< It never validates, or the plateaus and the best step would be fitted to it.
};

SplitFolders splitsOf(const fs::path& folder) {
    std::map<SplitFolder, fs::path> found;
    const std::vector<fs::path> all = subfoldersOf(folder);
    for (const fs::path& subfolder : all) {
        found.emplace(splitOfFolder(subfolder.filename()), subfolder);
    }
    // Among vehicles, a train is a class.
    const bool split = found.contains(SplitFolder::Train) &&
                       (found.rbegin()->first > SplitFolder::Train || all.size() == 1);
    return split ? SplitFolders{found[SplitFolder::Train], found[SplitFolder::Validation],
                                found[SplitFolder::Test]}
                 : SplitFolders{folder};
}

class FolderOfferer {
public:
    FolderOfferer(const fs::path& source, const Value& keys, const Progress& progress)
        : m_offer{.kind = DataOffer::Kind::Folders, .source = source, .keys = keys},
          m_progress(progress) {}

    DataOffer offer(const std::vector<fs::path>& folders) && {
        const SplitFolders root = splitsOf(folders[0]);
        m_offer.testSet = root.test.filename();
        const bool found = folders.size() > 1
                               ? addPartners(folders, {})
                               : addRoles(root) || addStems(root) || addClasses(root) ||
                                     addRoles({folders[0].parent_path(), {}}, folders[0]);
        if (!found) {
            // It waits for the folder of its partners.
            addItem(folders[0].filename(), root, false);
        }
        const DataOffer::Item& first = m_offer.items.front();
        m_offer.summary = countOfThings(first.count, first.form == Form::Sound ? "sound" : "image");
        if (m_offer.items.back().form == Form::Subfolders) {
            m_offer.summary += fmt::format(" in {} classes", m_offer.items.back().classes);
        } else if (found) {
            m_offer.summary += " with their partners";
        }
        return std::move(m_offer);
    }

private:
    /// The images or else the sounds, whichever are more.
    FolderFiles list(const fs::path& folder) const {
        const FolderFiles all = listFolder(folder, isImageOrSound, m_progress);
        if (all.files.empty()) {
            fail({folder.string()}, "has no images or sounds in or below it{}",
                 all.othersInWords());
        }
        const auto sounds = std::ranges::count_if(all.files, isSoundName);
        return sounds == 0 || sounds == std::ssize(all.files)
                   ? all
                   : listFolder(folder,
                                2 * sounds > std::ssize(all.files) ? isSoundName : isImageName,
                                m_progress);
    }

    FolderFiles addItem(const std::string& name, const SplitFolders& where, bool masks) {
        FolderFiles found = list(where.train);
        DataOffer::Item item{.name = name, .file = where.train, .count = std::ssize(found.files)};
        item.heldFile = where.held;
        item.heldCount = where.held.empty() ? 0 : std::ssize(list(where.held).files);
        std::vector<std::size_t> sampled(std::min(kFilesSampled, found.files.size()));
        for (std::size_t i = 0; i < sampled.size(); ++i) {
            sampled[i] = i * found.files.size() / sampled.size();
        }
        isSoundName(found.files[0]) ? describeSound(item, found, sampled)
                                    : describeImages(item, found, sampled, masks);
        m_offer.items.push_back(std::move(item));
        return found;
    }

    static void describeSound(DataOffer::Item& item, const FolderFiles& found,
                              const std::vector<std::size_t>& sampled) {
        std::vector<SoundHeader> headers;
        headers.reserve(sampled.size());
        for (const std::size_t i : sampled) {
            headers.push_back(readSoundHeader(found.files[i]));
        }
        std::ranges::sort(headers, {}, &SoundHeader::seconds);
        const SoundHeader usual = headers[headers.size() / 2];
        item.form = Form::Sound;
        item.sampleRate = std::min(usual.sampleRate, kHighestStarterRate);
        // A short recording fills one clip, and a long one is cut into seconds.
        const double seconds = usual.seconds <= 2 ? usual.seconds : 1;
        item.shape = {std::max<Index>(std::llround(seconds * item.sampleRate), 512)};
        item.summary =
            fmt::format("about {:.3g} s at {} Hz", usual.seconds, grouped(usual.sampleRate));
    }

    void describeImages(DataOffer::Item& item, const FolderFiles& found,
                        const std::vector<std::size_t>& sampled, bool masks) {
        const Image first = readImage(found.files[0]);
        item.form = masks ? Form::Masks : Form::Images;
        item.shape = {1, first.height, first.width};
        item.bytes = true;
        for (const std::size_t i : sampled) {
            const std::string& label = found.subfolders[i];
            m_offer.samples.emplace_back(found.files[i], label.empty() ? item.name : label);
            item.shape[0] = !masks && isColourImage(found.files[i]) ? 3 : item.shape[0];
        }
        item.summary = fmt::format("{} × {}, {}", first.width, first.height,
                                   item.shape[0] == 1 ? "grey" : "colour");
        if (masks) {
            const Source read =
                readSource(Value::Table{{"masks", item.file.string()}, {"size", 1}}, item.name,
                           {.random = Random(0), .progress = m_progress});
            item.classes = std::max<Index>(std::ssize(read.classNames), 2);
            item.likelyClasses = item.uneven = true;
            item.numeric = false;
            item.summary = fmt::format("masks of {} classes", item.classes);
        }
    }

    /// `held` is where folders of the same names validate.
    bool addPartners(const std::vector<fs::path>& folders, const fs::path& held) {
        std::optional<Source> leader;
        for (const fs::path& folder : folders) {
            const std::string name = folder.filename();
            std::error_code ignored;
            const bool twin = !held.empty() && is_directory(held / name, ignored);
            const SplitFolders where = twin ? SplitFolders{folder, held / name} : splitsOf(folder);
            m_offer.testSet = where.test.empty() ? m_offer.testSet : where.test.filename().string();
            // Without a name to go by, a palette gives masks away.
            const fs::path first = list(where.train).files[0];
            const bool masks =
                namesMasks(name) || (leader && !namesTargets(name) && endingOf(first) == ".png" &&
                                     !readImage(first).indices.empty());
            const Source files = addItem(name, where, masks).source(where.train, "");
            m_offer.items.back().likelyTarget = masks || namesTargets(name);
            if (leader) {
                partnersInFolder(*leader, files);
            } else {
                leader = files;
            }
        }
        return true;
    }

    /// Subfolders such as "images" and "masks". With `picked`, that must be one of them.
    bool addRoles(const SplitFolders& root, const fs::path& picked = {}) {
        constexpr std::size_t kMostRoles = 6;
        std::vector<fs::path> roles = subfoldersOf(root.train);
        const auto isTarget = [](const fs::path& role) { return namesTargets(role.filename()); };
        std::erase_if(roles, [&](const fs::path& role) {
            return !picked.empty() && role != picked && isTarget(role) == isTarget(picked);
        });
        if (roles.size() > kMostRoles) {
            return false;
        }
        std::erase_if(roles, [&](const fs::path& role) {
            return listFolder(role, isImageOrSound, m_progress).files.empty();
        });
        const auto targets = std::ranges::count_if(roles, isTarget);
        if (targets == 0 || targets == std::ssize(roles)) {
            return false;
        }
        std::ranges::stable_sort(roles, {}, isTarget);
        try {
            return addPartners(roles, root.held);
        } catch (const Error&) {
            // "clean" and "dirty" may be classes, unless most of their files have partners.
            if (picked.empty() && mostlyPaired(roles.front(), roles.back())) {
                throw;
            }
            m_offer.items.clear();
            m_offer.samples.clear();
            return false;
        }
    }

    bool mostlyPaired(const fs::path& inputs, const fs::path& targets) const {
        const FolderFiles own = list(inputs);
        std::set<std::string> stems;
        for (const fs::path& file : list(targets).files) {
            stems.insert(file.stem());
        }
        const auto paired = std::ranges::count_if(own.files, [&](const fs::path& file) {
            const auto next = stems.lower_bound(file.stem());
            return next != stems.end() && next->starts_with(file.stem().string());
        });
        return 10 * paired > 8 * std::ssize(own.files) && 10 * paired > 8 * std::ssize(stems);
    }

    /// A subfolder for each song, with its mixture and its stems.
    bool addStems(const SplitFolders& root) {
        const std::vector<fs::path> songs = subfoldersOf(root.train);
        std::vector<fs::path> stems =
            songs.empty() ? songs : listFolder(songs[0], isSoundName, m_progress).files;
        std::erase_if(stems, [&](const fs::path& stem) { return stem.parent_path() != songs[0]; });
        const auto isMixture = [](const fs::path& stem) {
            const std::string name = foldedText(stem.stem().string());
            return name == "mix" || name == "mixture" || name == "mixed" || name == "noisy";
        };
        if (stems.size() < 2 || std::ranges::none_of(stems, isMixture)) {
            return false;
        }
        std::ranges::stable_sort(stems, std::greater(), isMixture);
        for (const fs::path& stem : stems) {
            const fs::path pattern = "*" / stem.filename();
            addItem(stem.stem(),
                    {root.train / pattern, root.held.empty() ? "" : root.held / pattern}, false);
            m_offer.items.back().likelyTarget = namesTargets(stem.stem());
        }
        return true;
    }

    bool addClasses(const SplitFolders& root) {
        const FolderFiles found = list(root.train);
        const ExampleLabels labels = labelsOfSubfolders(root.train, found);
        if (labels.names.empty() && subfoldersOf(root.train).size() > 1) {
            fail({root.train.string()}, "expected a subfolder for each class, but {}",
                 labels.whyNone);
        }
        const Source classes = classSource(labels, m_offer.keys, nullptr, {});
        if (classes.classNames.size() < 2) {
            return false;
        }
        // Images that are not sorted into classes cannot validate.
        const bool sorted = !root.held.empty() && !subfoldersOf(root.held).empty();
        addItem(isSoundName(found.files[0]) ? "sound" : "image",
                {root.train, sorted ? root.held : ""}, false);
        std::vector<Index> counts(classes.classNames.size());
        for (const float number : classes.array.floats) {
            ++counts[static_cast<std::size_t>(number)];
        }
        DataOffer::Item item{.name = "subfolder",
                             .count = std::ssize(found.files),
                             .numeric = false,
                             .classes = std::ssize(counts),
                             .likelyClasses = true,
                             .summary = fmt::format("{} classes", counts.size())};
        item.form = Form::Subfolders;
        item.likelyTarget = true;
        item.uneven = areUneven(std::ranges::min(counts), std::ranges::max(counts));
        m_offer.items.push_back(std::move(item));
        return true;
    }

    DataOffer m_offer;
    const Progress& m_progress;
};

} // namespace

DataOffer offerFolders(const std::vector<fs::path>& folders, const Value& keys,
                       const Progress& progress) {
    return FolderOfferer(folders[0], keys, progress).offer(folders);
}

} // namespace thaw
