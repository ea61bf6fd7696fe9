#pragma once

#include "core/base/files.h"
#include "tests/support/scratch.h"

#include <QRegularExpression>

#include <zip.h>

#include <map>

namespace thaw::test {

inline std::string zipOf(const std::map<std::string, std::string>& members) {
    const Scratch scratch;
    zip_t* archive = zip_open((scratch / "a").c_str(), ZIP_CREATE, nullptr);
    for (const auto& [name, bytes] : members) {
        zip_file_add(archive, name.c_str(),
                     zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    }
    zip_close(archive);
    return readFile(scratch / "a", 100'000);
}

/// An .xlsx file of one sheet. Its cells are words: "A1=2.5" for a number, "B1'x" for a text.
inline std::string workbookOf(const std::string& cells) {
    static const QRegularExpression kCell(R"(([A-Z]+(\d+))([='])(\S*))");
    QString sheet;
    QString row;
    for (const QRegularExpressionMatch& cell : kCell.globalMatch(QString::fromStdString(cells))) {
        if (cell.captured(2) != row) {
            sheet += row.isEmpty() ? "" : "</row>";
            sheet += "<row r='" + (row = cell.captured(2)) + "'>";
        }
        sheet += QString(cell.captured(3) == "=" ? "<c r='%1'><v>%2</v></c>"
                                                 : "<c r='%1' t='inlineStr'><is><t>%2</t></is></c>")
                     .arg(cell.captured(1), cell.captured(4));
    }
    const std::string head = R"(<?xml version="1.0"?>)";
    return zipOf({{"xl/workbook.xml", head + "<workbook><sheet name='One' r:id='a'/></workbook>"},
                  {"xl/_rels/workbook.xml.rels",
                   head + "<all><one Id='a' Type='/worksheet' Target='one.xml'/></all>"},
                  {"xl/one.xml", head + "<sheet>" + sheet.toStdString() + "</row></sheet>"}});
}

} // namespace thaw::test
