#include "core/experiment/examples.h"

#include "core/base/files.h"
#include "core/experiment/example_files.h"
#include "core/experiment/packages.h"
#include "core/experiment/user_folder.h"
#include "core/formats/hash.h"
#include "core/formats/toml.h"

#include <algorithm>
#include <array>
#include <set>

namespace thaw {

namespace {

/// Each example with its pace.
constexpr std::array<std::pair<const char*, double>, 9> kListedExamples{{{"separator", 50},
                                                                         {"two-branches", 500},
                                                                         {"spirals", 100},
                                                                         {"through-frozen", 100},
                                                                         {"argmax-cut", 100},
                                                                         {"fashion-mnist", 100},
                                                                         {"transfer", 100},
                                                                         {"gan", 100},
                                                                         {"table", 50}}};

/// The files that an example's fields read. Its own lie directly under the root.
std::set<std::filesystem::path> filesReadBy(const Example& example) {
    const DataSpec data = parseExperiment(example.text, "/" + example.id + ".toml").data;
    std::set<std::filesystem::path> files;
    for (const auto* fields : {&data.train, &data.validation}) {
        for (const FieldSpec& field : *fields) {
            if (const Value* file = field.source.find("file")) {
                files.insert(file->asString());
            }
        }
    }
    return files;
}

Names companionsOf(const Example& example) {
    Names names;
    for (const std::filesystem::path& file : filesReadBy(example)) {
        if (file.parent_path() == "/") {
            names.push_back(file.filename().string());
        }
    }
    return names;
}

void writeExampleFiles(const Names& names, const std::filesystem::path& folder) {
    makeFolders(folder);
    for (const std::string& name : names) {
        writeFile(folder / name, exampleFiles().at(name));
    }
}

std::vector<Example> describeExamples() {
    std::vector<Example> all;
    for (const auto& [id, pace] : kListedExamples) {
        const std::string file = std::string(id) + ".toml";
        const std::string_view text = exampleFiles().at(file);
        const Experiment experiment = parseExperiment(text, "/" + file);
        Example& example =
            all.emplace_back(Example{id, experiment.name, experiment.description, text, "", pace});
        for (const std::filesystem::path& read : filesReadBy(example)) {
            example.package = std::max(example.package, packageOf(read));
        }
    }
    return all;
}

} // namespace

bool Example::available() const {
    return std::ranges::all_of(filesReadBy(*this), [](const std::filesystem::path& file) {
        std::error_code ignored;
        return packageOf(file).empty() || exists(file, ignored);
    });
}

const std::vector<Example>& examples() {
    static const std::vector<Example> kAll = describeExamples();
    return kAll;
}

const Example& findExample(std::string_view id) {
    const auto found = std::ranges::find(examples(), id, &Example::id);
    if (found == examples().end()) {
        Names ids;
        std::ranges::transform(examples(), std::back_inserter(ids), &Example::id);
        fail({}, "there is no example \"{}\"{}", id, didYouMean(id, ids));
    }
    return *found;
}

std::filesystem::path writeExample(const Example& example, const std::filesystem::path& folder) {
    Names names = companionsOf(example);
    names.push_back(example.id + ".toml");
    for (const std::string& name : names) {
        std::error_code ignored;
        if (const std::filesystem::path file = folder / name;
            exists(file, ignored) && readFile(file, kMostTomlBytes) != exampleFiles().at(name)) {
            fail({file.string()}, "exists and differs from the example, so it is not overwritten; "
                                  "remove it, or choose another folder");
        }
    }
    writeExampleFiles(names, folder.empty() ? "." : folder);
    return folder / names.back();
}

Experiment loadExample(const Example& example) {
    const Names companions = companionsOf(example);
    std::filesystem::path folder;
    if (!companions.empty()) {
        // Named by their contents, so that a later version's files leave older runs theirs.
        Hasher hasher;
        for (const std::string& name : companions) {
            hasher.addText(exampleFiles().at(name));
        }
        folder = userDataFolder() / "examples" / (example.id + "-" + hasher.digest().substr(0, 8));
        writeExampleFiles(companions, folder);
    }
    return parseExperiment(example.text, folder / (example.id + ".toml"));
}

} // namespace thaw
