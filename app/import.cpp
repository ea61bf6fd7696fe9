#include "core/onnx/import.h"

#include "app/console.h"
#include "app/subcommands.h"

namespace thaw::app {

int runImport(const Arguments& arguments) {
    const ImportedModel model =
        importOnnx(arguments.subject, arguments.to, consoleProgress(), arguments.freeSize);
    warn(model.warnings);
    std::vector<Names> rows;
    for (const ImportedModel::Input& input : model.inputs) {
        rows.push_back({"input", input.field, shapeText(input.shape)});
    }
    for (const ImportedModel::Output& output : model.outputs) {
        rows.push_back({"output", output.layer, shapeText(output.shape)});
    }
    printTable(rows);
    say("Wrote {} and its weights. Its data and loss are placeholders for your own.",
        model.experimentFile.string());
    return kSuccess;
}

} // namespace thaw::app
